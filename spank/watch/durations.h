// Every duration of the plugin, with its reason. pacing.cpp has the rules that use them.
#pragma once

#include <chrono>

namespace oomwhy {

using Time = std::chrono::milliseconds; // As a point, since the step began.

namespace durations {

// ---- What a step waits for

// Each task waits for the counters' baseline, and a requeued job's script for the old record to go.
constexpr Time longest_start{2000};
// A hook that blocks can drain the node, and the promise is 5 s.
constexpr Time longest_end{4500};
// The watcher stops this long before that, so that the hook sees it stop.
constexpr Time end_margin{100};
// No call to the controller begins later than this after the last task, or slurmstepd could exit in the middle of it.
constexpr Time last_call{3500};
// A stderr that takes nothing for this long at the step's end is left alone: a write would block for 5 s.
constexpr Time longest_blocked_output{1000};

// ---- Looking at a kill

// slurmstepd is charged to the job. A page that it touches while the victim dies makes the kernel kill again, so it
// waits for room. Files in a tmpfs never give any, hence the bound.
constexpr Time longest_room_wait{1000};
// A victim of 100 MiB has gone after some 20 ms.
constexpr Time room_check{10};
// Once half of the reserve has been given back, this shows whether the job takes that room. If not, a call may.
constexpr Time reserve_watch{100};
// Kills closer together than this are a storm. A look at one could meet the next, so it comes once they stop,
constexpr Time storm_gap{2000};
// or after this long.
constexpr Time longest_storm_wait{30'000};
// cgroup v1 tells of an OOM before it counts the kill. That matters only where there is no kernel log.
constexpr Time kill_after_notice{100};
// An OOM event is counted before its kill, so it stays in the evidence for this long.
constexpr Time oom_lifetime{5000};

// ---- Speaking

// A report is one write, so it waits for the controller's figures, and goes without them after this long.
constexpr Time longest_report_wait{1000};
// A terminal is told of five further kills at once, and then of one in this time.
constexpr Time terminal_interval{5000};

// ---- Calling the controller

// A call touches many new pages. After a kill the job's memory is watched for this long,
constexpr Time growth_watch{200};
// or for longer, up to this, where the look had to wait for a CPU: the job is then as slow to start its next program,
constexpr Time longest_growth_watch{5000};
// and must not be on its way to the limit within the time that the calls take on a busy node.
constexpr Time slow_call{5000};
// Otherwise the comment is tried again after this long, then twice as long, and so on.
constexpr Time first_call_delay{250};
constexpr Time longest_call_delay{30'000};
// The nodes of a wide step take turns. The first few are far apart, so that one has written the record before many
// have found none. The rest are spread evenly, which keeps the rate of look-ups down.
constexpr Time first_turns{1000};
constexpr Time other_turns{1500};
// A run that began this much later than the step is a later run, whatever the clocks: a requeue takes 2 minutes.
constexpr Time later_run{60'000};

// ---- Costing a healthy job nothing

// When the kernel log is noisy it is left alone for this long, and skipped unless the step's counters have risen.
constexpr Time log_pause{1000};
// memory.events changes all the time while file cache fills the limit. After a change it is left alone until the next
// sample for a stall,
constexpr Time stall_interval{5000};
// for longer while the job only streams files,
constexpr Time streaming_pause{15'000};
// and briefly where it is the only way to hear of a kill.
constexpr Time events_pause_without_log{500};
// A shorter stall is a busy moment.
constexpr Time stall_window{30'000};
// The history begins once a runtime has reserved its address space, and `srun true` has ended.
constexpr Time first_sample{300};
// Samples are then a twentieth of the step's age apart, within these bounds.
constexpr Time shortest_sample_interval{1000};
constexpr Time longest_sample_interval{30'000};

} // namespace durations
} // namespace oomwhy
