#include "logs/text_source.h"

#include "base/format.h"
#include "base/text.h"

#include <archive.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <memory>

namespace oomwhy {
namespace {

struct Input {
    int descriptor;
    int error = 0;
    std::array<char, 1U << 16U> buffer = {};
};

// libarchive's own reader fails on a pipe that would block.
la_ssize_t read_input(archive*, void* data, const void** bytes) {
    Input& input = *static_cast<Input*>(data);
    *bytes = input.buffer.data();
    for (;;) {
        const ssize_t size = ::read(input.descriptor, input.buffer.data(), input.buffer.size());
        if (size >= 0) return size;
        if (errno != EAGAIN && errno != EINTR) {
            input.error = errno;
            return ARCHIVE_FATAL;
        }
        pollfd readable = {input.descriptor, POLLIN, 0};
        ::poll(&readable, 1, -1);
    }
}

} // namespace

std::optional<Failure> read_text(int descriptor, const std::string& name,
                                 const std::function<void(std::string_view)>& take, Bytes limit) {
    Input input = {descriptor};
    const std::unique_ptr<archive, decltype(&archive_read_free)> owner(archive_read_new(), archive_read_free);
    archive* const reader = owner.get();
    if (reader == nullptr) return Failure::of_errno(name, ENOMEM);
    for (const auto support :
         {archive_read_support_filter_gzip, archive_read_support_filter_xz, archive_read_support_filter_zstd,
          archive_read_support_filter_bzip2, archive_read_support_format_raw, archive_read_support_format_empty}) {
        support(reader);
    }
    archive_entry* entry = nullptr;
    int status = archive_read_open(reader, &input, nullptr, read_input, nullptr);
    if (status == ARCHIVE_OK) status = archive_read_next_header(reader, &entry);
    const bool is_compressed = archive_filter_count(reader) > 1;
    for (Bytes total; status == ARCHIVE_OK;) {
        const void* bytes = nullptr;
        std::size_t size = 0;
        la_int64_t offset = 0;
        status = archive_read_data_block(reader, &bytes, &size, &offset);
        if (status != ARCHIVE_OK) break;
        const std::string_view text(static_cast<const char*>(bytes), size);
        // Scanning it would find nothing, which would read as good news.
        if (total == Bytes() && starts_with(text, "PK\x03\x04")) {
            return Failure{name, "it is a zip archive: use `unzip -p FILE | oomwhy log -`", 0};
        }
        total = total + Bytes(size);
        if (is_compressed && total > limit) {
            const char* const way = "to read it all, decompress it into `oomwhy log -`";
            return Failure{name, format("it expands to more than the limit of {}: {}", exact_size(limit), way), 0};
        }
        take(text);
    }
    if (status == ARCHIVE_EOF) return std::nullopt;
    if (input.error != 0) return Failure::of_errno(name, input.error);
    const char* const detail = archive_error_string(reader);
    return Failure{name,
                   format("it is damaged or cut short ({}): to read what is whole, decompress it into `oomwhy log -`",
                          detail != nullptr ? detail : "no detail"),
                   0};
}

} // namespace oomwhy
