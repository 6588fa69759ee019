#pragma once

#include "step/step.h"

namespace oomwhy {

// Writes where slurmd does, and in its form: to its file, or else to syslog.
void write_to_slurmd_log(const Step& step, std::string_view text,
                         std::chrono::system_clock::time_point time = std::chrono::system_clock::now());
// Anew each time, so that the file can be rotated.
Reading<Descriptor> open_slurmd_log(const Step& step);

// "2026-12-26T10:41:07", as Slurm writes times.
std::string local_time_text(std::time_t time);

} // namespace oomwhy
