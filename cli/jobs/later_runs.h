// What the runs of one work had after a given time, by which a kill is known to be cured. It does no I/O.
#pragma once

#include "base/bytes.h"

#include <ctime>
#include <optional>
#include <vector>

namespace oomwhy {

class LaterRuns {
public:
    struct Attempt {
        std::optional<std::uint32_t> task;
        std::time_t start;
        std::optional<Bytes> had;
    };

    explicit LaterRuns(std::vector<Attempt> attempts);

    // The first to start at that time or later, with the most that it or a later one had. Null if there is none. The
    // tasks of an array do different work, so only one of the same index counts.
    const Attempt* after(std::optional<std::uint32_t> task, std::time_t time) const;

private:
    std::vector<Attempt> attempts_;
};

} // namespace oomwhy
