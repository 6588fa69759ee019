#include "logs/text_source.h"

#include "base/format.h"
#include "base/text.h"
#include "logs/regex.h"

#include <archive.h>
#include <poll.h>
#include <unistd.h>

#include <system_error>
#include <utility>

namespace oomwhy {
namespace {

constexpr std::size_t longest_signature = 10;
constexpr const char* other_way = "decompress it into `oomwhy log -`";

// libarchive's own reader fails on a pipe that would block.
struct Input {
    int descriptor;
    std::string buffer = std::string(1U << 16U, '\0');
    std::size_t size = 0; // Of what has been read and not yet taken.
    int error = 0;

    // Returns false at the end, or on an error.
    bool read_more() {
        for (;;) {
            const ssize_t count = ::read(descriptor, buffer.data() + size, buffer.size() - size);
            if (count > 0) size += static_cast<std::size_t>(count);
            if (count < 0 && errno != EAGAIN && errno != EINTR) error = errno;
            if (count >= 0 || error != 0) return count > 0;
            pollfd readable = {descriptor, POLLIN, 0};
            ::poll(&readable, 1, -1);
        }
    }
    std::string_view take() {
        if (size == 0) read_more();
        return {buffer.data(), std::exchange(size, 0)};
    }
};

// One of libarchive's filters. Left to choose, it would undo layer within layer, where no limit can stop it.
int compression_of(std::string_view start) {
    static const Regex signature(R"((?-i)^((?<gzip>\x1f\x8b\x08)|(?<xz>\xfd7zXZ\x00)|(?<bzip2>BZh\d(1AY&SY|\x17rE8P))|)"
                                 R"((?<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)))");
    // Scanning it would find nothing, which would read as good news.
    if (starts_with(start, "PK\x03\x04")) {
        throw std::runtime_error("it is a zip archive: use `unzip -p FILE | oomwhy log -`");
    }
    if (!signature.is_in(start)) return ARCHIVE_FILTER_NONE;
    if (!signature.group("gzip").empty()) return ARCHIVE_FILTER_GZIP;
    if (!signature.group("xz").empty()) return ARCHIVE_FILTER_XZ;
    return signature.group("zstd").empty() ? ARCHIVE_FILTER_BZIP2 : ARCHIVE_FILTER_ZSTD;
}

void decompress(Input& input, int filter, const std::function<void(std::string_view)>& take, Bytes limit) {
    const std::unique_ptr<archive, decltype(&archive_read_free)> owner(archive_read_new(), archive_read_free);
    archive* const reader = owner.get();
    if (reader == nullptr) throw std::bad_alloc();
    const auto read_input = [](archive*, void* data, const void** bytes) {
        const std::string_view piece = static_cast<Input*>(data)->take();
        *bytes = piece.data();
        return static_cast<la_ssize_t>(piece.size());
    };
    archive_read_support_format_raw(reader);
    archive_read_support_format_empty(reader);
    archive_entry* entry = nullptr;
    errno = 0; // Only it tells a decompressor's lack of memory from damage.
    int status = archive_read_append_filter(reader, filter);
    if (status >= ARCHIVE_WARN) status = archive_read_open(reader, &input, nullptr, read_input, nullptr);
    if (archive_error_string(reader) != nullptr) status = ARCHIVE_FATAL; // A failed first read passes for "empty".
    if (status == ARCHIVE_OK) status = archive_read_next_header(reader, &entry);
    for (Bytes total; status == ARCHIVE_OK;) {
        const void* bytes = nullptr;
        std::size_t size = 0;
        la_int64_t offset = 0;
        errno = 0;
        status = archive_read_data_block(reader, &bytes, &size, &offset);
        if (status != ARCHIVE_OK) break;
        const std::string_view text(static_cast<const char*>(bytes), size);
        if (total == Bytes() && compression_of(text) != ARCHIVE_FILTER_NONE) {
            throw std::runtime_error(format("it is compressed twice, and the limit is once: {}", other_way));
        }
        if (total = total + Bytes(size); total > limit) {
            throw std::runtime_error(
                format("it expands to more than the limit of {}: to read it all, {}", exact_size(limit), other_way));
        }
        take(text);
    }
    if (status == ARCHIVE_EOF || input.error != 0) return;
    if (errno == ENOMEM) throw std::bad_alloc();
    const char* const detail = archive_error_string(reader) != nullptr ? archive_error_string(reader) : "no detail";
    if (contains(detail, "requires too much memory")) {
        throw std::runtime_error("it was compressed by zstd with a window over the limit of 128 MiB: use "
                                 "`zstd -dc --long=31 FILE | oomwhy log -`");
    }
    throw std::runtime_error(format("it is damaged or cut short ({}): to read what is whole, {}", detail, other_way));
}

} // namespace

void read_text(int descriptor, const std::function<void(std::string_view)>& take, Bytes limit) {
    Input input = {descriptor};
    while (input.size < longest_signature && input.read_more()) continue;
    if (const int filter = compression_of({input.buffer.data(), input.size}); filter != ARCHIVE_FILTER_NONE) {
        decompress(input, filter, take, limit);
    } else {
        for (std::string_view piece; !(piece = input.take()).empty();) take(piece);
    }
    if (input.error != 0) throw std::runtime_error(std::generic_category().message(input.error));
}

} // namespace oomwhy
