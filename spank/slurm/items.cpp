#include "slurm/items.h"

#include "base/file.h"
#include "base/format.h"
#include "base/text.h"
#include "slurm/api.h"

#include <sys/stat.h>
#include <sys/sysinfo.h>

#include <cstdlib>
#include <stdexcept>

namespace oomwhy {
namespace {

template <typename Value> std::optional<Value> item(spank_t spank, spank_item_t which) {
    Value value{};
    return spank_get_item(spank, which, &value) == ESPANK_SUCCESS ? std::optional(value) : std::nullopt;
}

template <typename Value> Value required_item(spank_t spank, spank_item_t which) {
    if (const auto value = item<Value>(spank, which)) return *value;
    throw std::runtime_error("Slurm did not give SPANK item " + std::to_string(which));
}

Reading<Bytes> memory_item(spank_t spank, spank_item_t which) {
    if (const auto mib = item<std::uint64_t>(spank, which)) return Bytes::mib(*mib);
    return Failure{"slurmstepd", "it gave no allocation"};
}

std::string node_name(spank_t spank) {
    if (const char* name = std::getenv("SLURMD_NODENAME")) return name;
    // Older releases have it only in "switch0.switch3.n17", which slurmstepd sets over whatever the user did.
    const std::string full_address = job_variable(spank, "SLURM_TOPOLOGY_ADDR").value_or("");
    const std::string full_pattern = job_variable(spank, "SLURM_TOPOLOGY_ADDR_PATTERN").value_or("");
    std::string_view address = full_address;
    for (std::string_view pattern = full_pattern; consume(pattern, "switch.");) take_until(address, '.');
    return std::string(address);
}

std::optional<MemoryRequest> requested_memory(spank_t spank) {
    using Per = MemoryRequest::Per;
    for (const auto& [name, per] : {std::pair("SLURM_MEM_PER_GPU", Per::gpu), std::pair("SLURM_MEM_PER_CPU", Per::cpu),
                                    std::pair("SLURM_MEM_PER_NODE", Per::node)}) {
        if (const auto size = parse_slurm_size(job_variable(spank, name).value_or("")))
            return MemoryRequest{per, *size};
    }
    return std::nullopt;
}

// Slurm sets these after the last hook that runs in the task, so they are worked out as it does.
std::vector<LowUlimit> task_ulimits(spank_t spank, const Reading<Bytes>& allocated) {
    using Source = LowUlimit::Source;
    std::vector<LowUlimit> limits;
    for (const auto& [name, source] :
         {std::pair("SLURM_RLIMIT_AS", Source::address_space), std::pair("SLURM_RLIMIT_DATA", Source::data)}) {
        const std::string variable = job_variable(spank, name).value_or("");
        std::string_view text = variable;
        consume(text, "U"); // The user asked for it with --propagate.
        if (const auto count = parse_integer(text)) limits.push_back({source, Bytes(*count)});
    }
    if (const unsigned factor = read_vsize_factor(); factor != 0 && allocated && *allocated > Bytes()) {
        limits.push_back({Source::vsize_factor, allocated->percent(factor)});
    }
    return limits;
}

bool has_utf8_locale(spank_t spank) {
    for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
        const std::string locale = lower_case(job_variable(spank, name).value_or(""));
        if (!locale.empty()) return contains(locale, "utf-8") || contains(locale, "utf8");
    }
    return false;
}

// The extern step has no task. 20.11 leaves slurmstepd outside it too, but not the child that holds it open.
Reading<std::string> extern_membership() {
    auto own = read_file("/proc/self/cgroup");
    if (const auto member = membership_in(own); member && locate_step(*member)) return own;
    const std::string children = read_file("/proc/thread-self/children").optional().value_or("");
    std::string_view rest = children;
    const auto child = parse_integer(take_word(rest));
    return child ? read_file("/proc/" + std::to_string(*child) + "/cgroup") : own;
}

Allocation describe_allocation(spank_t spank) {
    Allocation allocation;
    allocation.release = slurm_release();
    allocation.job = memory_item(spank, S_JOB_ALLOC_MEM);
    allocation.step = memory_item(spank, S_STEP_ALLOC_MEM);
    allocation.request = requested_memory(spank);
    allocation.cpu_count = item<std::uint16_t>(spank, S_JOB_NCPUS).value_or(0);
    allocation.site = read_site_settings();
    if (struct sysinfo node{}; ::sysinfo(&node) == 0) {
        allocation.node_ram = Bytes(node.totalram) * node.mem_unit;
        allocation.node_swap = Bytes(node.totalswap) * node.mem_unit;
    }
    return allocation;
}

} // namespace

std::optional<std::string> job_variable(spank_t spank, const char* name) {
    std::array<char, 256> value{};
    const spank_err_t status = spank_getenv(spank, name, value.data(), value.size() - 1);
    return status == ESPANK_SUCCESS || status == ESPANK_NOSPACE ? std::optional<std::string>(value.data())
                                                                : std::nullopt;
}

Step describe_step(spank_t spank) {
    constexpr std::uint32_t no_value = 0xfffffffe;
    Step step;
    step.where.node = node_name(spank);
    step.where.job = required_item<std::uint32_t>(spank, S_JOB_ID);
    step.where.step = step_name(required_item<std::uint32_t>(spank, S_JOB_STEPID));
    step.where.uid = required_item<uid_t>(spank, S_JOB_UID);
    // In an srun step these come from the user's environment: they name the job, and never select one.
    const std::uint32_t array_job = item<std::uint32_t>(spank, S_JOB_ARRAY_ID).value_or(0);
    const std::uint32_t array_task = item<std::uint32_t>(spank, S_JOB_ARRAY_TASK_ID).value_or(no_value);
    if (array_job != 0 && array_job < no_value && array_task < no_value) {
        step.where.array_job = array_job;
        step.where.array_task = array_task;
    }
    step.node_index = required_item<std::uint32_t>(spank, S_JOB_NODEID);
    step.node_count = required_item<std::uint32_t>(spank, S_JOB_NNODES);
    step.task_count = required_item<std::uint32_t>(spank, S_JOB_LOCAL_TASK_COUNT);
    step.allocation = describe_allocation(spank);
    step.ulimits = task_ulimits(spank, step.allocation.step);
    step.job_node_count =
        parse_integer<std::uint32_t>(job_variable(spank, "SLURM_JOB_NUM_NODES").value_or("")).value_or(step.node_count);
    step.utf8 = has_utf8_locale(spank);
    step.start_time = std::time(nullptr);
    return step;
}

std::string spooled_script(spank_t spank) {
    int count = 0;
    char** arguments = nullptr;
    if (spank_get_item(spank, S_JOB_ARGV, &count, &arguments) != ESPANK_SUCCESS || count < 1 || arguments[0] == nullptr)
        return {};
    std::string path = arguments[0];
    const std::string end = format("/job{:05}/slurm_script", required_item<std::uint32_t>(spank, S_JOB_ID));
    struct stat directory {};
    const bool is_spooled = ends_with(path, end) && ::lstat(path.substr(0, path.rfind('/')).c_str(), &directory) == 0 &&
                            S_ISDIR(directory.st_mode) && directory.st_uid == 0 &&
                            (directory.st_mode & (S_IWGRP | S_IWOTH)) == 0;
    return is_spooled ? path : std::string();
}

std::uint32_t task_slot(spank_t spank) {
    return static_cast<std::uint32_t>(required_item<int>(spank, S_TASK_ID));
}

TaskStart describe_task_start(spank_t spank) {
    const auto pid = item<pid_t>(spank, S_TASK_PID);
    if (!pid) return {std::nullopt, 0, 0, extern_membership()};
    return {task_slot(spank), required_item<std::uint32_t>(spank, S_TASK_GLOBAL_ID), *pid,
            read_file("/proc/" + std::to_string(*pid) + "/cgroup")};
}

TaskExit describe_task_exit(spank_t spank) {
    return {task_slot(spank), required_item<int>(spank, S_TASK_EXIT_STATUS)};
}

} // namespace oomwhy
