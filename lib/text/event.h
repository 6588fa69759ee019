// A line of the event log. docs/reference/formats.md has the schema.
#pragma once

#include "policy/advice.h"

namespace oomwhy {

enum class EventKind {
    kill,
    stall,
    low_ulimit,
    tmpfs_full,
    total,
    limit_mismatch,
    retry,
    no_retry,
    near_limit,
    may_be_hung,
    stuck
};

struct Event {
    EventKind kind = EventKind::kill;
    std::string text;
    std::optional<Incident> incident = {};
    std::optional<Audit> audit = {};
    std::optional<std::uint64_t> processes = {};
    std::optional<MemoryRequest> next_request = {};
};

// `text` is the report as it was printed.
Event to_event(const Incident& incident, std::string text);
// Every key is always there; what was not measured is null. Ends with a newline.
std::string to_json_line(const Event& event, const StepIdentity& where, std::time_t time);

} // namespace oomwhy
