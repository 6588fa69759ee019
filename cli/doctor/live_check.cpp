#include "base/format.h"
#include "base/text.h"
#include "doctor/check_result.h"
#include "model/comment.h"
#include "model/tags.h"
#include "slurm/job_rows.h"
#include "slurm/program.h"

#include <chrono>
#include <thread>

namespace oomwhy {
namespace {

bool comment_reaches_accounting(std::uint32_t job) {
    for (int second = 0; second < 20; ++second) {
        const std::string comment = output_of(
            {"sacct", "--noheader", "--parsable2", "--allocations", "--format=Comment", format("--jobs={}", job)});
        if (const auto record = find_record(trim(comment), job, false); record && record->cause) return true;
        std::this_thread::sleep_for(std::chrono::seconds(1));
    }
    return false;
}

} // namespace

CheckResults check_live() {
    // The job takes no more than 256 MiB, so that it harms nothing where the limit is not enforced.
    const Outcome job =
        run_program({"env", "OOMWHY_REPORT=oom", "srun", format("--job-name={}", doctors_job_name), "--nodes=1",
                     "--ntasks=1", "--mem=64M", "--time=2", "--immediate=120", "--export=ALL", "sh", "-c",
                     "echo $SLURM_JOB_ID; exec dd if=/dev/zero of=/dev/null bs=256M count=1"});
    const auto id = parse_integer<std::uint32_t>(trim(job.output));
    if (!id) {
        return {CheckResult::problem("live-message", "the test job did not start: " + std::string(trim(job.errors)),
                                     "choose where it runs with SLURM_PARTITION and SLURM_ACCOUNT")};
    }
    if (job.succeeded) {
        return {CheckResult::problem("live-message",
                                     format("job {} used 256 MiB under --mem=64M, and was not stopped", *id),
                                     "see task-cgroup, constrain-ram and the swap checks")};
    }
    const bool was_told =
        contains(job.errors, code_tag(Code::job_limit)) || contains(job.errors, code_tag(Code::step_limit));
    return {was_told ? CheckResult::ok("live-message", format("job {} overran its limit, and was told why", *id))
                     : CheckResult::problem(
                           "live-message", format("job {} failed, and was not told that it reached its limit", *id),
                           "run `srun oomwhy doctor` to check the plugin on the node, and read slurmd's log"),
            comment_reaches_accounting(*id)
                ? CheckResult::ok("live-comment", format("sacct has the reason for job {}", *id))
                : CheckResult::problem("live-comment", format("sacct has no record for job {}", *id),
                                       "see job-comment and the plugin's comment= argument, and read slurmd's log")};
}

} // namespace oomwhy
