#include "slurmstepd.h"

#include "base/file.h"
#include "base/text.h"
#include "cgroup/layout.h"

#include <slurm/slurm.h>
#include <unistd.h>

#include <climits>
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

std::string node_name(spank_t spank) {
    if (const char* name = std::getenv("SLURMD_NODENAME")) return name;
    // Older releases have it only in "switch0.switch3.n17", which slurmstepd sets over whatever the user did.
    const std::string full_address = job_variable(spank, "SLURM_TOPOLOGY_ADDR").value_or("");
    const std::string full_pattern = job_variable(spank, "SLURM_TOPOLOGY_ADDR_PATTERN").value_or("");
    std::string_view address = full_address;
    for (std::string_view pattern = full_pattern; consume(pattern, "switch.");) take_until(address, '.');
    return std::string(address);
}

std::string step_name(std::uint32_t step_id) {
    switch (step_id) {
    case SLURM_BATCH_SCRIPT: return "batch";
    case SLURM_EXTERN_CONT: return "extern";
    case SLURM_INTERACTIVE_STEP: return "interactive";
    default: return std::to_string(step_id);
    }
}

std::map<std::string, std::string> cgroup_conf() {
    struct Pair {
        const char *name, *value;
    };
    using SlurmList = decltype(slurm_list_create(nullptr));
    auto* list_settings = exported<SlurmList()>("cgroup_get_conf_list");
    if (list_settings == nullptr) list_settings = exported<SlurmList()>("xcgroup_get_conf_list"); // Before 21.08.
    SlurmList list = list_settings != nullptr ? list_settings() : nullptr;
    std::map<std::string, std::string> pairs;
    if (list == nullptr) return pairs;
    auto* iterator = slurm_list_iterator_create(list);
    while (const auto* pair = static_cast<const Pair*>(slurm_list_next(iterator))) {
        if (pair->name != nullptr && pair->value != nullptr) pairs[pair->name] = pair->value;
    }
    slurm_list_destroy(list); // With its iterator.
    return pairs;
}

std::string path_of_descriptor(int descriptor) {
    std::string path(PATH_MAX, '\0');
    const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
    path.resize(static_cast<std::size_t>(std::max<ssize_t>(::readlink(link.c_str(), path.data(), path.size()), 0)));
    return path;
}

std::string slurmd_log_path() {
    auto* const log_file = exported<FILE*()>("log_fp");
    FILE* file = log_file != nullptr ? log_file() : nullptr;
    return file == nullptr || file == stderr ? "" : path_of_descriptor(::fileno(file));
}

// The patch level is that of the slurmstepd that runs, which need not be the one of the headers.
unsigned running_version(spank_t spank) {
    constexpr unsigned patch_bits = 0xff;
    const char* micro = item<const char*>(spank, S_SLURM_VERSION_MICRO).value_or("");
    return (SLURM_VERSION_NUMBER & ~patch_bits) |
           parse_integer<std::uint8_t>(micro).value_or(SLURM_VERSION_NUMBER & patch_bits);
}

void add_owner(spank_t spank, StepStart& start) {
    start.where.uid = required_item<uid_t>(spank, S_JOB_UID);
    start.gid = required_item<gid_t>(spank, S_JOB_GID);
    gid_t* groups = nullptr;
    int count = 0;
    if (spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &groups, &count) == ESPANK_SUCCESS && groups != nullptr)
        start.groups.assign(groups, groups + count);
}

// The extern step has no task. 20.11 leaves slurmstepd outside it too, but not the child that holds it open.
Reading<std::string> extern_membership() {
    auto own = read_file("/proc/self/cgroup");
    const std::string children = read_file("/proc/thread-self/children").optional().value_or("");
    const auto is_in_step = [](const Reading<Membership>& member) { return member && locate_step(*member); };
    for (std::string_view rest = children; !is_in_step(membership_in(own)) && !trim(rest).empty();) {
        auto of_child = read_file("/proc/" + std::string(take_word(rest)) + "/cgroup");
        if (is_in_step(membership_in(of_child))) return of_child;
    }
    return own;
}

} // namespace

std::optional<std::string> job_variable(spank_t spank, const char* name) {
    std::array<char, 1024> value{};
    const spank_err_t status = spank_getenv(spank, name, value.data(), value.size() - 1);
    return status == ESPANK_SUCCESS || status == ESPANK_NOSPACE ? std::optional<std::string>(value.data())
                                                                : std::nullopt;
}

StepStart read_step_start(spank_t spank) {
    StepStart start;
    start.where.node = node_name(spank);
    start.where.step = step_name(required_item<std::uint32_t>(spank, S_JOB_STEPID));
    start.where.job = required_item<std::uint32_t>(spank, S_JOB_ID);
    add_owner(spank, start);
    start.start_time = std::time(nullptr);
    start.clock_at_start = clock_now();
    const std::uint32_t array_job = item<std::uint32_t>(spank, S_JOB_ARRAY_ID).value_or(0);
    const std::uint32_t array_task = item<std::uint32_t>(spank, S_JOB_ARRAY_TASK_ID).value_or(NO_VAL);
    if (array_job != 0 && array_job < NO_VAL && array_task < NO_VAL) {
        start.where.array_job = array_job;
        start.where.array_task = array_task;
    }
    start.node_index = required_item<std::uint32_t>(spank, S_JOB_NODEID);
    start.node_count = required_item<std::uint32_t>(spank, S_JOB_NNODES);
    start.task_count = required_item<std::uint32_t>(spank, S_JOB_LOCAL_TASK_COUNT);
    start.cpu_count = item<std::uint16_t>(spank, S_JOB_NCPUS).value_or(0);
    start.job_mib = item<std::uint64_t>(spank, S_JOB_ALLOC_MEM);
    start.step_mib = item<std::uint64_t>(spank, S_STEP_ALLOC_MEM);
    for (const char* name : {"SLURM_MEM_PER_GPU", "SLURM_MEM_PER_CPU", "SLURM_MEM_PER_NODE", "SLURM_JOB_NUM_NODES",
                             "SLURM_RLIMIT_AS", "SLURM_RLIMIT_DATA", "LC_ALL", "LC_CTYPE", "LANG", "SLURM_JOB_NAME",
                             partitions_variable, qos_variable, watch_variable}) {
        if (auto value = job_variable(spank, name)) start.variables[name] = *std::move(value);
    }
    start.cgroup_conf = cgroup_conf();
    start.slurm_version = running_version(spank);
    if (const auto* site = exported<slurm_conf_t>("slurm_conf")) {
        if (site->vsize_factor != NO_VAL16) start.vsize_factor = site->vsize_factor;
        start.retry_wait = std::clamp(Time(site->unkillable_timeout * 750), longest_end_wait, longest_retry_wait);
    }
    int count = 0;
    char** words = nullptr;
    if (start.is_batch() && spank_get_item(spank, S_JOB_ARGV, &count, &words) == ESPANK_SUCCESS && count > 0 &&
        words[0] != nullptr) {
        start.script = words[0];
    }
    start.log_path = slurmd_log_path();
    start.slurmstepd = ::getpid();
    return start;
}

// Not by fstat, which asks a file's server.
JobStderr describe_stderr() {
    if (::lseek(STDERR_FILENO, 0, SEEK_CUR) >= 0) return {path_of_descriptor(STDERR_FILENO), false};
    return {"", ::isatty(STDERR_FILENO) == 1};
}

std::uint32_t task_slot(spank_t spank) {
    return static_cast<std::uint32_t>(required_item<int>(spank, S_TASK_ID));
}

TaskStart read_task_start(spank_t spank) {
    const auto pid = item<pid_t>(spank, S_TASK_PID);
    if (!pid) return {std::nullopt, 0, 0, extern_membership()};
    return {task_slot(spank), required_item<std::uint32_t>(spank, S_TASK_GLOBAL_ID), *pid,
            read_file("/proc/" + std::to_string(*pid) + "/cgroup")};
}

TaskExit read_task_exit(spank_t spank) {
    return {task_slot(spank), required_item<int>(spank, S_TASK_EXIT_STATUS)};
}

void keep_output_files() {
    if (auto* site = exported<slurm_conf_t>("slurm_conf")) site->job_file_append = 1;
}

} // namespace oomwhy
