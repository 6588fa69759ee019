#include "jobs/later_runs.h"

#include <algorithm>
#include <tuple>

namespace oomwhy {
namespace {

bool is_earlier_attempt(const LaterRuns::Attempt& a, const LaterRuns::Attempt& b) {
    return std::tie(a.task, a.start) < std::tie(b.task, b.start);
}

} // namespace

LaterRuns::LaterRuns(std::vector<Attempt> attempts) : attempts_(std::move(attempts)) {
    std::sort(attempts_.begin(), attempts_.end(), is_earlier_attempt);
    for (std::size_t index = attempts_.size(); index > 1; --index) {
        if (Attempt& one = attempts_[index - 2]; one.task == attempts_[index - 1].task)
            one.had = std::max(one.had, attempts_[index - 1].had);
    }
}

const LaterRuns::Attempt* LaterRuns::after(std::optional<std::uint32_t> task, std::time_t time) const {
    const auto next = std::lower_bound(attempts_.begin(), attempts_.end(), Attempt{task, time, {}}, is_earlier_attempt);
    return next != attempts_.end() && next->task == task ? &*next : nullptr;
}

} // namespace oomwhy
