#include "evidence/kill_observer.h"

#include <unistd.h>

#include <thread>

namespace oomwhy {
namespace {

using namespace std::chrono_literals;

constexpr const char* kernel_log_path = "/dev/kmsg";
constexpr std::size_t most_records = 1024; // Beyond these, kills are only counted.
constexpr std::size_t most_snapshots = 4;
// An OOM event is counted before its kill, so it stays in the evidence for this long after it was first seen.
constexpr auto oom_lifetime = 5s;

bool any_rose(const OomCounts& rise) {
    const auto rose = [](const Reading<std::uint64_t>& count) { return count && *count > 0; };
    return rose(rise.nested) || rose(rise.step) || rose(rise.job) || rose(rise.parent);
}

} // namespace

Reading<Descriptor> open_kernel_log() {
    auto log = Descriptor::open(kernel_log_path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (log && ::lseek(log->number(), 0, SEEK_END) < 0) return Failure::of_errno(kernel_log_path, errno);
    return log;
}

KillObserver::KillObserver(Reading<Descriptor> kernel_log, const CgroupSource* source, Reading<StepCgroups> cgroups)
    : kernel_log_(std::move(kernel_log)), parser_(Bytes(static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE)))),
      source_(source), cgroups_(std::move(cgroups)) {
    if (!cgroups_) return;
    kills_.emplace(*source, cgroups_->tasks);
    ooms_.emplace(*source, *cgroups_);
    ooms_baseline_ = ooms_last_ = ooms_->totals();
    if (source->version() == CgroupVersion::v2) {
        step_events_.file = HeldFile(source->path_of(cgroups_->tasks, "memory.events"));
        job_events_.file = HeldFile(source->path_of(cgroups_->job, "memory.events"));
        read_alarms();
    }
}

KillObserver::Sign KillObserver::sign_of(const KernelKill& kill) const {
    const std::string& cgroup = kill.group_cgroup.empty() ? kill.victim_cgroup : kill.group_cgroup;
    if (cgroups_ && is_within(cgroup, cgroups_->tasks)) return Sign::here;
    // The uid is no help: it may be another job of the same user.
    if ((!cgroups_ || kill.victim_cgroup.empty()) && task_pids_.count(kill.pid) != 0) return Sign::here;
    return cgroups_ && is_within(cgroups_->tasks, kill.limit_cgroup) ? Sign::nearby : Sign::none;
}

KillObserver::Sign KillObserver::read_kernel_log() {
    Sign sign = Sign::none;
    std::array<char, 8192> record;
    while (kernel_log_) {
        const ssize_t size = ::read(kernel_log_->number(), record.data(), record.size());
        const int error = errno;
        if (size > 0) {
            auto kill = parser_.add_record({record.data(), static_cast<std::size_t>(size)});
            if (!kill) continue;
            ++kill_lines_;
            const Sign found = sign_of(*kill);
            other_step_had_kill_ = other_step_had_kill_ || found == Sign::nearby;
            sign = std::max(sign, kill->victim_cgroup.empty() ? Sign::here : found); // Unplaced: the counter decides.
            if (records_.size() >= most_snapshots) kill->snapshot.reset();
            if (found == Sign::here && records_.size() < most_records) records_.push_back(std::move(*kill));
        } else if (size < 0 && error == EAGAIN) {
            break;
        } else if (size < 0 && error == EPIPE) { // Overrun.
            parser_.discard_report();
            sign = Sign::here;
        } else if (size == 0 || error != EINTR) {
            kernel_log_ = Failure::of_errno(kernel_log_path, size == 0 ? ENODATA : error);
        }
    }
    return sign;
}

std::optional<pid_t> KillObserver::victim_of_node() const {
    if (records_.empty() || records_.back().shortage == Shortage::cgroup) return std::nullopt;
    return records_.back().pid;
}

KillObserver::Sign KillObserver::Events::refresh() {
    HeldFile::Buffer buffer;
    const std::string_view text = file.read(buffer);
    if (text.empty()) file = {}; // A removed cgroup's file is always ready.
    const auto ooms_before = std::exchange(ooms, parse_cgroup_counter(text, "oom"));
    const auto kills_before = std::exchange(kills, parse_cgroup_counter(text, "oom_kill"));
    if (kills && kills != kills_before) return Sign::here;
    return ooms && ooms != ooms_before ? Sign::nearby : Sign::none;
}

KillObserver::Sign KillObserver::read_alarms() {
    if (!ooms_) return Sign::none;
    if (ooms_->take_notifications()) return kernel_log_ ? Sign::nearby : Sign::here;
    const Sign job = job_events_.refresh();
    const Sign step = step_events_.refresh();
    other_step_had_kill_ = other_step_had_kill_ || (job == Sign::here && step != Sign::here);
    return std::max(step, std::min(job, Sign::nearby));
}

// The counter rises just before the kernel names the victim: read both until they tell of the same kills.
Reading<std::uint64_t> KillObserver::settled_rise() {
    if (!kills_) return cgroups_.failure();
    Reading<std::uint64_t> total;
    for (int attempt = 0; attempt < 20; ++attempt) {
        const std::uint64_t lines_before = kill_lines_;
        if (auto now = kills_->total(); now || !total) total = std::move(now);
        read_kernel_log();
        const bool name_is_coming = total && *total > kills_taken_ + records_.size() && parser_.awaits_victim();
        if (kill_lines_ == lines_before && !name_is_coming) break;
        if (name_is_coming) std::this_thread::sleep_for(10ms);
    }
    if (!total) return total;
    const std::uint64_t rise = *total - std::min(*total, kills_taken_);
    kills_taken_ += rise;
    return rise;
}

void KillObserver::add_ooms(KillEvidence& evidence, Clock::time_point now) {
    if (now - ooms_last_changed_ > oom_lifetime) ooms_baseline_ = ooms_last_;
    const OomCounts totals = ooms_->totals();
    evidence.ooms = rise_between(ooms_baseline_, totals);
    evidence.ooms_may_be_old =
        std::exchange(other_step_had_kill_, false) || any_rose(rise_between(ooms_baseline_, ooms_last_));
    if (any_rose(rise_between(ooms_last_, totals))) ooms_last_changed_ = now;
    ooms_last_ = totals;
}

std::vector<KillEvidence> KillObserver::take_kills(Clock::time_point now, bool is_final) {
    read_kernel_log();
    const auto rise = settled_rise();
    counter_failure_ = rise ? std::nullopt : std::optional(rise.failure());
    std::vector<KernelKill> records = std::exchange(records_, {});
    if (rise && records.size() > *rise) records.resize(*rise); // A record is believed only if the counter agrees.
    if (!rise) kills_taken_ += records.size();                 // Not again, if the counter comes back.
    const std::uint64_t unnamed = rise ? *rise - records.size() : 0;

    KillEvidence common;
    common.cgroups = cgroups_;
    const bool has_kills = !records.empty() || unnamed > 0;
    if (ooms_ && (has_kills || !is_final)) add_ooms(common, now);
    if (!has_kills) return {};
    if (cgroups_) {
        common.memory = read_step_memory(*source_, *cgroups_);
        common.kills_whole_step = source_->read(cgroups_->tasks, "memory.oom.group").optional() == "1\n";
    }

    std::vector<KillEvidence> kills;
    for (KernelKill& record : records) {
        if (record.repeat) continue;
        kills.push_back(common);
        kills.back().kills = rise ? Reading<std::uint64_t>(1) : rise;
        kills.back().record = std::move(record);
    }
    if (unnamed > 0) {
        common.kills = unnamed;
        common.record = kernel_log_ ? Failure{kernel_log_path, "it does not place this kill (rate-limited or overrun)"}
                                    : kernel_log_.failure();
        kills.push_back(std::move(common));
    }
    return kills;
}

} // namespace oomwhy
