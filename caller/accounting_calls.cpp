// The calls to slurmdbd.
#include "base/format.h"
#include "base/text.h"
#include "caller.h"
#include "model/comment.h"
#include "releases.h"

namespace oomwhy {

namespace {

// "1=2,2=100,4=1"
std::optional<Bytes> accounted_memory(const char* tres) {
    return parse_slurm_size(tres_value(text_of(tres), "2"));
}

TaskRun to_task_run(const slurmdb_job_rec_t& row) {
    const auto memory = accounted_memory(row.tres_alloc_str);
    const RunState state = run_state_of(row.state);
    TaskRun run = {row.jobid, state, memory.value_or(Bytes()) / std::max(row.alloc_nodes, 1U),
                   read_record(text_of(row.derived_es), row.jobid, state == RunState::completed)};
    for (const auto* step : items_of<slurmdb_step_rec_t>(row.steps)) {
        const auto part = accounted_memory(step->tres_alloc_str);
        if (part > Bytes() && *part / std::max(step->nnodes, 1U) < run.memory) run.has_smaller_step = true;
    }
    return run;
}

} // namespace

// The rows of one job, and not those of its array's other tasks. Or with an array's id and no job, those of all.
class Caller::JobRows {
public:
    JobRows(std::uint32_t job_id, const JobInfo& job) : job_id_(job_id) {
        selected_.array_task_id = job.array_job_and_task ? job.array_job_and_task->second : NO_VAL;
        selected_.het_job_offset = selected_.step_id.step_id = selected_.step_id.step_het_comp = NO_VAL;
        selected_.step_id.job_id = job.array_job_and_task ? job.array_job_and_task->first : job_id;
        condition_.cluster_list = clusters_.get();
        condition_.step_list = steps_.get();
        condition_.db_flags = SLURMDB_JOB_FLAG_NOTSET;
        condition_.flags =
            JOBCOND_FLAG_NO_DEFAULT_USAGE | JOBCOND_FLAG_DUP | JOBCOND_FLAG_NO_TRUNC | JOBCOND_FLAG_NO_WHOLE_HETJOB;
    }
    JobRows(const JobRows&) = delete;
    JobRows& operator=(const JobRows&) = delete;
    ~JobRows() {
        if (connection_ != nullptr) slurmdb_connection_close(&connection_);
    }

    // They stay valid until the next load.
    CallFailure load() {
        // A connection keeps the view that it first had.
        if (connection_ != nullptr) slurmdb_connection_close(&connection_);
        connection_ = slurmdb_connection_get(nullptr);
        rows_.reset(connection_ != nullptr ? slurmdb_jobs_get(connection_, &condition_) : nullptr);
        return rows_ ? std::nullopt : CallFailure(Failure{"slurmdbd", slurm_strerror(errno), ETIMEDOUT});
    }
    std::vector<const slurmdb_job_rec_t*> rows() const {
        auto all = items_of<slurmdb_job_rec_t>(rows_.get());
        std::stable_sort(all.begin(), all.end(), [](const auto* a, const auto* b) { return a->submit < b->submit; });
        return all;
    }
    bool is_own(const slurmdb_job_rec_t& row) const { return row.jobid == job_id_; }
    // A job's id and a time select all of its runs, but with a state they select the runs that ended so at that time.
    void keep_to(const slurmdb_job_rec_t& ended) {
        state_ = std::to_string(ended.state);
        states_ = list_of({state_.data()});
        condition_.state_list = states_.get();
        condition_.usage_start = condition_.usage_end = ended.end;
    }
    CallFailure set_comment(std::string text) {
        slurmdb_job_rec_t change{};
        change.array_task_id = change.derived_ec = change.resvid = NO_VAL;
        change.derived_es = text.data();
        const OwnedList changed(slurmdb_job_modify(connection_, &condition_, &change));
        if (changed && slurmdb_connection_commit(connection_, true) == SLURM_SUCCESS) return std::nullopt;
        return Failure{"slurmdbd", slurm_strerror(errno), ETIMEDOUT};
    }

private:
    std::uint32_t job_id_;
    slurm_selected_step_t selected_{};
    OwnedList clusters_ = list_of({slurm_conf.cluster_name});
    OwnedList steps_ = list_of({&selected_});
    std::string state_;
    OwnedList states_;
    slurmdb_job_cond_t condition_{};
    void* connection_ = nullptr;
    OwnedList rows_;
};

Caller::Caller(std::string node_name, std::uint32_t job_id) : node_name_(std::move(node_name)), job_id_(job_id) {}

Caller::~Caller() = default;

Reading<std::vector<AccountedRun>> Caller::load_runs(const JobInfo& job) {
    JobRows query(job_id_, job);
    if (auto failure = query.load()) return *failure;
    std::vector<AccountedRun> runs;
    for (const slurmdb_job_rec_t* row : query.rows()) {
        if (!query.is_own(*row) || (row->state & JOB_RESIZING) != 0) continue;
        const auto record = read_record(text_of(row->derived_es), job_id_, false);
        const auto steps = items_of<slurmdb_step_rec_t>(row->steps);
        runs.push_back(
            {accounted_memory(row->tres_alloc_str), record && record->retry,
             std::any_of(steps.begin(), steps.end(), [](const auto* step) { return step->state == JOB_OOM; })});
    }
    return runs;
}

Reading<std::vector<TaskRun>> Caller::load_ended_tasks(std::uint32_t array_job, std::uint32_t owner) {
    if (!stores_comments()) return Failure{"slurmdbd", "this site stores no comments"};
    JobRows query(array_job, JobInfo());
    if (auto failure = query.load()) return *failure;
    const auto rows = query.rows();
    // Ids come round again.
    constexpr std::time_t oldest = 90 * 86400L;
    std::vector<TaskRun> runs;
    for (const slurmdb_job_rec_t* row : rows) {
        const bool is_arrays =
            row->array_job_id == array_job && row->uid == owner && row->submit > rows.back()->submit - oldest;
        if (is_arrays && row->end != 0 && accounted_memory(row->tres_alloc_str) > Bytes())
            runs.push_back(to_task_run(*row));
    }
    return runs;
}

Reading<std::string> Caller::load_accounted_comment(const JobInfo& job, std::time_t during_run) {
    constexpr std::time_t clock_skew_seconds = 3;
    if (!stores_comments()) return Failure{"slurmdbd", "this site stores no comments"};
    accounted_run_ = std::make_unique<JobRows>(job_id_, job);
    JobRows& query = *accounted_run_;
    if (auto failure = query.load()) return *failure;
    const auto rows = query.rows();
    const auto run = std::find_if(rows.rbegin(), rows.rend(), [&](const slurmdb_job_rec_t* row) {
        return query.is_own(*row) && row->start != 0 && row->start <= during_run + clock_skew_seconds;
    });
    if (run == rows.rend() || (*run)->end == 0) return Failure{"slurmdbd", "the run has not ended there", ETIMEDOUT};
    query.keep_to(**run);
    if (auto failure = query.load()) return *failure;
    if (query.rows().size() != 1 || !query.is_own(*query.rows().front()))
        return Failure{"slurmdbd", "it has no single row for the run that has ended"};
    return std::string(text_of(query.rows().front()->derived_es));
}

CallFailure Caller::set_accounted_comment(const std::string& text) {
    return std::exchange(accounted_run_, nullptr)->set_comment(text);
}

} // namespace oomwhy
