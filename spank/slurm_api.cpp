#include "slurm_api.h"

#include "base/text.h"

#include <dlfcn.h>
#include <unistd.h>

#include <memory>

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
extern "C" {
#include <slurm/spank.h>

// SPANK_PLUGIN's symbols, spelled out: 20.11's macro leaves out the release, which `oomwhy doctor` reads.
extern const char plugin_name[] = "oomwhy";
extern const char plugin_type[] = "spank";
extern const unsigned int plugin_version = SLURM_VERSION_NUMBER;
extern const unsigned int spank_plugin_version = 1;
}

namespace oomwhy {
namespace {

std::uint32_t id_of(const slurm_job_info_t& job) {
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
    return job.step_id.job_id;
#else
    return job.job_id;
#endif
}

int request_job(job_info_msg_t** reply, std::uint32_t job_id) {
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
    const slurm_step_id_t id = {0, job_id, NO_VAL, NO_VAL};
#else
    const std::uint32_t id = job_id;
#endif
    return (slurm_load_job)(reply, id, SHOW_LOCAL | SHOW_ALL);
}

// A numeric id changes one record, where `job_id_str` would change a whole array.
void address_to(job_desc_msg_t& update, std::uint32_t job_id) {
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
    update.step_id.job_id = job_id;
#else
    update.job_id = job_id;
#endif
}

// Some releases return the error, and others -1 with the error in errno.
Failure rpc_failure(int status) {
    const int error = status == SLURM_ERROR ? errno : status;
    return {"slurmctld", slurm_strerror(error), error};
}

std::optional<MemoryRequest> request_of(const slurm_job_info_t& job) {
    // mem_per_tres is "gres/gpu:100", "gres:gpu:100" or "gpu:100", in MiB.
    if (const std::string_view per_gpu = job.mem_per_tres != nullptr ? job.mem_per_tres : ""; !per_gpu.empty()) {
        const auto size = parse_slurm_size(per_gpu.substr(per_gpu.find_last_of(":=") + 1));
        return size ? std::optional(MemoryRequest{MemoryRequest::Per::gpu, *size}) : std::nullopt;
    }
    if (job.pn_min_memory == NO_VAL64) return std::nullopt;
    return MemoryRequest{(job.pn_min_memory & MEM_PER_CPU) != 0 ? MemoryRequest::Per::cpu : MemoryRequest::Per::node,
                         Bytes::mib(job.pn_min_memory & ~MEM_PER_CPU)};
}

const Failure step_has_ended = {"slurmctld", "no answer before the step ended"};

} // namespace

void SlurmApi::tell_user(const std::string& text) {
    if (!closed_) slurm_spank_log("%s", text.c_str());
}

// Not slurm_error, which the user would see too.
void SlurmApi::log(const std::string& text) {
    if (!closed_) slurm_info("%s", text.c_str());
}

bool SlurmApi::user_has_terminal() {
    return ::isatty(STDERR_FILENO) == 1;
}

Reading<JobRecord> SlurmApi::load_job() {
    if (closed_) return step_has_ended;
    job_info_msg_t* reply = nullptr;
    if (const int status = request_job(&reply, job_id_); status != SLURM_SUCCESS) return rpc_failure(status);
    const std::unique_ptr<job_info_msg_t, void (*)(job_info_msg_t*)> owner(reply, slurm_free_job_info_msg);
    // The reply can hold a whole array or heterogeneous job.
    for (std::uint32_t index = 0; reply != nullptr && index < reply->record_count; ++index) {
        const slurm_job_info_t& job = reply->job_array[index];
        if (id_of(job) != job_id_) continue;
        return JobRecord{parse_tres_memory(job.tres_alloc_str != nullptr ? job.tres_alloc_str : ""), job.num_nodes,
                         request_of(job), job.comment != nullptr ? job.comment : "", job.restart_cnt};
    }
    return Failure{"slurmctld", "no record of the job"};
}

std::optional<Failure> SlurmApi::set_comment(const std::string& text) {
    if (closed_) return step_has_ended;
    std::string comment = text;
    job_desc_msg_t update;
    slurm_init_job_desc_msg(&update);
    address_to(update, job_id_);
    update.comment = comment.data();
    const int status = slurm_update_job(&update);
    return status == SLURM_SUCCESS ? std::nullopt : std::optional(rpc_failure(status));
}

SlurmRelease slurm_release() {
    return {SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER), SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER)};
}

// cgroup.conf has no public interface, so this looks for what slurmstepd exports and does without if it is gone.
Reading<SiteSettings> read_site_settings() {
    struct Pair {
        const char* name;
        const char* value;
    };
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0)
    using PairList = list_t*;
#else
    using PairList = List;
#endif
    const char* name = slurm_release().at_least(21, 8) ? "cgroup_get_conf_list" : "xcgroup_get_conf_list";
    const auto list_settings = reinterpret_cast<PairList (*)()>(::dlsym(RTLD_DEFAULT, name));
    PairList list = list_settings != nullptr ? list_settings() : nullptr;
    if (list == nullptr) return Failure{"cgroup.conf", "slurmstepd does not list it"};
    std::map<std::string, std::string> pairs;
    auto* iterator = slurm_list_iterator_create(list);
    while (const auto* pair = static_cast<const Pair*>(slurm_list_next(iterator))) {
        if (pair->name != nullptr && pair->value != nullptr) pairs[pair->name] = pair->value;
    }
    slurm_list_iterator_destroy(iterator);
    slurm_list_destroy(list);
    return parse_site_settings(pairs);
}

std::string step_name(std::uint32_t step_id) {
    switch (step_id) {
    case SLURM_BATCH_SCRIPT: return "batch";
    case SLURM_EXTERN_CONT: return "extern";
    case SLURM_INTERACTIVE_STEP: return "interactive";
    default: return std::to_string(step_id);
    }
}

} // namespace oomwhy
