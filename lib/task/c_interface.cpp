#include "base/file.h"
#include "task/marks.h"
#include "task/own_cgroup.h"

#include <sys/stat.h>

#include <atomic>
#include <cstdlib>
#include <cstring>

namespace oomwhy {
namespace {

static_assert(OOMWHY_MARK_MAX == marks::longest_text);
constexpr std::size_t first_memory_info_size = 40;

bool has_job_variable() {
    return std::getenv("SLURM_JOB_ID") != nullptr;
}

bool is_job_in_namespace() {
    constexpr ino_t initial_cgroup_namespace = 0xeffffffb;
    struct stat status {};
    return has_job_variable() && ::stat("/proc/self/ns/cgroup", &status) == 0 &&
           status.st_ino != initial_cgroup_namespace;
}

// The mount table is slow to read and is kept for each thread, until an answer fails.
template <typename Read> int with_own_view(Read read) noexcept {
    try {
        thread_local Reading<std::string> mountinfo;
        const auto attempt = [&] {
            return read(OwnView{read_file("/proc/self/cgroup"), mountinfo, is_job_in_namespace});
        };
        if (mountinfo && attempt() == OOMWHY_OK) return OOMWHY_OK;
        mountinfo = read_file("/proc/self/mountinfo");
        return attempt();
    } catch (const std::exception&) {
        errno = ENOMEM;
        return OOMWHY_UNREADABLE;
    }
}

// Asked once: a program may mark in its inner loop, in a job or not.
bool is_in_step() noexcept {
    static const bool answer = [] {
        try {
            const auto membership = read_file("/proc/self/cgroup");
            return membership && any_controller_has_step(*membership);
        } catch (const std::exception&) {
            return false;
        }
    }();
    return answer;
}

// For a process whose environment was cleaned, as by `env -i` or a container. Searched once, for the same reason.
marks::Slot* slot_without_variable() {
    static marks::Slot* const slot = [] {
        const auto variable = find_mark_channel(is_in_step());
        return variable ? map_mark_slot(*variable) : nullptr;
    }();
    return slot;
}

marks::Slot* own_slot() noexcept {
    static std::atomic<marks::Slot*> known = nullptr;
    if (marks::Slot* slot = known.load(std::memory_order_acquire)) return slot;
    try {
        const char* variable = std::getenv(marks::variable);
        marks::Slot* slot = variable != nullptr ? map_mark_slot(variable) : slot_without_variable();
        if (slot != nullptr) known.store(slot, std::memory_order_release); // Threads that race map the same slot.
        return slot;
    } catch (const std::exception&) {
        return nullptr;
    }
}

} // namespace
} // namespace oomwhy

using namespace oomwhy;

int oomwhy_memory(oomwhy_memory_info* info, size_t size) {
    if (info == nullptr || size < first_memory_info_size) return OOMWHY_BAD_ARGUMENT;
    oomwhy_memory_info found{};
    const int status = with_own_view([&found](const OwnView& view) { return read_own_memory(view, found); });
    if (status != OOMWHY_OK) return status;
    std::memset(info, 0, size);
    std::memcpy(info, &found, std::min(size, sizeof found));
    return OOMWHY_OK;
}

int oomwhy_kills(uint64_t* count) {
    if (count == nullptr) return OOMWHY_BAD_ARGUMENT;
    std::uint64_t found = 0;
    const int status = with_own_view([&found](const OwnView& view) { return read_own_kills(view, found); });
    if (status == OOMWHY_OK) *count = found;
    return status;
}

int oomwhy_mark(const char* text) {
    if (text == nullptr) return OOMWHY_BAD_ARGUMENT;
    marks::Slot* slot = own_slot();
    if (slot == nullptr) return has_job_variable() || is_in_step() ? OOMWHY_NO_PLUGIN : OOMWHY_NOT_IN_JOB;
    write_mark(*slot, text);
    return OOMWHY_OK;
}

const char* oomwhy_strerror(int status) {
    switch (status) {
    case OOMWHY_OK: return "success";
    case OOMWHY_NOT_IN_JOB: return "this process is not in a Slurm job";
    case OOMWHY_NO_LIMIT: return "this job has no memory limit that is visible from here";
    case OOMWHY_UNREADABLE: return "the job's cgroup could not be read";
    case OOMWHY_NO_PLUGIN: return "the oomwhy plugin is not taking marks from this process";
    case OOMWHY_BAD_ARGUMENT: return "bad argument";
    default: return "unknown status";
    }
}
