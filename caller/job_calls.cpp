// The calls to slurmctld about the job.
#include "base/format.h"
#include "base/text.h"
#include "caller.h"
#include "releases.h"

namespace oomwhy {
namespace {

// mem_per_tres is "gres/gpu:100", "gres:gpu:100" or "gpu:100", in MiB. DefMemPerGPU fills it even beside --mem.
void add_request(JobInfo& info, const slurm_job_info_t& job) {
    const std::string_view per_gpu = text_of(job.mem_per_tres);
    const bool was_asked_for = (job.bitflags & JOB_MEM_SET) != 0;
    if (!per_gpu.empty() && !was_asked_for) {
        const std::size_t number = per_gpu.find_last_of(":=") + 1;
        info.per_gpu_prefix = per_gpu.substr(0, number);
        if (const auto size = parse_slurm_size(per_gpu.substr(number))) info.request = {MemoryRequest::Per::gpu, *size};
    } else if (job.pn_min_memory != NO_VAL64) {
        info.request = {(job.pn_min_memory & MEM_PER_CPU) != 0 ? MemoryRequest::Per::cpu : MemoryRequest::Per::node,
                        Bytes::mib(job.pn_min_memory & ~MEM_PER_CPU)};
        info.request_is_default = !was_asked_for;
    }
}

JobInfo to_job_info(const slurm_job_info_t& job) {
    using Kind = JobInfo::Kind;
    JobInfo info = {tres_memory(text_of(job.tres_alloc_str)), job.num_nodes, {}, text_of(job.comment), job.restart_cnt};
    add_request(info, job);
    info.state = run_state_of(job.job_state);
    info.kind = job.batch_flag == 0              ? Kind::interactive
                : job.het_job_id != 0            ? Kind::heterogeneous
                : (job.bitflags & CRON_JOB) != 0 ? Kind::cron
                : job.fed_origin_str != nullptr  ? Kind::federated
                                                 : Kind::batch;
    info.start_time = job.start_time;
    if (job.time_limit != INFINITE && job.time_limit != NO_VAL) info.time_limit = std::chrono::minutes(job.time_limit);
    info.cpu_count = job.num_cpus;
    info.is_exclusive = job.shared == JOB_SHARED_NONE;
    info.may_requeue = job.requeue != 0;
    info.is_tied_to_nodes = job.req_nodes != nullptr || job.resv_name != nullptr;
    info.needs_special_nodes = job.features != nullptr || contains(text_of(job.tres_alloc_str), "gres/") ||
                               job.tres_per_job != nullptr || job.tres_per_node != nullptr ||
                               job.tres_per_task != nullptr || job.tres_per_socket != nullptr;
    info.nodes = expanded(job.nodes);
    if (job.array_job_id != 0 && job.array_task_id != NO_VAL)
        info.array_job_and_task = {job.array_job_id, job.array_task_id};
    info.uid = job.user_id;
    info.partition = text_of(job.partition);
    info.qos = text_of(job.qos);
    info.association = job.assoc_id;
    info.user_name = text_of(job.user_name);
    info.task_count = job.num_tasks != NO_VAL ? job.num_tasks : 0;
    info.alloc_tres = text_of(job.tres_alloc_str);
    info.comment_is_accounted = stores_comments();
    info.reason = reason_of(job);
    constexpr std::uint32_t out_of_memory = 253; // In the place of an exit code.
    info.had_killed_step = job.derived_ec == out_of_memory;
    info.batch_host = text_of(job.batch_host);
    info.is_preempted = job.preempt_time != 0 && job.preempt_time >= job.start_time;
    info.has_step_manager = has_step_manager(job);
    info.lowers_its_memory = lowers_its_memory(job);
    info.was_resized = job.resize_time != 0 && job.resize_time >= job.start_time;
    info.tres_per_job = text_of(job.tres_per_job);
    info.tres_per_node = text_of(job.tres_per_node);
    info.tres_per_socket = text_of(job.tres_per_socket);
    info.tres_per_task = text_of(job.tres_per_task);
    info.excluded_nodes = expanded(job.exc_nodes);
    return info;
}

Reading<JobInfo> load_record(NodeFiles& node, std::uint32_t job_id, bool (*is_wanted)(const slurm_job_info_t&)) {
    job_info_msg_t* reply = nullptr;
    if (auto failure =
            node.call([&] { return failure_of((slurm_load_job)(&reply, job_handle(job_id), SHOW_LOCAL | SHOW_ALL)); }))
        return *failure;
    const Owned<job_info_msg_t, slurm_free_job_info_msg> owner(reply);
    // The reply can hold a whole array or heterogeneous job.
    for (std::uint32_t index = 0; reply != nullptr && index < reply->record_count; ++index) {
        const slurm_job_info_t& job = reply->job_array[index];
        if (id_of(job) == job_id && is_wanted(job)) return to_job_info(job);
    }
    return Failure{"slurmctld", "it does not know the job", ESRCH};
}

// The controller runs the site's job_submit plugins, and sets the comment, before it notices that a job is running.
CallFailure change_as_owner(NodeFiles& node, std::uint32_t job_id, const JobInfo& job, const RetryPlan& plan,
                            const std::optional<std::string>& comment) {
    job_desc_msg_t update = update_of(job_id);
    update.user_id = job.uid; // Root's own update would pass over the limits of the QOS and the association.
    const std::uint64_t mib = plan.request ? plan.request->size.whole_mib() : 0;
    std::string per_gpu = job.per_gpu_prefix + std::to_string(mib);
    if (plan.request && plan.request->per == MemoryRequest::Per::gpu) {
        update.mem_per_tres = per_gpu.data();
        repeat_gpus(update, job);
    } else if (plan.request) {
        update.pn_min_memory = plan.request->per == MemoryRequest::Per::cpu ? mib | MEM_PER_CPU : mib;
    }
    std::vector<std::string> nodes = job.excluded_nodes;
    nodes.push_back(plan.node_to_avoid);
    std::string excluded = join(nodes, ",");
    if (!plan.node_to_avoid.empty()) update.exc_nodes = excluded.data();
    std::string text = comment.value_or("");
    if (comment) update.comment = text.data();
    return node.call([&] { return failure_of(slurm_update_job(&update)); });
}

} // namespace

// AuthInfo=cred_expire=120, or from 25.11 SchedulerParameters=requeue_delay=120
Time Caller::requeue_delay() const {
    std::uint32_t seconds = 120;
    const std::string settings =
        lower_case(text_of(slurm_conf.authinfo)) + ',' + lower_case(text_of(slurm_conf.sched_params));
    for (std::string_view rest = settings; !rest.empty();) {
        std::string_view item = take_until(rest, ',');
        if (consume(item, "cred_expire=") || consume(item, "requeue_delay="))
            seconds = parse_integer<std::uint32_t>(item).value_or(seconds);
    }
    return std::chrono::seconds(seconds + 1);
}

Reading<JobInfo> Caller::load_job() {
    return load_record(node_, job_id_, [](const slurm_job_info_t&) { return true; });
}

Reading<JobInfo> Caller::load_waiting_tasks(std::uint32_t array_job) {
    return load_record(node_, array_job, [](const slurm_job_info_t& job) {
        return job.array_task_str != nullptr && job.array_task_id == NO_VAL &&
               run_state_of(job.job_state) == RunState::pending;
    });
}

CallFailure Caller::set_comment(const std::string& text) {
    job_desc_msg_t update = update_of(job_id_);
    update.comment = const_cast<char*>(text.c_str());
    return node_.call([&] { return failure_of(slurm_update_job(&update)); });
}

// By its index, since the id of an array's last task is also that of the whole array.
CallFailure Caller::cancel(const JobInfo& job) {
    const auto& ids = job.array_job_and_task;
    const std::string id = ids ? format("{}_{}", ids->first, ids->second) : std::to_string(job_id_);
    return node_.call([&] { return failure_of(cancel_job(id.c_str())); });
}

CallFailure Caller::requeue(const JobInfo& job) {
    const std::uint32_t only_if = job.state == RunState::running ? JOB_RUNNING : JOB_PENDING;
    return node_.call([&] { return failure_of((slurm_requeue)(job_handle(job_id_), only_if)); });
}

CallFailure Caller::change(const JobInfo& job, const RetryPlan& plan, const std::optional<std::string>& comment) {
    return change_as_owner(node_, job_id_, job, plan, comment);
}

CallFailure Caller::size_waiting_tasks(std::uint32_t array_job, const JobInfo& tasks, const MemoryRequest& request) {
    return change_as_owner(node_, array_job, tasks, {request, {}}, std::nullopt);
}

} // namespace oomwhy
