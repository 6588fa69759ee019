#include "profiling/profile_link.h"

#include "base/escape.h"
#include "base/format.h"
#include "model/tags.h"
#include "profiling/profiler.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

namespace oomwhy {
namespace {

constexpr Time longest_last_write{2000};

} // namespace

ProfileLink::ProfileLink(const Step& step, const CgroupReader& cgroups, Effects& effects,
                         const std::string& node_directory, int marks, bool is_in_pid_namespace)
    : step_(step), cgroups_(cgroups), effects_(effects), request_(node_directory, step.where), marks_(marks),
      is_in_pid_namespace_(is_in_pid_namespace) {}

ProfileLink::~ProfileLink() {
    child_.kill();
    if (has_started_ && step_.is_batch()) request_.remove();
}

void ProfileLink::task_is_ready(const FirstTaskReady& ready, const History& history) {
    if (const std::string asked = variable_of(step_, watch_variable); !asked.empty()) return pass_on_request(asked);
    task_ = ready;
    if (ready.profile_directory.empty()) {
        waking_ = listen_for_waking();
        return start_if_requested(history);
    }
    start({ready.profile_directory + '/' + profile_directory_name(step_.where.job)}, history);
}

// This step lasts only a moment. Its command learns where the profile is.
void ProfileLink::pass_on_request(const std::string& directory) const {
    ProfileRequest::Content wanted = {directory + '/' + profile_directory_name(step_.where.job), true};
    // In the job's own namespace, the ids in /proc are not those that a signal would go to.
    if (directory[0] != '/' || !cgroups_.paths() || is_in_pid_namespace_ || !request_.open(wanted)) return;
    wake_watchers();
    effects_.write_to_user(profile_tag(wanted.directory), false);
}

void ProfileLink::start_if_requested(const History& history) {
    if (const auto wanted = request_.read(); wanted && wanted->is_for_all_steps) start(*wanted, history);
}

void ProfileLink::start(ProfileRequest::Content wanted, const History& history) {
    waking_ = {};
    has_started_ = true;
    const std::string directory = wanted.directory; // A step's own choice goes before one that another step made.
    const auto request = cgroups_.paths() ? request_.open(wanted) : cgroups_.paths().failure();
    if (!request) return tell_of(request.failure());
    const ProfileHeader header = {step_.where.job, task_.run, step_.job_node_count,
                                  variable_of(step_, "SLURM_JOB_NAME"), step_.where.node};
    const ProfilerStart start = {step_,
                                 cgroups_,
                                 history,
                                 {directory, header, task_.umask},
                                 request->number(),
                                 marks_,
                                 PeakFile::open(*cgroups_.source(), cgroups_.paths()->job)};
    const pid_t watcher = ::getpid();
    child_.start_as_user(step_, "oomwhy-profile", {start.request, marks_, start.peak.file.number()},
                         [&](const Channel& to_watcher) {
                             // Also if its user has stopped it, or a disk holds it.
                             if (::prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && ::getppid() == watcher)
                                 run_profiler(start, Channel(Descriptor(::dup(to_watcher.descriptor()))));
                         });
}

void ProfileLink::take_waking(const History& history) {
    signalfd_siginfo signal{};
    if (::read(waking_.number(), &signal, sizeof signal) > 0) start_if_requested(history);
}

void ProfileLink::take_child_news() {
    const auto failure = child_.receive<Failure>();
    if (!child_.is_running()) deadline_.clear();
    if (failure) tell_of(*failure);
}

void ProfileLink::tell_of(const Failure& failure) const {
    // Once for a job, and only to one that asked. The path is the user's, and goes to no log.
    const bool speaks =
        !step_.settings.profile.empty() && !step_.settings.profile_is_inherited && step_.node_index == 0;
    if (speaks) {
        effects_.write_to_user(format("oomwhy: the profile cannot be written, and the job goes on: {}: {}",
                                      printable(failure.source, 300), failure.reason),
                               false);
    }
}

void ProfileLink::add_kill(const Kill& kill, const std::string& program) const {
    if (!child_.is_running()) return;
    KillNews news = {{clock_now(), kill.verdict.cause, program, step_.where.step}, kill.mark, {}, {}, {}};
    if (kill.victim) news.victim_held = kill.victim->held;
    if (const auto& use = kill.limit.in_use; use && !use->after_kill && kill.verdict.cause == Cause::job_limit) {
        news.job_used = std::min(use->stat.needed(), use->usage.value_or(Bytes::unlimited()));
        news.shared = use->stat.shared;
    }
    child_.send(ProfilerMessage(std::move(news)));
}

void ProfileLink::end_step(Time now) {
    if (child_.is_running() && child_.send(ProfilerMessage())) deadline_.set(now + longest_last_write);
}

void ProfileLink::end_overdue_child(Time now) {
    if (deadline_.take_if_due(now)) child_.kill();
}

} // namespace oomwhy
