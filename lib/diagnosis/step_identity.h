#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace oomwhy {

struct StepIdentity {
    std::string node;
    std::uint32_t job = 0;
    std::string step; // "0", "batch", "extern" or "interactive".
    std::optional<std::uint32_t> array_job, array_task;
    std::uint32_t uid = 0;
};

} // namespace oomwhy
