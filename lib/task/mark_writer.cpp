#include "task/mark_writer.h"

#include "base/file.h"
#include "base/text.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

namespace oomwhy {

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
