// Pieces of sentences that reports and notes share.
#pragma once

#include "model/tags.h"

namespace oomwhy {

// "step 4242.0 on n17"
std::string step_on_node(const StepIdentity& where);
// "\"python3\" (pid 4121, task 3 of step 4242.0) at 14:02:11, holding 0.9 GiB"
std::string victim_phrase(const Kill& kill, const StepIdentity& where);
// "80 MiB: 100 MiB allocated x AllowedRAMSpace=80%"
std::string audit_phrase(const Audit& audit);
// For a limit at which the kernel only slows a job down.
std::string throttle_phrase(Bytes throttle, const Audit& audit);
// "up to 100 MiB on top of the limit (AllowedSwapSpace=100%)"
std::string swap_phrase(const SwapAudit& swap);
// "90 s", "41 min", "3 h" or "4 days"
std::string duration_text(std::chrono::seconds time);
// "2026-03-02", in local time.
std::string date_text(std::time_t time);
// "14:02:11", likewise.
std::string clock_text(std::time_t time);
// "77 bytes", "12 KiB" or "1.2 GiB"
std::string input_phrase(Bytes size);
// "1 task", "4 tasks"
std::string count_phrase(std::uint64_t count, std::string_view thing);

} // namespace oomwhy
