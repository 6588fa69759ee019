#include "profiling/profiler.h"

#include "base/text.h"
#include "marks/channel.h"
#include "policy/thinning.h"
#include "profiling/profile_request.h"

namespace oomwhy {
namespace {

// Slurm 26.05 can lower it.
constexpr Time limit_interval{30'000};
// The longest from a kill to the watcher's word of it.
constexpr Time longest_kill_delay{3000};

class Profiler {
public:
    explicit Profiler(const ProfilerStart& start);

    Time next_sample() const { return sampled_at_ + pace_.sample_interval(sampled_at_); }
    void sample();
    void add_kill(KillNews news);
    void end_step();
    std::optional<Failure> write(bool in_any_case);

    // On the wall clock, as it was set when this began.
    Time now() const { return clock_now() + wall_offset_; }

private:
    void add_history();
    void sample_job();
    void read_marks();
    // Its samples, which go without the line of its start once that has been written.
    ProfileStep& gathered_step();

    const ProfilerStart& start_;
    const CgroupSource& source_ = *start_.cgroups.source();
    const Time wall_offset_ = wall_clock_now() - clock_now();
    ProfileStep step_ = {start_.step.where.step, start_.step.clock_at_start + wall_offset_};
    ProfilePace pace_{step_.start, start_.file.header.node_count};
    MarkChannel marks_{Descriptor(start_.marks)};
    std::optional<UseSampler> job_use_; // While this is the one step that samples the job.
    std::optional<NeedSampler> own_need_;

    NodeProfile gathered_;
    Time sampled_at_{};
    Timer limit_timer_{Time()};
    Bytes job_limit_ = Bytes::unlimited();
    std::uint64_t last_ticket_ = 0;
    std::vector<ProfileMark> last_marks_;   // Two at most.
    std::vector<ProgramUse> last_programs_; // Never emptied, so that a victim is still among them.
};

Profiler::Profiler(const ProfilerStart& start) : start_(start) {
    const auto [step_limit, job_limit] = start.cgroups.limits_in_force();
    if (step_limit < job_limit) step_.limit = step_limit;
    if (!start.step.is_batch()) own_need_.emplace(source_, start.cgroups.paths()->tasks);
    gathered_.steps.push_back(step_);
    add_history();
}

// The batch step's history is the job's. Another step's is its own, which stands for the job's on a further node.
void Profiler::add_history() {
    const bool is_jobs =
        start_.step.is_batch() || (!start_.cgroups.batch_step_is_here() && try_to_become_sampler(start_.request));
    for (const auto& [age, size] : start_.history.samples()) {
        if (is_jobs) gathered_.samples.push_back({step_.start + age, size});
        if (own_need_ && step_.limit) gathered_step().samples.push_back({step_.start + age, size});
    }
}

ProfileStep& Profiler::gathered_step() {
    return gathered_.steps.empty() ? gathered_.steps.emplace_back(ProfileStep{step_.name}) : gathered_.steps[0];
}

void Profiler::sample() {
    sampled_at_ = now();
    if (!job_use_ && try_to_become_sampler(start_.request))
        job_use_.emplace(source_, start_.cgroups.paths()->job, start_.peak);
    if (job_use_) sample_job();
    const auto own = own_need_ ? own_need_->sample() : std::nullopt;
    if (own && step_.limit) gathered_step().samples.push_back({sampled_at_, *own});
    read_marks();
}

void Profiler::sample_job() {
    if (limit_timer_.is_due(sampled_at_)) {
        limit_timer_.set(sampled_at_ + limit_interval);
        const Bytes limit = start_.cgroups.limits_in_force().second;
        if (!limit.is_unlimited() && std::exchange(job_limit_, limit) != limit)
            gathered_.limits.push_back({sampled_at_, limit});
    }
    for (ProfileSample& sample : job_use_->sample(sampled_at_)) {
        if (!sample.programs.empty()) last_programs_ = sample.programs;
        gathered_.samples.push_back(std::move(sample));
    }
}

void Profiler::read_marks() {
    for (auto& [nanoseconds, text] : marks_.read_after(0, last_ticket_)) {
        const Time made = std::clamp(Time(nanoseconds / 1'000'000) + wall_offset_, step_.start, now());
        if (!last_marks_.empty() && last_marks_.back().text == text) continue;
        if (last_marks_.size() == 2) last_marks_.erase(last_marks_.begin());
        gathered_.marks.push_back(last_marks_.emplace_back(ProfileMark{made, std::move(text), step_.name}));
    }
}

void Profiler::add_kill(KillNews news) {
    ProfileKill& kill = news.kill;
    kill.time += wall_offset_;
    // The script may have gone on to its next mark before the watcher had looked.
    read_marks();
    if (!last_marks_.empty() && last_marks_.back().time > kill.time - longest_kill_delay &&
        news.mark == last_marks_[0].text && news.mark != last_marks_.back().text)
        kill.time = std::min(kill.time, last_marks_.back().time - Time(1));
    const auto is_victims = [&](const ProgramUse& one) {
        return one.name == kill.victim || starts_with(one.name, kill.victim + ' ');
    };
    const auto program = std::find_if(last_programs_.begin(), last_programs_.end(), is_victims);
    const bool is_known = std::count_if(last_programs_.begin(), last_programs_.end(), is_victims) == 1;
    if (is_known) kill.victim = program->name;
    if (news.job_used) {
        ProfileSample sample = {kill.time, *news.job_used, news.shared};
        if (news.victim_held > *news.job_used / 2) {
            sample.programs = {{kill.victim, step_.name, 1, *news.victim_held}};
        } else if (is_known) {
            sample.programs = last_programs_;
        }
        auto& samples = gathered_.samples;
        samples.insert(
            std::find_if(samples.begin(), samples.end(), [&](const auto& one) { return one.time > kill.time; }),
            sample);
    }
    gathered_.kills.push_back(std::move(kill));
}

void Profiler::end_step() {
    step_.samples = std::move(gathered_step().samples);
    step_.end = now();
    if (const auto peak = own_need_ ? own_need_->usage({}).peak : std::nullopt) step_.peak = peak->size;
    gathered_.steps = {step_};
}

std::optional<Failure> Profiler::write(bool in_any_case) {
    if (!in_any_case && !pace_.should_write(gathered_, sampled_at_)) return std::nullopt;
    const std::string lines = pace_.take_lines(gathered_, sampled_at_);
    if (lines.empty()) return std::nullopt;
    const WritersTurn turn(start_.request);
    return start_.file.append(lines);
}

} // namespace

void run_profiler(const ProfilerStart& start, Channel watcher) {
    Profiler profiler(start);
    bool has_failed = false;
    for (bool has_ended = false;;) {
        profiler.sample();
        if (has_ended) profiler.end_step();
        const auto failure = profiler.write(has_ended);
        if (failure && !std::exchange(has_failed, true)) watcher.send(*failure);
        if (has_ended) return;
        // A kill that waits here is taken before the next sample, which would no longer show its victim.
        auto message = watcher.receive<ProfilerMessage>(std::max(profiler.next_sample() - profiler.now(), Time()));
        for (; message && *message; message = watcher.receive<ProfilerMessage>({})) profiler.add_kill(**message);
        has_ended = message.has_value();
        if (!has_ended && !watcher.is_open()) return; // The watcher has died, which says nothing of the step's end.
    }
}

} // namespace oomwhy
