// One look at a watched job, as text and as JSON.
#pragma once

#include "base/json.h"
#include "jobs/current_use.h"
#include "policy/history.h"

namespace oomwhy {

struct WatchedUse {
    MemoryUse use;
    Growth growth;
    std::optional<Trend> drawn;
};

struct View {
    std::string job; // "5_3"
    std::time_t time = 0;
    std::optional<RunState> state;
    std::string reason; // Why it is pending.
    std::optional<std::chrono::seconds> time_left;
    std::vector<WatchedUse> uses;
    std::string problem;               // Why a job that runs has none.
    std::optional<SstatFigure> figure; // None if they are from a step in the job.
    std::string why_no_step;
};

// For a view with no figures.
std::string state_phrase(const View& view);
// What the figures are, which seldom changes. Empty if there are none.
std::string source_line(const View& view);
// For a pipe: a line for each node, with the time.
std::vector<std::string> plain_lines(const View& view);
// For a terminal: the fullest nodes that fit in `most_lines`, each with a drawing.
std::vector<std::string> screen_lines(const View& view, std::size_t most_lines, bool utf8);
JsonObject view_json(const View& view);

} // namespace oomwhy
