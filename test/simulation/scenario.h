// One step's story, and how badly all around it behaves, drawn from a seed.
#pragma once

#include "messages/messages.h"

namespace oomwhy::test {

struct Span {
    Time from{}, until{};

    bool has(Time time) const { return from <= time && time < until; }
    // The first moment from `time` on that is outside it.
    Time after(Time time) const { return has(time) ? until : time; }
    bool is_empty() const { return until <= from; }
};

struct Scenario {
    enum class End { succeeds, fails, is_cancelled, is_signalled, is_requeued };
    // What the requeued job's reason says at first, and whether that is so.
    enum class Wait { ordinary, stuck, stuck_for_a_moment, stuck_in_one_partition };

    explicit Scenario(unsigned seed);
    bool is_calm() const;

    bool is_batch = false, asks_for_retries = false, keeps_comment = true;
    bool is_at_max_mem_per_cpu = false; // A retry then changes the option.
    bool is_lowered = false;            // By --oomwhy-auto, to half of what its owner asked for.
    bool is_learner = false;            // A task at whose end the array's others are sized.
    std::string first_comment;
    std::vector<Time> kills;
    std::vector<Time> own_comments; // When the script sets its comment.
    Time end{};
    End how = End::fails;
    Wait wait = Wait::ordinary;

    Time controller_latency{}, accounting_lag{}, budget_wait{}, write_time{}, read_time{};
    Span controller_away, accounting_away, watcher_held;
    bool applies_unanswered_requests = false;
    std::optional<Time> watcher_dies, slurmstepd_dies;
};

} // namespace oomwhy::test
