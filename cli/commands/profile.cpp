// `oomwhy profile`
#include "base/escape.h"
#include "base/format.h"
#include "commands/command.h"
#include "jobs/gather.h"
#include "jobs/profile_place.h"
#include "profiles/data.h"
#include "profiles/page.h"
#include "summaries/profile_summary.h"

#include <unistd.h>

#include <cstdio>

namespace oomwhy {
namespace {

constexpr const char* profile_help =
    R"(Usage: oomwhy profile [JOBID | PATH] [--node NAME] [--run N] [--json | --csv | --html FILE]

Shows where a job's memory went: over time, by stage and by program. A job keeps that if it is submitted with
--oomwhy-profile. Any other job that has a record is drawn from the coarse curve in it. With no id, it takes the job
that you submitted last. PATH is a profile's directory, or one node's file in it.

  --node NAME  only this node
  --run N      of a job that ran more than once, the first (1) or a later run; the default is the last
  --json       one object, with every stage and sample
  --csv        a row for each sample
  --html FILE  write one page with a chart for each node, which needs no network

Examples:
  oomwhy profile 4242
  oomwhy profile 4242 --html memory.html
  oomwhy profile results/oomwhy-4242 --csv

Exit status: 0 success, also for a profile that is cut short; 2 bad usage; 3 no such job; 4 sacct failed;
7 there is nothing to draw, or the page cannot be written.)";

struct WantedPart {
    std::optional<std::uint32_t> run;
    std::string node;
};

Job job_to_draw(const Arguments& arguments) {
    const JobId id = arguments.operands.empty() ? last_job() : job_operand(arguments.operands[0]);
    std::vector<Job> jobs = read_jobs(id);
    if (jobs.size() == 1 && jobs[0].id.waiting.empty()) return std::move(jobs[0]);
    const Indices tasks = jobs.at(0).id.indices();
    throw CommandError(Exit::usage, format("job {} has several tasks or parts: name one, such as {}", id.text(),
                                           (tasks.empty() ? jobs[0].id : JobId{id.number, *tasks.begin()}).text()));
}

// Its own files, or else its record.
Profile profile_of_job(const Job& job, const WantedPart& wanted) {
    std::vector<std::string> problems;
    for (const std::string& place : profile_places(job)) {
        auto profile = read_profile(place, wanted.run, wanted.node);
        if (profile && !profile->nodes.empty()) return *std::move(profile);
        if (profile) problems = profile->problems;
        if (!profile && ::access(place.c_str(), F_OK) == 0) problems = {printable(profile.failure().text(), 400)};
    }
    const std::size_t run = wanted.run.value_or(job.runs.size() - 1);
    auto recorded = run < job.runs.size() ? recorded_profile(job, job.runs[run]) : std::nullopt;
    if (!recorded || (!wanted.node.empty() && wanted.node != recorded->nodes[0].header.node)) {
        recorded.emplace();
        problems.push_back(format("found no profile of job {}, and no curve in its record. Submit a job with "
                                  "--oomwhy-profile to keep one, or give the path of one that it has",
                                  job.id.text()));
    }
    recorded->problems = std::move(problems);
    return *std::move(recorded);
}

void write_page(const std::string& path, const std::string& page) {
    std::FILE* file = std::fopen(path.c_str(), "we");
    const bool is_written = file != nullptr && std::fwrite(page.data(), 1, page.size(), file) == page.size();
    if ((file != nullptr && std::fclose(file) != 0) || !is_written)
        throw CommandError(Exit::unavailable, "cannot write " + Failure::of_errno(printable(path, 400), errno).text());
}

Exit show_profile(const Arguments& arguments) {
    arguments.refuse_together("json", "csv");
    arguments.refuse_together("json", "html");
    arguments.refuse_together("csv", "html");
    WantedPart wanted = {{}, arguments.value("node").value_or("")};
    if (const auto run = arguments.number("run", 1'000'000)) wanted.run = *run - 1;
    Reading<Profile> profile;
    std::optional<bool> is_running;
    if (!arguments.operands.empty() && !parse_job_operand(arguments.operands[0])) {
        profile = read_profile(arguments.operands[0], wanted.run, wanted.node);
    } else {
        const Job job = job_to_draw(arguments);
        profile = profile_of_job(job, wanted);
        is_running = !has_ended(job.last().state) && profile->run + 1 >= job.runs.size();
    }
    if (!profile) throw CommandError(Exit::unavailable, printable(profile.failure().text(), 400));
    for (const std::string& problem : profile->problems) warn(problem);
    if (profile->nodes.empty()) return Exit::unavailable;

    const ProfileOverview overview(*profile);
    if (const auto path = arguments.value("html")) {
        write_page(*path, profile_page(overview, is_running));
    } else {
        print_line(arguments.has("json")  ? profile_json(overview)
                   : arguments.has("csv") ? profile_csv(overview)
                                          : profile_text(overview, is_running, stdout_style(), locale_is_utf8()));
    }
    return Exit::ok;
}

} // namespace

Command profile_command() {
    return {{"csv"}, {"html", "node", "run"}, 0, 1, profile_help, show_profile};
}

} // namespace oomwhy
