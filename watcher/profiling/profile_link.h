#pragma once

#include "children/child.h"
#include "decisions/effects.h"
#include "node/cgroup_reader.h"
#include "policy/history.h"
#include "profiling/profile_request.h"

namespace oomwhy {

// The watcher's end of a profile. It starts the child that keeps one, when the job or `oomwhy watch` asks, and ends it
// with the step. Nothing here waits.
class ProfileLink {
public:
    ProfileLink(const Step& step, const CgroupReader& cgroups, Effects& effects, const std::string& node_directory,
                int marks, bool is_in_pid_namespace);
    ProfileLink(const ProfileLink&) = delete;
    ProfileLink& operator=(const ProfileLink&) = delete;
    ~ProfileLink();

    void task_is_ready(const FirstTaskReady& ready, const History& history);
    // Ready when `oomwhy watch` may have asked.
    int waking_descriptor() const { return waking_.number(); }
    void take_waking(const History& history);
    bool is_kept() const { return child_descriptor() >= 0; }
    // Ready when the child has failed or ended.
    int child_descriptor() const { return child_.descriptor(); }
    void take_child_news();
    // `program` names the victim.
    void add_kill(const Kill& kill, const std::string& program) const;

    // The step waits a moment for the child's last lines. `timer` is set for that long.
    void end_step(Time now);
    const Timer& timer() const { return deadline_; }
    void end_overdue_child(Time now);

private:
    void start_if_requested(const History& history);
    void start(ProfileRequest::Content wanted, const History& history);
    void pass_on_request(const std::string& directory) const;
    void tell_of(const Failure& failure) const;

    const Step& step_;
    const CgroupReader& cgroups_;
    Effects& effects_;
    ProfileRequest request_;
    int marks_;
    bool is_in_pid_namespace_;
    FirstTaskReady task_;
    Descriptor waking_;   // Until the child has been started.
    Child child_{Time()}; // With no deadline: it ends with the step, or with the watcher.
    bool has_started_ = false;
    Timer deadline_;
};

} // namespace oomwhy
