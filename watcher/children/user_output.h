#pragma once

#include "cgroup/memory.h"
#include "children/child.h"

namespace oomwhy {

// The job's stderr. The watcher never holds it: it lies in a socket, from which a child that runs as the user borrows
// it for each write, and from which the plugin takes it at the step's end. Later lines go to the file by its name.
class UserOutput {
public:
    struct Text {
        std::string lines;
        bool reports_kill = false;
    };

    UserOutput(const Step& step, const Channel& plugin, Channel stderr_socket)
        : step_(step), plugin_(plugin), stderr_socket_(std::move(stderr_socket)) {}

    void set_path(std::string path) { path_ = std::move(path); }
    void set_job_cgroup(const CgroupSource& source, std::string cgroup);
    void write(Text text);
    // Starts on what has gathered, unless an earlier write is still under way.
    void flush();
    bool is_writing() const { return writer_.is_running() || !waiting_.empty(); }
    // Ready when a write has ended, which `take_progress` then notes.
    int descriptor() const { return writer_.descriptor(); }
    void take_progress() { writer_.receive<bool>(); }

    // `reader` answers whether slurmstepd has noted there a signal to end the job.
    void look_for_signal(Child& reader) const;

    void release(Time now);
    // Slurm does not end a step while its pipe or terminal is held open, as by a writer that its user has stopped.
    const Timer& timer() const { return writer_deadline_; }
    void end_overdue_writer(Time now);

private:
    const Step& step_;
    const Channel& plugin_;
    Channel stderr_socket_;
    std::string path_; // Empty unless it is a file.
    std::optional<CgroupSource> source_;
    std::string job_cgroup_;
    std::vector<Text> waiting_;
    Child writer_;
    Timer writer_deadline_;
};

} // namespace oomwhy
