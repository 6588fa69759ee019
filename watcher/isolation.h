// What the watcher gives up before it begins.
#pragma once

namespace oomwhy {

// Slurm can start slurmstepd in the job's mount namespace, whose /tmp and /dev/shm last as long as any process is
// there.
void leave_job_mounts();
// The kernel's log then has other ids for the job's processes.
bool is_in_pid_namespace();
// SECURITY.md lists those that stay. No program that it runs gets the others back.
void drop_unused_capabilities(bool proc_hides_processes);

} // namespace oomwhy
