#include "marks/channel.h"

#include "base/format.h"
#include "marks/format.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace oomwhy {
namespace {

off_t offset_of(std::uint32_t slot) {
    return static_cast<off_t>(sizeof(marks::Slot)) * slot;
}

std::string text_of(const marks::Entry& entry) {
    std::string text(marks::longest_text, '\0');
    std::memcpy(text.data(), entry.text.data(), text.size());
    text.resize(std::strlen(text.c_str()));
    return text;
}

} // namespace

Reading<MarkChannel> MarkChannel::create(std::uint32_t task_count) {
    Descriptor file(::memfd_create(marks::file_name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (!file || ::ftruncate(file.number(), offset_of(task_count)) != 0 ||
        ::fcntl(file.number(), F_ADD_SEALS, marks::seals) != 0) {
        return Failure::of_errno(marks::file_name, errno);
    }
    return MarkChannel(std::move(file));
}

Reading<std::string> MarkChannel::hand_to_task(std::uint32_t slot) const {
    constexpr int above_shell_descriptors = 100;
    // Opened anew, since copies of one descriptor share their position. Failing that, the variable still serves.
    const auto own = Descriptor::open(format("/proc/self/fd/{}", file_.number()), O_RDWR);
    if (own) ::lseek(own->number(), marks::position_of(slot), SEEK_SET);
    const int copy = ::fcntl(own ? own->number() : file_.number(), F_DUPFD, above_shell_descriptors);
    struct stat status {};
    if (copy < 0 || ::fstat(copy, &status) != 0) return Failure::of_errno(marks::file_name, errno);
    return format("{}:{}:{}:{}:{}", copy, status.st_dev, status.st_ino, ::getpid(), slot);
}

std::optional<std::string> MarkChannel::read(std::uint32_t slot, KillTime kill) const {
    marks::Slot copy{};
    if (::pread(file_.number(), &copy, sizeof copy, offset_of(slot)) != sizeof copy) return std::nullopt;
    const marks::Entry* newest = nullptr;
    for (const marks::Entry& entry : copy.entries) {
        if (entry.ticket == 0 || entry.checksum != marks::checksum_of(entry) || entry.time > kill.latest) continue;
        if (newest == nullptr || entry.ticket > newest->ticket) newest = &entry;
    }
    if (newest == nullptr || newest->time >= kill.earliest) return std::nullopt;
    const std::string text = text_of(*newest);
    return text.empty() ? std::nullopt : std::optional(text);
}

std::vector<std::pair<std::uint64_t, std::string>> MarkChannel::read_after(std::uint32_t slot,
                                                                           std::uint64_t& ticket) const {
    std::vector<std::pair<std::uint64_t, std::string>> found;
    marks::Slot copy{};
    if (::pread(file_.number(), &copy, sizeof copy, offset_of(slot)) != sizeof copy) return found;
    std::stable_sort(copy.entries.begin(), copy.entries.end(),
                     [](const auto& a, const auto& b) { return a.ticket < b.ticket; });
    for (const marks::Entry& entry : copy.entries) {
        if (entry.ticket <= ticket || entry.checksum != marks::checksum_of(entry)) continue;
        ticket = entry.ticket;
        found.emplace_back(entry.time, text_of(entry));
    }
    return found;
}

} // namespace oomwhy
