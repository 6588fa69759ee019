#include "samples/samplers.h"

#include "node/proc.h"

namespace oomwhy {
namespace {

// The history begins once a runtime has reserved its address space, and `srun true` has ended.
constexpr Time first_sample{300};
// Samples are then a twentieth of the step's age apart, within these bounds.
constexpr int samples_in_age = 20;
constexpr Time shortest_sample_interval{1000};
constexpr Time longest_sample_interval{30'000};
constexpr Time stall_interval{5000};
// A shorter stall is a busy moment.
constexpr Time stall_window{30'000};
// A warning's next sample comes before a job that grows by 5% of its limit a second would reach the level.
constexpr Time time_for_one_percent{200};
constexpr Time longest_warning_interval{5000};
constexpr int samples_until_idle = 3;
constexpr Time idle_interval = Idleness::least_time / samples_until_idle;

} // namespace

Samplers::Samplers(const Step& step, const CgroupReader& cgroups, const TaskTable& tasks, const JobNotes& notes,
                   Time now)
    : step_(step), cgroups_(cgroups), tasks_(tasks), notes_(notes), history_(cgroups), stalls_(stall_window) {
    if (!cgroups.paths() || step.where.step == "extern") return;
    const Settings& settings = step.settings;
    const bool keeps_peak = settings.comment == CommentMode::always;
    if (settings.history || keeps_peak) history_timer_.set(now + first_sample);
    if (settings.warning.percent != 0) warning_timer_.set(now + first_sample);
    if (!timer().is_set()) return;
    own_need_.emplace(*cgroups.source(), step.is_batch() ? cgroups.paths()->job : cgroups.paths()->tasks);
    if (!step.is_batch() && (keeps_peak || warning_timer_.is_set()))
        job_need_.emplace(*cgroups.source(), cgroups.paths()->job);
}

void Samplers::limit_was_touched(Time now) {
    if (!has_found_stall_) stall_timer_.set_no_later(now + stall_interval);
}

SampleNews Samplers::take_due_samples(Time now, bool follows_kill) {
    SampleNews news;
    if (history_timer_.take_if_due(now)) sample_history(now);
    if (stall_timer_.take_if_due(now)) news.stall = sample_for_stall(now);
    if (warning_timer_.take_if_due(now)) news.near_limit = sample_for_warning(now);
    if (follows_kill && cgroups_.paths() && !tasks_.is_empty()) {
        if (idle_timer_.take_if_due(now)) sample_progress(now, news);
        // A job that has been told is only followed for the sake of its retry.
        if (!has_been_idle_ || step_.may_retry()) idle_timer_.set_no_later(now + idle_interval);
    }
    return news;
}

void Samplers::sample_history(Time now) {
    history_timer_.set(now + std::clamp(now / samples_in_age, shortest_sample_interval, longest_sample_interval));
    if (job_need_) job_need_->sample();
    const auto need = own_need_->sample();
    if (step_.settings.history) history_.sample(now, need, tasks_);
    const auto pids = step_.settings.comment == CommentMode::always ? history_.largest_pids() : std::vector<pid_t>();
    const Bytes size = pids.empty() ? Bytes() : history_.find(pids[0])->size().anonymous;
    if (size > largest_process_.size) largest_process_ = {size, read_process_name(pids[0])};
}

std::optional<std::pair<Stall, StepMemory>> Samplers::sample_for_stall(Time now) {
    // A few files tell a job that only streams files, and so touches its limit all the time.
    const CgroupSource& source = *cgroups_.source();
    const auto job = read_stat(source, cgroups_.paths()->job);
    if (job && job->needed() + job->unwritten.value_or(Bytes()) < cgroups_.least_limit() / 2) {
        stalls_ = StallDetector(stall_window);
        return std::nullopt;
    }
    StepMemory memory = cgroups_.read_all();
    auto stall = stalls_.add_sample(now, memory, read_stall_counters(source, cgroups_.paths()->tasks));
    has_found_stall_ = stall.has_value();
    if (stall) return std::pair(*std::move(stall), std::move(memory));
    if (stalls_.is_suspicious()) stall_timer_.set(now + stall_interval);
    return std::nullopt;
}

// The job's own level is told once, by the steps that were running when it was passed.
bool Samplers::may_warn_of_job(bool has_passed_level, Bytes job_need, Time now) {
    if (step_.is_batch() || (has_passed_level && has_been_below_warning_)) return true;
    if (notes_.has_warning(step_.settings.warning)) return false;
    has_been_below_warning_ = !has_passed_level;
    // A step that has only just started leaves it for a while to the one that holds the memory.
    if (has_passed_level && now <= longest_warning_interval && own_need_->sample() < job_need / 2) {
        warning_timer_.set_no_later(longest_warning_interval + shortest_sample_interval);
        return false;
    }
    return true;
}

std::optional<NearLimit> Samplers::sample_for_warning(Time now) {
    const Warning& warning = step_.settings.warning;
    const auto [step_limit, job_limit] = cgroups_.limits_in_force();
    // On its own node, the batch step speaks of the job's limit.
    const bool leaves_job = warning.is_inherited && cgroups_.batch_step_is_here();
    std::vector<NearLimit> levels;
    const auto add = [&levels](NeedSampler& sampler, Bytes limit, bool of_step) {
        if (const auto need = limit.is_unlimited() ? std::nullopt : sampler.sample())
            levels.push_back({*need, limit, of_step});
    };
    if (job_need_ && step_limit < job_limit) add(*own_need_, step_limit, true);
    if (!leaves_job) add(job_need_ ? *job_need_ : *own_need_, job_limit, false);
    for (const NearLimit& level : levels) {
        const bool has_passed = level.need >= level.limit.percent(warning.percent);
        if (!level.of_step && !may_warn_of_job(has_passed, level.need, now)) continue;
        if (has_passed) {
            warning_timer_.clear();
            return level;
        }
        const auto percent = static_cast<int>(Bytes(100).scaled(level.need, level.limit).count());
        warning_timer_.set_no_later(now + std::clamp(time_for_one_percent * (warning.percent - percent),
                                                     shortest_sample_interval, longest_warning_interval));
    }
    return std::nullopt;
}

void Samplers::sample_progress(Time now, SampleNews& news) {
    const std::vector<pid_t> running = tasks_.running_pids();
    const auto first = running.empty() ? std::nullopt : read_process_status(running.front());
    if (cgroups_.is_frozen() || (first && first->is_stopped)) return idleness_.restart();
    if (const auto used = read_cpu_time(*cgroups_.source(), cgroups_.paths()->job)) idleness_.add_sample(now, *used);
    news.has_gone_idle = idleness_.is_idle() && !std::exchange(has_been_idle_, true);
    news.goes_on_without_task = tasks_.has_killed_task() && ++samples_without_task_ == samples_until_idle;
}

bool Samplers::peak_awaits_statistics() const {
    return (own_need_ && own_need_->awaits_statistics()) || (job_need_ && job_need_->awaits_statistics());
}

StepUsage Samplers::usage(Bytes largest_process) {
    if (own_need_ && history_timer_.is_set()) return own_need_->usage(largest_process);
    const StepMemory memory = cgroups_.read_all();
    return {step_.is_batch() && cgroups_.paths() ? memory.job : memory.step, std::nullopt};
}

std::optional<Peak> Samplers::job_peak(Bytes largest_process) {
    return own_need_ ? (job_need_ ? job_need_ : own_need_)->usage(largest_process).peak : std::nullopt;
}

} // namespace oomwhy
