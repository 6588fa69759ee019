// Slurm's headers, and all that differs between its releases.
#pragma once

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurmdb.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace oomwhy {

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0)
using SlurmList = list_t*;
#else
using SlurmList = List;
#endif

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
inline slurm_step_id_t job_handle(std::uint32_t job_id) {
    return {0, job_id, NO_VAL, NO_VAL};
}
inline std::uint32_t id_of(const slurm_job_info_t& job) {
    return job.step_id.job_id;
}
inline void free_configuration(slurm_conf_t* configuration) {
    slurm_free_conf(configuration);
}
// 26.05 can lower a running job's memory, and so has other ways to say that it cannot raise it.
inline bool means_only_that_job_runs(int error) {
    return error == ESLURM_JOB_NOT_PENDING || error == ESLURM_EXTERN_ONLY || error == ESLURM_INVALID_TASK_MEMORY;
}
#else
inline std::uint32_t job_handle(std::uint32_t job_id) {
    return job_id;
}
inline std::uint32_t id_of(const slurm_job_info_t& job) {
    return job.job_id;
}
inline void free_configuration(slurm_conf_t* configuration) {
    slurm_free_ctl_conf(configuration);
}
inline bool means_only_that_job_runs(int error) {
    return error == ESLURM_JOB_NOT_PENDING;
}
#endif

// A numeric id changes one record, where `job_id_str` would change a whole array.
inline job_desc_msg_t update_of(std::uint32_t job_id) {
    job_desc_msg_t update;
    slurm_init_job_desc_msg(&update);
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
    update.step_id.job_id = job_id;
#else
    update.job_id = job_id;
#endif
    return update;
}

template <typename Item> std::vector<const Item*> items_of(SlurmList list) {
    std::vector<const Item*> items;
    if (list == nullptr) return items;
    auto* iterator = slurm_list_iterator_create(list);
    while (const void* item = slurm_list_next(iterator)) items.push_back(static_cast<const Item*>(item));
    slurm_list_iterator_destroy(iterator);
    return items;
}

// A call, and not a pointer: `oomwhy doctor` loads the plugin without Slurm, and only calls can stay unresolved.
template <auto Free> struct Freeing {
    template <typename Reply> void operator()(Reply* reply) const { Free(reply); }
};
template <typename Reply, auto Free> using Owned = std::unique_ptr<Reply, Freeing<Free>>;

inline const char* text_of(const char* text) {
    return text != nullptr ? text : "";
}

} // namespace oomwhy
