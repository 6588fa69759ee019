#include "kills/kill_reader.h"

#include "node/cgroup_reader.h"

#include <unistd.h>

#include <csignal>

namespace oomwhy {
namespace {

constexpr const char* kernel_log_path = "/dev/kmsg";
constexpr std::size_t most_kills = 1024; // Beyond these, kills are only counted.
constexpr std::size_t most_snapshots = 4;

bool any_rose(const OomCounts& rise) {
    const auto rose = [](const Reading<std::uint64_t>& count) { return count && *count > 0; };
    return rose(rise.nested) || rose(rise.step) || rose(rise.job) || rose(rise.parent);
}

// On Linux 7.2 they can be 2 s old, in the kernel's report and in the files alike.
bool has_only_old_statistics(const CgroupSource& source, const StepCgroups& cgroups, const KernelKill& kill) {
    if (!kill.snapshot || !kill.snapshot->stat || kill.snapshot->stat->accounts_for(kill.snapshot->usage)) return false;
    const auto usage = read_size(source, cgroups.tasks, memory_files(source.version()).usage);
    const auto stat = read_stat(source, cgroups.tasks);
    return usage && stat && !stat->accounts_for(*usage - kill.held.value_or(Bytes()));
}

} // namespace

Reading<Descriptor> open_kernel_log() {
    auto log = Descriptor::open(kernel_log_path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (log && ::lseek(log->number(), 0, SEEK_END) < 0) return Failure::of_errno(kernel_log_path, errno);
    return log;
}

KillReader::KillReader(Reading<Descriptor> kernel_log, const CgroupSource* source, Reading<StepCgroups> cgroups,
                       Time oom_lifetime)
    : kernel_log_(std::move(kernel_log)), parser_(page_size()), source_(source), cgroups_(std::move(cgroups)),
      oom_lifetime_(oom_lifetime) {
    if (!cgroups_) return;
    kills_.emplace(*source, cgroups_->tasks);
    ooms_.emplace(*source, *cgroups_);
    ooms_baseline_ = ooms_last_ = ooms_->totals();
    if (source->version() == CgroupVersion::v2) {
        step_events_.file = HeldFile(source->path_of(cgroups_->tasks, "memory.events"));
        job_events_.file = HeldFile(source->path_of(cgroups_->job, "memory.events"));
        step_events_.refresh();
        job_events_.refresh();
    }
}

KillSign KillReader::take_logged_kill(KernelKill kill) {
    ++kill_lines_;
    if (!knows_logged_pids_) kill.pid = 0;
    const std::string& cgroup = kill.group_cgroup.empty() ? kill.victim_cgroup : kill.group_cgroup;
    // The uid is no help: it may be another job of the same user.
    const bool is_task = (!cgroups_ || kill.victim_cgroup.empty()) && task_pids_.count(kill.pid) != 0;
    if (is_task || (cgroups_ && is_within(cgroup, cgroups_->tasks))) {
        job_had_oom_ = true;
        if (logged_.size() >= most_snapshots) kill.snapshot.reset();
        if (logged_.size() < most_kills) logged_.push_back(std::move(kill));
        return KillSign::here;
    }
    if (!cgroups_) return KillSign::none;
    if (kill.victim_cgroup.empty()) { // Rate-limited, so it may be anyone's: the step's own cgroup has to say.
        const KillSign events = read_cgroup_events();
        return was_notified_ ? KillSign::here : std::max(events, KillSign::nearby);
    }
    const bool shares_limit = is_within(cgroups_->tasks, kill.limit_cgroup);
    other_step_had_kill_ = other_step_had_kill_ || shares_limit;
    job_had_oom_ = job_had_oom_ || is_within(kill.victim_cgroup, cgroups_->job);
    return shares_limit ? KillSign::nearby : KillSign::none;
}

KillSign KillReader::read_kernel_log(std::size_t most_lines) {
    KillSign sign = KillSign::none;
    std::array<char, 8192> record;
    for (std::size_t count = 0; kernel_log_ && count < most_lines; ++count) {
        const ssize_t size = ::read(kernel_log_->number(), record.data(), record.size());
        const int error = errno;
        if (size > 0 || error == EPIPE) ++lines_read_;
        if (size > 0) {
            auto kill = parser_.add_record({record.data(), static_cast<std::size_t>(size)});
            if (kill) sign = std::max(sign, take_logged_kill(*std::move(kill)));
        } else if (size < 0 && error == EAGAIN) {
            break;
        } else if (size < 0 && error == EPIPE) { // Overrun.
            parser_.discard_report();
            sign = std::max(sign, KillSign::nearby);
        } else if (size == 0 || error != EINTR) {
            kernel_log_ = Failure::of_errno(kernel_log_path, size == 0 ? ENODATA : error);
        }
    }
    return sign;
}

void KillReader::skip_kernel_log() {
    if (kernel_log_) ::lseek(kernel_log_->number(), 0, SEEK_END);
    parser_.discard_report();
}

bool KillReader::kill_is_under_way() const {
    if (parser_.awaits_victim()) return true;
    if (logged_.empty()) return false;
    const KernelKill& last = logged_.back();
    if (cgroups_ && has_only_old_statistics(*source_, *cgroups_, last)) return true;
    // What the rest of the node holds is read after the kill.
    const bool is_outside_job = last.shortage != Shortage::cgroup || (cgroups_ && !last.limit_cgroup.empty() &&
                                                                      !is_within(last.limit_cgroup, cgroups_->job));
    return is_outside_job && last.pid != 0 && ::kill(last.pid, 0) == 0;
}

KillSign KillReader::Events::refresh() {
    HeldFile::Buffer buffer;
    const std::string_view text = file.read(buffer);
    if (text.empty()) file = {}; // A removed cgroup's file is always ready.
    const auto ooms_before = std::exchange(ooms, parse_cgroup_counter(text, "oom"));
    const auto kills_before = std::exchange(kills, parse_cgroup_counter(text, "oom_kill"));
    if (kills && kills != kills_before) return KillSign::here;
    return ooms && ooms != ooms_before ? KillSign::nearby : KillSign::none;
}

KillSign KillReader::read_cgroup_events() {
    if (!ooms_) return KillSign::none;
    if (ooms_->take_notifications()) {
        was_notified_ = job_had_oom_ = true;
        return kernel_log_ ? KillSign::nearby : KillSign::here;
    }
    const KillSign job = job_events_.refresh();
    const KillSign step = step_events_.refresh();
    job_had_oom_ = job_had_oom_ || job == KillSign::here || step == KillSign::here;
    other_step_had_kill_ = other_step_had_kill_ || (job == KillSign::here && step != KillSign::here);
    return std::max(step, std::min(job, KillSign::nearby));
}

std::optional<bool> KillReader::counter_has_risen(const std::optional<std::string>& task_cgroup) {
    if (!kills_) return std::nullopt;
    if (task_cgroup) return kills_->has_risen(*task_cgroup);
    const auto total = kills_->total();
    return total ? std::optional(*total > kills_taken_) : std::nullopt;
}

// The counter rises just before the kernel names the victim: read both until they tell of the same kills.
Reading<std::uint64_t> KillReader::take_rise(bool is_final) {
    constexpr int most_rounds = 20;
    Reading<std::uint64_t> total = cgroups_.failure();
    for (int round = 0; round < most_rounds; ++round) {
        const std::uint64_t lines_before = kill_lines_;
        if (auto now = kills_ ? kills_->total() : total; now || !total) total = std::move(now);
        if (total && *total == kills_taken_ && logged_.empty()) break; // Nothing in the log can be this step's.
        read_kernel_log();
        if (kill_lines_ == lines_before) break;
    }
    if (!total) return total;
    std::uint64_t rise = *total - std::min(*total, kills_taken_);
    if (!is_final && rise > logged_.size() && parser_.awaits_victim()) --rise; // Its name brings another look.
    kills_taken_ += rise;
    return rise;
}

void KillReader::add_ooms(KillEvidence& evidence, Time now) {
    if (now - ooms_last_changed_ > oom_lifetime_) ooms_baseline_ = ooms_last_;
    const OomCounts totals = ooms_->totals();
    evidence.ooms = rise_between(ooms_baseline_, totals);
    evidence.ooms_may_be_old =
        std::exchange(other_step_had_kill_, false) || any_rose(rise_between(ooms_baseline_, ooms_last_));
    if (any_rose(rise_between(ooms_last_, totals))) ooms_last_changed_ = now;
    ooms_last_ = totals;
}

std::vector<KillEvidence> KillReader::take_kills(Time now, bool is_final) {
    const auto rise = take_rise(is_final);
    was_notified_ = false;
    std::vector<KernelKill> all_logged = std::exchange(logged_, {});
    if (rise && all_logged.size() > *rise) all_logged.resize(*rise); // The log is believed only if the counter agrees.
    if (!rise) kills_taken_ += all_logged.size();                    // Not again, if the counter comes back.
    const std::uint64_t unnamed = rise ? *rise - all_logged.size() : 0;

    KillEvidence common;
    common.cgroups = cgroups_;
    const bool has_kills = !all_logged.empty() || unnamed > 0;
    if (ooms_ && (has_kills || !is_final)) add_ooms(common, now);
    if (!has_kills) return {};
    job_had_oom_ = true;
    if (cgroups_) {
        common.memory = read_step_memory(*source_, *cgroups_);
        common.kills_whole_step = source_->read(cgroups_->tasks, "memory.oom.group").optional() == "1\n";
    }

    std::vector<KillEvidence> kills;
    for (KernelKill& logged : all_logged) {
        if (logged.repeat) continue;
        kills.push_back(common);
        kills.back().kills = rise ? Reading<std::uint64_t>(1) : rise;
        kills.back().logged = std::move(logged);
    }
    if (unnamed > 0) {
        common.kills = unnamed;
        common.logged = kernel_log_ ? Failure{kernel_log_path, "it does not place this kill (rate-limited or overrun)"}
                                    : kernel_log_.failure();
        kills.push_back(std::move(common));
    }
    return kills;
}

} // namespace oomwhy
