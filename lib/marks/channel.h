// The plugin's and the watcher's end of the marks. All that it reads is the user's data.
#pragma once

#include "base/file.h"

#include <cstdint>

namespace oomwhy {

// When a kill happened, on the clock of marks::now().
struct KillTime {
    std::uint64_t earliest = 0;
    std::uint64_t latest = 0;
};

class MarkChannel {
public:
    static Reading<MarkChannel> create(std::uint32_t task_count);
    explicit MarkChannel(Descriptor file) : file_(std::move(file)) {}

    // For a task between fork and exec: keeps the file open across exec, and returns the variable's value.
    Reading<std::string> hand_to_task(std::uint32_t slot) const;
    // The mark that stood at the kill, if that is known: a script may have gone on and made another.
    std::optional<std::string> read(std::uint32_t slot, KillTime kill) const;
    // The task's last few marks that are newer than `ticket`, which moves on: each with its time, the oldest first.
    std::vector<std::pair<std::uint64_t, std::string>> read_after(std::uint32_t slot, std::uint64_t& ticket) const;

    int descriptor() const { return file_.number(); }

private:
    Descriptor file_;
};

} // namespace oomwhy
