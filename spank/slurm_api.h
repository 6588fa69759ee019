// Slurm's own functions. All that differs between its releases is behind this header.
#pragma once

#include "step.h"

#include <atomic>

namespace oomwhy {

class SlurmApi : public Slurm {
public:
    explicit SlurmApi(std::uint32_t job_id) : job_id_(job_id) {}

    void tell_user(const std::string& text) override;
    void log(const std::string& text) override;
    bool user_has_terminal() override;
    Reading<JobRecord> load_job() override;
    std::optional<Failure> set_comment(const std::string& text) override;

    // slurmstepd is about to take itself apart: a thread that is still running must not call it again.
    void close() { closed_ = true; }

private:
    std::uint32_t job_id_;
    std::atomic<bool> closed_ = false;
};

SlurmRelease slurm_release();
Reading<SiteSettings> read_site_settings();
std::string step_name(std::uint32_t step_id);

} // namespace oomwhy
