#include "kills/counters.h"

#include <sys/eventfd.h>
#include <unistd.h>

namespace oomwhy {
namespace {

using Count = Reading<std::uint64_t>;

Count sum_of_ooms(const CgroupSource& source, const std::vector<std::string>& cgroups) {
    std::uint64_t sum = 0;
    for (const std::string& cgroup : cgroups) {
        if (cgroup == "/") continue; // The root has no limit.
        Count count = read_counter(source, cgroup, "memory.events.local", "oom");
        if (!count) return count;
        sum += *count;
    }
    return sum;
}

Reading<Descriptor> subscribe(const CgroupSource& source, const std::string& cgroup) {
    const std::string control_path = source.path_of(cgroup, "cgroup.event_control");
    const auto watched = Descriptor::open(source.path_of(cgroup, "memory.oom_control"));
    if (!watched) return watched.failure();
    const auto control = Descriptor::open(control_path, O_WRONLY);
    if (!control) return control.failure();
    Descriptor notifier(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    const std::string request = std::to_string(notifier.number()) + " " + std::to_string(watched->number());
    if (!notifier || ::write(control->number(), request.data(), request.size()) < 0) {
        const int error = errno;
        return Failure::of_errno(control_path, error);
    }
    return notifier;
}

} // namespace

KillCounter::KillCounter(const CgroupSource& source, std::string top) : source_(source), top_(std::move(top)) {
    no_baseline_ = update();
    total_ = 0;
}

Count KillCounter::read(const std::string& cgroup) const {
    return read_counter(source_, cgroup, memory_files(source_.version()).kills, "oom_kill");
}

std::optional<Failure> KillCounter::update() {
    std::optional<Failure> failure;
    for (const auto& [cgroup, count] : read_kill_counts(source_, top_)) {
        if (!count) {
            failure = count.failure();
        } else if (*count != 0 || seen_.count(cgroup) != 0) {
            std::uint64_t& seen = seen_[cgroup];
            total_ += *count >= seen ? *count - seen : *count; // Lower: removed and made again.
            seen = *count;
        }
    }
    return failure;
}

Count KillCounter::total() {
    if (no_baseline_) return *no_baseline_;
    const std::uint64_t before = total_;
    const auto failure = update();
    if (failure && total_ == before) return *failure; // A rise anywhere proves a kill; no rise proves nothing.
    return total_;
}

bool KillCounter::has_risen(const std::string& cgroup) const {
    const auto risen = [this](const std::string& path) {
        const Count count = read(path);
        const auto seen = seen_.find(path);
        return count && *count != (seen == seen_.end() ? 0 : seen->second);
    };
    return risen(top_) || (!counts_descendants(source_) && cgroup != top_ && is_within(cgroup, top_) && risen(cgroup));
}

OomCounter::OomCounter(const CgroupSource& source, StepCgroups cgroups)
    : source_(source), cgroups_(std::move(cgroups)) {
    if (source.version() != CgroupVersion::v1) return;
    subscriptions_[0].notifier = subscribe(source, cgroups_.tasks);
    subscriptions_[1].notifier = subscribe(source, cgroups_.job);
    subscriptions_[2].notifier = subscribe(source, ancestors_of(cgroups_.job).front());
}

int OomCounter::notification_descriptor() const {
    return subscriptions_[0].notifier ? subscriptions_[0].notifier->number() : -1;
}

bool OomCounter::take_notifications() {
    bool any = false;
    // One event reaches several cgroups in turn: go round until they agree.
    for (bool more = true; more; any = any || more) {
        more = false;
        for (Subscription& subscription : subscriptions_) {
            eventfd_t count = 0;
            if (!subscription.notifier || ::eventfd_read(subscription.notifier->number(), &count) != 0) continue;
            subscription.count += count;
            more = true;
        }
    }
    return any;
}

OomCounts OomCounter::totals() {
    return source_.version() == CgroupVersion::v1 ? v1_totals() : v2_totals();
}

// A notification goes to the limit's owner and to every cgroup below it.
OomCounts OomCounter::v1_totals() {
    take_notifications();
    const auto heard = [this](std::size_t level) {
        const Subscription& subscription = subscriptions_[level];
        return subscription.notifier ? Count(subscription.count) : subscription.notifier.failure();
    };
    Count nested = std::uint64_t{0};
    for (const std::string& cgroup : source_.subtree(cgroups_.tasks)) {
        if (cgroup == cgroups_.tasks) continue;
        const auto limit = read_limit(source_, cgroup);
        if (!limit) nested = limit.failure();
        if (limit && !limit->is_unlimited()) nested = Failure{"a cgroup inside the step", "cgroup v1 keeps no count"};
    }
    return {nested, excess(heard(0), heard(1)), excess(heard(1), heard(2)), heard(2)};
}

OomCounts OomCounter::v2_totals() const {
    // The wider count is read first, so that an event in between cannot pass for a nested one.
    const Count with_nested = counts_descendants(source_)
                                  ? read_counter(source_, cgroups_.tasks, "memory.events", "oom")
                                  : sum_of_ooms(source_, source_.subtree(cgroups_.tasks));
    const Count step = sum_of_ooms(source_, {cgroups_.tasks});
    return {excess(with_nested, step), step, sum_of_ooms(source_, {cgroups_.job}),
            sum_of_ooms(source_, ancestors_of(cgroups_.job))};
}

OomCounts rise_between(const OomCounts& before, const OomCounts& after) {
    return {excess(after.nested, before.nested), excess(after.step, before.step), excess(after.job, before.job),
            excess(after.parent, before.parent)};
}

} // namespace oomwhy
