#include "task/marks.h"

#include "base/file.h"
#include "base/text.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

namespace oomwhy {
namespace {

// "PPid:\t4120" in a status file, or "pos:\t1025" in fdinfo.
std::optional<off_t> number_in(const std::string& path, std::string_view key) {
    const auto contents = read_file(path);
    for (std::string_view rest = contents ? *contents : std::string_view(); !rest.empty();) {
        std::string_view line = take_until(rest, '\n');
        if (consume(line, key)) return parse_integer<off_t>(trim(line));
    }
    return std::nullopt;
}

// Nothing if the position is not as the plugin left it: a mark in another task's slot would be a false report.
std::optional<std::uint32_t> slot_at(std::optional<off_t> position) {
    constexpr auto slot_size = static_cast<off_t>(sizeof(marks::Slot));
    const auto slot = static_cast<std::uint32_t>(position.value_or(0) / slot_size);
    return position == marks::position_of(slot) ? std::optional(slot) : std::nullopt;
}

std::optional<std::string> channel_of(const std::string& process, pid_t pid) {
    const std::string link = std::string("/memfd:") + marks::file_name + " (deleted)";
    for (const std::string& number : names_in_directory(process + "/fd")) {
        const std::string path = join({process, "fd", number}, "/");
        std::array<char, 64> target{};
        struct stat status {};
        if (::readlink(path.c_str(), target.data(), target.size() - 1) < 0 || link != target.data()) continue;
        if (::stat(path.c_str(), &status) != 0) continue;
        const auto slot = slot_at(number_in(join({process, "fdinfo", number}, "/"), "pos:"));
        if (!slot) continue;
        return join({number, std::to_string(status.st_dev), std::to_string(status.st_ino), std::to_string(pid),
                     std::to_string(*slot)},
                    ":");
    }
    return std::nullopt;
}

} // namespace

std::optional<std::string> find_mark_channel(bool ask_ancestors) {
    constexpr int most_ancestors = 64;
    auto channel = channel_of("/proc/self", ::getpid());
    pid_t pid = ask_ancestors ? ::getppid() : 0;
    for (int count = 0; !channel && pid > 1 && count < most_ancestors; ++count) {
        const std::string process = "/proc/" + std::to_string(pid);
        channel = channel_of(process, pid);
        pid = static_cast<pid_t>(number_in(process + "/status", "PPid:").value_or(0));
    }
    return channel;
}

marks::Slot* map_mark_slot(std::string_view variable) {
    const auto number = parse_integer<int>(take_until(variable, ':'));
    const auto device = parse_integer<dev_t>(take_until(variable, ':'));
    const auto inode = parse_integer<ino_t>(take_until(variable, ':'));
    const auto task = parse_integer<pid_t>(take_until(variable, ':'));
    const auto slot = parse_integer<std::uint32_t>(take_until(variable, ':'));
    if (!number || !device || !inode || !task || !slot) return nullptr;

    // The number may have been closed and reused, so nothing is opened or mapped before it has been identified,
    // and what is mapped is a private copy of the descriptor, checked again.
    struct stat status {};
    const auto is_channel = [&](int stat_result) {
        return stat_result == 0 && status.st_dev == *device && status.st_ino == *inode;
    };
    Descriptor file;
    const std::string in_task = "/proc/" + std::to_string(*task) + "/fd/" + std::to_string(*number);
    if (is_channel(::fstat(*number, &status))) {
        file = Descriptor(::fcntl(*number, F_DUPFD_CLOEXEC, 0));
    } else if (is_channel(::stat(in_task.c_str(), &status))) {
        file = Descriptor(::open(in_task.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    }
    if (!is_channel(::fstat(file.number(), &status))) return nullptr;
    const int seals = ::fcntl(file.number(), F_GET_SEALS);
    const auto size = static_cast<std::size_t>(status.st_size);
    if (seals < 0 || (seals & marks::seals) != marks::seals || *slot >= size / sizeof(marks::Slot)) return nullptr;

    void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.number(), 0);
    return memory == MAP_FAILED ? nullptr : static_cast<marks::Slot*>(memory) + *slot;
}

void write_mark(marks::Slot& slot, const char* text) {
    marks::Entry entry{};
    std::size_t length = ::strnlen(text, marks::longest_text);
    // Cut between UTF-8 characters.
    const auto continues = [text](std::size_t at) { return (static_cast<unsigned char>(text[at]) & 0xc0U) == 0x80; };
    while (length > marks::longest_text - 3 && continues(length)) --length;
    std::memcpy(entry.text.data(), text, length);
    entry.time = marks::now();
    entry.ticket = __atomic_add_fetch(&slot.last_ticket, 1, __ATOMIC_RELAXED);

    marks::Entry& shared = slot.entries[entry.ticket % slot.entries.size()];
    const auto store = [](std::uint64_t& to, std::uint64_t value) { __atomic_store_n(&to, value, __ATOMIC_RELAXED); };
    store(shared.ticket, entry.ticket);
    store(shared.time, entry.time);
    for (std::size_t word = 0; word < entry.text.size(); ++word) store(shared.text[word], entry.text[word]);
    store(shared.checksum, marks::checksum_of(entry));
}

} // namespace oomwhy
