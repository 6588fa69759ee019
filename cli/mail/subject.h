// What slurmctld's mail is about. Its subject is all that tells on Slurm 20.11. It does no I/O.
#pragma once

#include "model/job_id.h"

namespace oomwhy {

struct MailedRun {
    JobId id;
    std::uint32_t raw_id = 0;
    std::string name;
    bool is_whole_array = false;
    bool is_requeued = false, has_completed = false, is_out_of_memory = false;
};

// "Slurm Job_id=42 Name=align Failed, Run time 00:00:02, OUT_OF_MEMORY"
// "Slurm Array Task Job_id=5_3 (8) Name=align Requeued, Run time 00:00:02"
// "Slurm Array Summary Job_id=5_* (5) Name=align Ended, COMPLETED, ExitCode [0-0]"
// Nothing unless it tells of a run's end.
std::optional<MailedRun> parse_subject(std::string_view subject);

} // namespace oomwhy
