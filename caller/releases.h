// Slurm's headers, and all that differs between its releases.
#pragma once

#include "calls/calls.h"

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurmdb.h>

#include <csignal>
#include <cstdlib>
#include <memory>

// libslurm exports these in every release, though its headers leave them out.
extern "C" {
extern slurm_conf_t slurm_conf;
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(24, 5, 0)
const char* slurm_job_state_reason_string(enum job_state_reason reason);
#else
char* slurm_job_reason_string(enum job_state_reason reason);
#endif
}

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
inline bool lowers_its_memory(const slurm_job_info_t& job) {
    return job.mem_update_delay != 0 && job.mem_update_delay != NO_VAL16;
}
#else
inline std::uint32_t job_handle(std::uint32_t job_id) {
    return job_id;
}
inline std::uint32_t id_of(const slurm_job_info_t& job) {
    return job.job_id;
}
inline bool lowers_its_memory(const slurm_job_info_t& /*job*/) {
    return false;
}
#endif

// From 26.05 the controller can lower a running job's memory, and so has other ways to say that it cannot raise it.
// It says ESLURM_NOT_SUPPORTED of a job whose nodes or sbatch are older.
inline bool means_only_that_job_runs(int error) {
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
    if (error == ESLURM_EXTERN_ONLY || error == ESLURM_INVALID_TASK_MEMORY) return true;
#endif
    return error == ESLURM_JOB_NOT_PENDING || error == ESLURM_NOT_SUPPORTED;
}

inline bool has_step_manager([[maybe_unused]] const slurm_job_info_t& job) {
#ifdef STEPMGR_ENABLED
    return (job.bitflags & STEPMGR_ENABLED) != 0;
#else
    return false;
#endif
}

inline const char* reason_of(const slurm_job_info_t& job) {
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(24, 5, 0)
    return slurm_job_state_reason_string(static_cast<job_state_reason>(job.state_reason));
#else
    return slurm_job_reason_string(static_cast<job_state_reason>(job.state_reason));
#endif
}

inline double limit_factor_of([[maybe_unused]] const slurmdb_qos_rec_t& qos) {
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(21, 8, 0)
    return qos.limit_factor;
#else
    return 0;
#endif
}

inline int cancel_job(const char* id) {
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(21, 8, 0)
    return slurm_kill_job2(id, SIGKILL, 0, nullptr);
#else
    return slurm_kill_job2(id, SIGKILL, 0);
#endif
}

inline bool stores_comments() {
#ifdef CONF_FLAG_SJC
    return (slurm_conf.conf_flags & CONF_FLAG_SJC) != 0;
#else
    return (slurm_conf.conf_flags & CTL_CONF_SJC) != 0;
#endif
}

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

// Before 23.11, slurmctld refuses memory for each GPU in an update that does not name the GPUs too.
inline void repeat_gpus(job_desc_msg_t& update, const JobInfo& job) {
    if (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0)) return;
    const auto field = [](const std::string& text) { return text.empty() ? nullptr : const_cast<char*>(text.c_str()); };
    update.tres_per_job = field(job.tres_per_job);
    update.tres_per_node = field(job.tres_per_node);
    update.tres_per_socket = field(job.tres_per_socket);
    update.tres_per_task = field(job.tres_per_task);
}

template <typename Item> std::vector<const Item*> items_of(SlurmList list) {
    std::vector<const Item*> items;
    if (list == nullptr) return items;
    auto* iterator = slurm_list_iterator_create(list);
    while (const void* item = slurm_list_next(iterator)) items.push_back(static_cast<const Item*>(item));
    slurm_list_iterator_destroy(iterator);
    return items;
}

template <auto Free> struct Freeing {
    template <typename Reply> void operator()(Reply* reply) const { Free(reply); }
};
template <typename Reply, auto Free> using Owned = std::unique_ptr<Reply, Freeing<Free>>;

using OwnedList = Owned<std::remove_pointer_t<SlurmList>, slurm_list_destroy>;

// The list does not own its items.
inline OwnedList list_of(std::initializer_list<void*> items) {
    SlurmList list = slurm_list_create(nullptr);
    for (void* item : items) slurm_list_append(list, item);
    return OwnedList(list);
}

inline RunState run_state_of(std::uint32_t job_state) {
    // In the order of Slurm's `job_states`.
    constexpr std::array states = {RunState::pending,   RunState::running,   RunState::running,
                                   RunState::completed, RunState::cancelled, RunState::failed,
                                   RunState::timeout,   RunState::node_fail, RunState::preempted,
                                   RunState::boot_fail, RunState::deadline,  RunState::out_of_memory};
    static_assert(states[JOB_SUSPENDED] == RunState::running && states[JOB_TIMEOUT] == RunState::timeout);
    const std::uint32_t state = job_state & JOB_STATE_BASE;
    return state < states.size() ? states[state] : RunState::unknown;
}

inline const char* text_of(const char* text) {
    return text != nullptr ? text : "";
}

inline std::vector<std::string> expanded(const char* nodes) {
    std::vector<std::string> names;
    auto* list = slurm_hostlist_create(text_of(nodes));
    while (char* name = list != nullptr ? slurm_hostlist_shift(list) : nullptr)
        names.emplace_back(Owned<char, std::free>(name).get());
    if (list != nullptr) slurm_hostlist_destroy(list);
    return names;
}

// Some releases return the error, and others -1 with the error in errno.
inline CallFailure failure_of(int status) {
    if (status == SLURM_SUCCESS) return std::nullopt;
    const int error = status == SLURM_ERROR && errno != 0 ? errno : status;
    const bool is_unanswered =
        error == SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT || error == SLURM_PROTOCOL_SOCKET_ZERO_BYTES_SENT ||
        error == SLURMCTLD_COMMUNICATIONS_RECEIVE_ERROR || error == SLURMCTLD_COMMUNICATIONS_CONNECTION_ERROR;
    return Failure{"slurmctld", slurm_strerror(error),
                   is_unanswered                                                    ? ETIMEDOUT
                   : error == ESLURM_JOB_FINISHED || error == ESLURM_INVALID_JOB_ID ? ESRCH
                   : means_only_that_job_runs(error)                                ? EBUSY
                                                                                    : error};
}

} // namespace oomwhy
