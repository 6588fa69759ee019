// Messages of one line. Those that are not about a kill avoid the words on which workflow tools retry.
#pragma once

#include "diagnosis/advice.h"

namespace oomwhy {

std::string further_kill_note(const Incident& incident);
// `exact` is false if some kills could not be counted.
std::string total_note(const StepIdentity& where, std::uint64_t processes, bool exact);
std::string incomplete_note(const StepIdentity& where, std::optional<std::uint32_t> task);
std::string low_ulimit_note(const StepIdentity& where, Bytes address_space, Bytes allocated);
std::string usage_note(const StepIdentity& where, const CgroupMemory& step);

// For slurmd's log. Nothing if the limit is in order.
std::optional<std::string> audit_note(const StepIdentity& where, bool of_step, const Audit& audit);
std::string swap_note(const StepIdentity& where, const SwapAudit& swap);

} // namespace oomwhy
