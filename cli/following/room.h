// Whether a job has room for a step that watches it. The step is charged to the job, and takes a few MiB.
#pragma once

#include "slurm/job_rows.h"
#include "slurm/running_steps.h"

namespace oomwhy {

// The most that any node of the job can have held. Each step's `tasks` must be those on its fullest node.
// A step that has ended counts too, since files that it left in a tmpfs stay charged to the job.
Bytes most_held_on_node(const std::vector<RunningStep>& running, const std::vector<StepRow>& accounted);

bool has_room_to_start(Bytes held, Bytes limit);
bool has_room_to_stay(Bytes used, Bytes limit);

} // namespace oomwhy
