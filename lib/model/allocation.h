// What Slurm says that the job was given, and how the site turns that into limits.
#pragma once

#include "base/reading.h"
#include "model/release.h"
#include "model/request.h"
#include "model/run_state.h"

#include <chrono>
#include <map>
#include <tuple>
#include <vector>

namespace oomwhy {

// One limit on what a job may ask for.
struct RequestLimit {
    enum class Per { cpu, node, job };
    enum class Source { max_mem_per_node, max_mem_per_cpu, largest_node, qos, association, job };
    Source source = Source::largest_node;
    Per per = Per::node;
    Bytes size;
};

// What the site lets this job have.
struct SiteLimits {
    std::vector<RequestLimit> limits;
    bool knows_largest_node = false; // Otherwise the limit for a node is only this one's size.
    // The partition's working nodes that the job could run on instead, being no smaller and of the same kind.
    std::uint32_t spare_nodes = 0;
    // The most with which the job could run again where it is. Zero unless nothing else can keep it waiting: it has one
    // node, and accounting enforces no limits.
    Bytes sure_to_start = {};

    auto fields() { return std::tie(limits, knows_largest_node, spare_nodes, sure_to_start); }
};

// The job as the controller has it.
struct JobInfo {
    enum class Kind { batch, interactive, heterogeneous, cron, federated };

    std::optional<Bytes> memory; // AllocTRES: the sum over nodes.
    std::uint32_t node_count = 0;
    std::optional<MemoryRequest> request;
    std::string comment;
    std::uint32_t restarts = 0;

    RunState state = RunState::running; // Also while it is suspended. One that is pending has been requeued.
    Kind kind = Kind::batch;
    std::time_t start_time = 0;
    std::optional<std::chrono::minutes> time_limit = {};
    std::uint32_t cpu_count = 0; // The sum over nodes.
    bool request_is_default = false;
    bool is_exclusive = false;
    bool may_requeue = true;
    bool is_tied_to_nodes = false;    // By --nodelist or a reservation.
    bool needs_special_nodes = false; // It asks for features or generic resources.
    std::vector<std::string> nodes = {};
    std::optional<std::pair<std::uint32_t, std::uint32_t>> array_job_and_task = {};
    std::uint32_t task_count = 0;
    std::string alloc_tres = {};
    std::string reason = {}; // Why it waits.
    bool comment_is_accounted = true;
    bool had_killed_step = false; // In any run: Slurm ended a step as OUT_OF_MEMORY.
    std::string batch_host = {};
    bool is_preempted = false;
    bool has_step_manager = false;  // The controller then hears nothing of how its steps end.
    bool lowers_its_memory = false; // By --mem-update.
    bool was_resized = false;       // In this run.

    // Only for further calls to the controller.
    std::uint32_t uid = 0, association = 0;
    // The partition and the QOS are lists only while the job waits.
    std::string user_name = {}, partition = {}, qos = {}, per_gpu_prefix = {};
    std::string tres_per_job = {}, tres_per_node = {}, tres_per_socket = {}, tres_per_task = {};
    std::vector<std::string> excluded_nodes = {};

    Reading<SiteLimits> site_limits = Failure{"slurmctld", "not asked"};

    auto fields() {
        return std::tie(memory, node_count, request, comment, restarts, state, kind, start_time, time_limit, cpu_count,
                        request_is_default, is_exclusive, may_requeue, is_tied_to_nodes, needs_special_nodes, nodes,
                        array_job_and_task, task_count, alloc_tres, reason, comment_is_accounted, had_killed_step,
                        batch_host, is_preempted, has_step_manager, lowers_its_memory, was_resized, uid, association,
                        user_name, partition, qos, per_gpu_prefix, tres_per_job, tres_per_node, tres_per_socket,
                        tres_per_task, excluded_nodes, site_limits);
    }
};

// cgroup.conf, with Slurm's defaults.
struct SiteSettings {
    bool constrain_ram = false;
    bool constrain_swap = false;
    double allowed_ram_percent = 100;
    double allowed_swap_percent = 0;
    double max_ram_percent = 100;
    Bytes min_ram = Bytes::mib(30);
};

// From the pairs that Slurm lists, such as "AllowedRAMSpace" and "80.0%". Their spelling varies by release.
Reading<SiteSettings> parse_site_settings(const std::map<std::string, std::string>& pairs);

struct Allocation {
    SlurmRelease release;
    Reading<Bytes> job; // This node's figure. Zero is all of the node, or that memory is not allocated.
    Reading<Bytes> step;
    std::optional<MemoryRequest> request; // From the job's environment, for when the controller is away.
    Reading<JobInfo> controller = Failure{"slurmctld", "not asked"};
    Reading<SiteSettings> site;
    Reading<Bytes> node_ram;
    Reading<Bytes> node_swap;
    std::uint32_t cpu_count = 0; // The step's, on this node.

    // The controller's figure if it has given one.
    std::optional<MemoryRequest> known_request() const {
        return controller && controller->request ? controller->request : request;
    }
};

} // namespace oomwhy
