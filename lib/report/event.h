// A line of the event log. docs/formats.md has the schema.
#pragma once

#include "diagnosis/advice.h"

namespace oomwhy {

enum class EventKind { kill, stall, total, limit_mismatch, low_ulimit };

struct Event {
    EventKind kind = EventKind::kill;
    std::time_t time = 0;
    StepIdentity where;
    std::string text;
    std::optional<Incident> incident = {};
    std::optional<Audit> audit = {};
    std::optional<std::uint64_t> processes = {};
};

// Every key is always there; what was not measured is null. Ends with a newline.
std::string to_json_line(const Event& event);

} // namespace oomwhy
