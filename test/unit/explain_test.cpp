// The decisions behind `oomwhy JOBID` and `oomwhy watch`.
#include "following/view_text.h"
#include "jobs/job_output.h"
#include "jobs/unused.h"
#include "jobs/verdict.h"
#include "model/tags.h"
#include "summaries/job_summary.h"
#include "support.h"

using namespace oomwhy;

namespace {

// Only "job.sh" and "other.sh" are scripts.
std::string parts_of_command(std::string_view line) {
    const SubmitLine parsed = parse_submit_line(line, [](const std::string& path) {
        return has_item("job.sh,other.sh", path) ? std::optional(path) : std::nullopt;
    });
    std::string parts;
    for (const SbatchOption& option : parsed.options)
        parts += option.name + (option.value ? '=' + *option.value : "") + ' ';
    return parsed.is_complete ? parts + "| " + join(parsed.script, " ") : "incomplete";
}

JobHistory history_that_printed(std::vector<LoggedReport> reports) {
    Job job;
    job.id = {9};
    job.submission.is_batch = true;
    job.command = std::make_shared<SubmittedCommand>();
    job.runs.resize(1);
    job.runs[0].state = RunState::failed;
    job.runs[0].alloc_tres = "cpu=1,mem=100M,node=1";
    LogFindings log;
    log.reports = std::move(reports);
    job.outputs.push_back(own_output({}, log, job, false));
    conclude(job);
    return {{job}, {}, true};
}

LoggedReport report_with_hint(const std::string& hint, Code code = Code::job_limit) {
    return {code, 1, {"oomwhy: out of memory", "oomwhy:   hint:    " + hint}, JobId{9}, read_request_tag(hint)};
}

// A sample every two seconds.
template <typename MibAt> History sampled_for(int seconds, MibAt mib_at) {
    History series;
    for (int second = 0; second <= seconds; second += 2) {
        series.add(std::chrono::seconds(second), Bytes::mib(static_cast<std::uint64_t>(mib_at(second))));
    }
    return series;
}

RunningStep step_using(const char* name, const char* nodes, std::uint64_t mib, std::uint64_t tasks = 1) {
    return {name, nodes, tasks, Bytes::mib(mib) * tasks, Bytes::mib(mib), "n2"};
}

} // namespace

TEST_CASE("a request's tag is read back, and only from the end of a line") {
    const MemoryRequest request = {MemoryRequest::Per::cpu, Bytes::gib(3)};
    CHECK(request_tag(request) == " [try=mem-per-cpu:3G]");
    const auto read = read_request_tag("any words" + request_tag(request) + "\r");
    REQUIRE(read);
    CHECK((read->per == request.per && read->size == request.size));
    for (const char* line :
         {"x [try=mem:1G] y", "x [try=mem:0]", "x [try=disk:1G]", "x [try=mem:]", "x [try=]", "try --mem=1G"}) {
        CHECK(!read_request_tag(line));
    }
}

TEST_CASE("sbatch's options are read as getopt reads them") {
    CHECK(parts_of_command("sbatch --arr=1-3 --mem-per-c 1G --dep afterok:1 --ch=/x job.sh") ==
          "--array=1-3 --mem-per-cpu=1G --dependency=afterok:1 --chdir=/x | job.sh");
    CHECK(parts_of_command("sbatch --mem 1G --mem-bind local --exclude n1 --wait-all-nodes 1 job.sh") ==
          "--mem=1G --mem-bind=local --exclude=n1 --wait-all-nodes=1 | job.sh");
    for (const std::string flag : {"--exclusive", "--resv-ports", "--container-writable", "-k"}) {
        CHECK(parts_of_command("sbatch " + flag + " job.sh in") == flag + " | job.sh in");
    }
    CHECK(parts_of_command("sbatch --no-req --x11 --time 5 -koff -- job.sh") ==
          "--no-requeue --x11 --time=5 -k=off | job.sh");
    CHECK(parts_of_command("sbatch --job other.sh job.sh") == "--job-name=other.sh | job.sh");
    CHECK(parts_of_command("sbatch --plugin-option other.sh job.sh") == "incomplete");
    CHECK(*SubmittedCommand{{}, parse_script_options("#!/bin/sh\n#SBATCH --x11 --out a.log\n")}.value("--output") ==
          "a.log");
}

TEST_CASE("a rerun takes the largest tag, and never a hint's words or a size that has failed") {
    const auto options_after = [](std::vector<LoggedReport> reports) {
        return plan_rerun(history_that_printed(std::move(reports))).value_or(Rerun()).options;
    };
    CHECK(options_after({report_with_hint("a [try=mem:500M]"), report_with_hint("b [try=mem:220M]")}) == "--mem=500M");
    CHECK(options_after({report_with_hint("try srun --mem=500M", Code::step_limit)}).empty());
    CHECK(options_after({report_with_hint("try --mem=500M")}) == "--mem=220M");
    CHECK(options_after({report_with_hint("of an earlier run [try=mem:100M]")}) == "--mem=220M");
}

TEST_CASE("every report in a job's output is shown") {
    const JobHistory history = history_that_printed({report_with_hint("first"), report_with_hint("second")});
    const std::string text = summary_text(summarise_job(history), false, {});
    CHECK((contains(text, "first") && contains(text, "second")));
}

TEST_CASE("the median of an even count lies between the middle two") {
    CHECK(spread_of({Bytes::mib(219), Bytes::mib(379)}).median == Bytes::mib(299));
    CHECK(spread_of({Bytes::mib(1), Bytes::mib(90), Bytes::mib(2)}).median == Bytes::mib(2));
}

TEST_CASE("only a rise that still goes on is extended to the limit") {
    using Shape = Growth::Shape;
    const Growth leak = sampled_for(60, [](int second) { return 20 + second; }).growth();
    CHECK((leak.shape == Shape::rising && leak.per_minute == Bytes::mib(60)));
    CHECK(leak.time_to_fill(Bytes::mib(120)).value().count() == 120);
    CHECK(sampled_for(4, [](int second) { return 20 + second; }).growth().shape == Shape::too_early);
    CHECK(sampled_for(60, [](int second) { return std::min(second, 40); }).growth().shape == Shape::level);
    CHECK(sampled_for(60, [](int second) { return second < 58 ? 10 : 90; }).growth().shape == Shape::uneven);
    CHECK(!sampled_for(60, [](int second) { return 100 - second; }).growth().time_to_fill(Bytes::mib(1)));
    const Growth late = sampled_for(9000, [](int second) { return 100 + 2 * std::max(0, second - 8900); }).growth();
    CHECK((late.shape == Shape::rising && late.per_minute > Bytes::mib(95) && late.per_minute <= Bytes::mib(120)));
    const Growth collected = sampled_for(600, [](int second) { return second + (second % 4 == 0 ? 0 : 15); }).growth();
    CHECK((collected.shape == Shape::rising && collected.per_minute > Bytes::mib(55) &&
           collected.per_minute < Bytes::mib(65)));
}

TEST_CASE("the time to the limit says what it rests on") {
    View view;
    view.job = "7";
    view.state = RunState::running;
    view.time_left = std::chrono::hours(3);
    const Growth growth = {Growth::Shape::rising, std::chrono::seconds(60), Bytes::mib(96)};
    view.uses = {{{MemoryUse::Of::node, "n1", Bytes::gib(6), Bytes::gib(8)}, growth, {}}};
    CHECK(ends_with(plain_lines(view).at(0), "at that rate the limit in about 21 min, with 3 h of its time left"));
    view.figure = SstatFigure::with_cache;
    CHECK(contains(plain_lines(view).at(0), "unless it is file cache"));
    view.time_left = std::chrono::minutes(5);
    CHECK(ends_with(plain_lines(view).at(0), "its time limit comes first, in 5 min"));

    view.uses[0].history.samples = {{Time(), Bytes::gib(6)}};
    view.uses.resize(100, view.uses[0]);
    view.uses[70].use = {MemoryUse::Of::node, "n70", Bytes::gib(7), Bytes::gib(8)};
    const std::vector<std::string> lines = test::lines_of(screen_text(view, {24, 80}, true));
    CHECK((lines.size() < 24 && contains(lines.at(0), "on n70") && contains(join(lines, " "), " more are less full")));
    CHECK(plain_lines(view).size() == 100);
}

TEST_CASE("steps are added up by node where sstat allows that") {
    const RunLimits limits = {
        "n[1-2]", Bytes::mib(300), {Bytes::mib(100), {{"n1", Bytes::mib(200)}, {"n2", Bytes::mib(100)}}}};
    const auto apart = uses_of({step_using("extern", "n[1-2]", 1), step_using("batch", "n1", 5),
                                step_using("0", "n1", 30), step_using("1", "n2", 70)},
                               limits);
    REQUIRE(apart.size() == 2);
    CHECK(use_phrase(apart[0]) == "uses 35 MiB of its 200 MiB on n1");
    CHECK(use_phrase(apart[1]) == "uses 70 MiB of its 100 MiB on n2");
    RunningStep limited = step_using("3", "n1", 45);
    limited.allocation = Bytes::mib(50);
    CHECK(use_phrase(uses_of({limited}, limits).at(1)) == "uses 45 MiB in step 3, which has only 50 MiB on n1");
    limited.allocation = Bytes::mib(200);
    CHECK(uses_of({limited}, limits).size() == 1);
    const auto spanning = uses_of({step_using("batch", "n1", 5), step_using("0", "n[1-2]", 30, 3)}, limits);
    CHECK(use_phrase(spanning.at(0)) == "uses 95 MiB of its 300 MiB on n[1-2] together");
    CHECK(use_phrase(spanning.at(1)) == "has a task that reached 30 MiB on n2, where the job has 100 MiB");
    RunLimits partly_measured = limits;
    partly_measured.has_unmeasured_nodes = true;
    CHECK(uses_of({step_using("batch", "n1", 5), step_using("0", "n[1-2]", 30, 3)}, partly_measured).empty());
    CHECK(uses_of({step_using("extern", "n[1-2]", 1), step_using("0", "n2", 30)}, partly_measured).size() == 1);
}

TEST_CASE("what sstat counts, by release and settings") {
    const auto config = [](const std::string& version, const std::string& more = "") {
        return measurement_of(
            SlurmConfig(more + "\nJobAcctGatherType = jobacct_gather/cgroup\nSLURM_VERSION = " + version));
    };
    CHECK(config("20.11.4").figure == SstatFigure::processes);
    CHECK(config("23.02.5").figure == SstatFigure::processes_inflated);
    CHECK(config("23.02.6").figure == SstatFigure::processes);
    CHECK(config("23.11.1").figure == SstatFigure::with_cache);
    CHECK(config("24.11.5", "CgroupPlugin = cgroup/v1").figure == SstatFigure::processes);
    CHECK(config("26.05.5", "JobAcctGatherParams = no_file_cache").figure == SstatFigure::without_cache);
    CHECK(config("24.11.5", "JobAcctGatherType = (null)").figure == SstatFigure::nothing);
}

TEST_CASE("sstat's line, as Slurm 24.11 printed it") {
    const std::string line =
        "64.batch|n2|1|26988544|n2|cpu=00:00:00,energy=0,fs/disk=10845,mem=26988544,pages=0,vmem=0|fs/disk=5\n";
    const std::vector<RunningStep> steps = parse_running_steps(line + "64.0|n2|0|||\n", 64);
    REQUIRE(steps.size() == 1);
    CHECK((steps[0].name == "batch" && steps[0].used == Bytes(26988544) && steps[0].largest_node == "n2"));
    CHECK(steps[0].read_and_written == Bytes(10850));
    CHECK(parse_running_steps(line, 6).empty());
}
