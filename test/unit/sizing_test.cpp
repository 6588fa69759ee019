#include "jobs/job_output.h"
#include "jobs/run_shape.h"
#include "jobs/unused.h"
#include "jobs/verdict.h"
#include "model/tags.h"
#include "support.h"

#include <random>

using namespace oomwhy;
using namespace oomwhy::test;

namespace {

using Need = RunNeed::Kind;

using Option = MemoryRequest::Per;

const Measurement kernels_peak = {SstatFigure::with_cache, 30, false, true, 8};
const Measurement slurms_samples = {SstatFigure::processes, 30, false, false, 8};

std::vector<RunNeed> runs_that_peaked(std::size_t count, Bytes peak) {
    return std::vector<RunNeed>(count, {Need::peak, peak, Bytes::gib(64)});
}

std::string request_of(const std::vector<RunNeed>& runs) {
    return slurm_size(size_request(runs).value().request);
}

Job ended_job(const std::string& state, const std::string& memory, std::time_t start, std::time_t end, Bytes used) {
    Job job;
    job.raw_id = 8;
    oomwhy::Run& run = job.runs.emplace_back();
    run.state = run_state_names.find(state).value();
    run.alloc_tres = run.requested_tres = "cpu=4,mem=" + memory + ",node=1";
    run.start = start;
    run.end = end;
    run.steps = {{"batch", "n1", 1, 1, used, start, end}};
    return job;
}

std::shared_ptr<const Record> recorded(const RecordText& text) {
    return std::make_shared<const Record>(decode_record(text));
}

// On a cluster that measures so, and submitted with `typed`.
struct Setting {
    Measurement measurement;
    SbatchOptions typed = {};
};

Job under(Job job, const Setting& setting) {
    job.measurement = setting.measurement;
    job.command = std::make_shared<SubmittedCommand>(SubmittedCommand{{setting.typed, {}}});
    conclude(job);
    return job;
}

std::string size_of_jobs(const std::vector<Job>& jobs, const Setting& setting, Option option = Option::node) {
    SizeEvidence evidence(option);
    for (const Job& job : jobs) evidence.add(under(job, setting));
    return slurm_size(evidence.next_size().value().request.size);
}

std::optional<Bytes> max_rss_of(const Job& job, const Measurement& measurement, Option option = Option::node) {
    const Job measured = under(job, {measurement});
    return RunShape(measured, measured.last()).max_rss(option);
}

} // namespace

TEST_CASE("fewer runs, and runs that differ, get a wider margin") {
    CHECK(request_of(runs_that_peaked(1, Bytes::gib(1))) == "1700M");
    CHECK(request_of(runs_that_peaked(3, Bytes::gib(1))) == "1300M");
    CHECK(request_of(runs_that_peaked(100, Bytes::gib(1))) == "1200M");
    std::vector<RunNeed> differing = runs_that_peaked(3, mib(100));
    differing[0].size = Bytes::gib(1);
    CHECK(request_of(differing) == "1600M");
    CHECK(slurm_size(request_for_peak(Bytes::gib(1))) == "1700M");
    CHECK(request_for_peak(Peak{Bytes::gib(1), true}) > request_for_peak(Bytes::gib(1)));
}

TEST_CASE("a rare outlier is left out and counted, unless it has to fit") {
    std::vector<RunNeed> runs = runs_that_peaked(200, Bytes::gib(1));
    runs.push_back({Need::peak, Bytes::gib(10), Bytes::gib(64)});
    const Sizing sizing = size_request(runs).value();
    CHECK((sizing.request == mib(1200) && sizing.outliers == 1 && sizing.runs == 201 && sizing.outliers_are_certain));
    runs.back() = {Need::killed, Bytes::gib(10), Bytes::gib(4), true};
    CHECK(request_of(runs) == "10G");

    std::vector<RunNeed> mostly_failed(200, {Need::unfinished, mib(1), Bytes::gib(64)});
    CHECK(!size_request(mostly_failed));
    mostly_failed.push_back(runs[0]);
    CHECK(request_of(mostly_failed) == "1700M");
}

TEST_CASE("a request is no more than was enough, unless the run was in swap") {
    CHECK(request_of({{Need::peak, mib(100), mib(111)}}) == "111M");
    CHECK(request_of({{Need::slurm_sample, mib(100), mib(150)}}) == "150M");
    CHECK(request_of({{Need::peak, mib(400), mib(100)}}) == "660M");
}

TEST_CASE("a known peak speaks only for runs whose MaxRSS was no larger") {
    const RunNeed with_much_cache = {Need::peak, mib(100), Bytes::gib(1), false, mib(1000)};
    const RunNeed with_no_cache = {Need::peak, mib(100), Bytes::gib(1), false, mib(101)};
    const RunNeed unrecorded = {Need::with_cache, mib(1000), Bytes::gib(1), false, mib(1000)};
    CHECK(request_of({unrecorded, with_much_cache}) == "190M");
    CHECK(request_of({unrecorded, with_no_cache}) == "1G");
}

TEST_CASE("a request fits all but the outliers that it counts") {
    std::mt19937 random(1); // NOLINT(cert-msc51-cpp,cert-msc32-c): the same cases each time.
    for (int round = 0; round < 300; ++round) {
        std::vector<RunNeed> runs(1 + random() % 150);
        for (RunNeed& run : runs) {
            const Bytes size = mib(1 + random() % (2U << (random() % 14)));
            run = {random() % 2 == 0 ? Need::peak : Need::sampled_peak, size, size + mib(random() % 5000)};
        }
        const Sizing sizing = size_request(runs).value();
        const auto above = static_cast<std::size_t>(
            std::count_if(runs.begin(), runs.end(), [&](const RunNeed& run) { return run.size > sizing.request; }));
        REQUIRE((above == sizing.outliers && above <= runs.size() / 50));
        REQUIRE(std::any_of(runs.begin(), runs.end(), [&](const RunNeed& run) { return run.had >= sizing.request; }));
    }
}

TEST_CASE("a size is never below what the evidence supports") {
    const Job brief = ended_job("COMPLETED", "16G", 100, 160, Bytes::gib(1));
    CHECK(size_of_jobs({brief}, {kernels_peak}) == "1700M");
    CHECK(size_of_jobs({brief}, {slurms_samples}) == "16G");
    CHECK(size_of_jobs({ended_job("COMPLETED", "16G", 100, 900, Bytes::gib(1))}, {slurms_samples}) == "2100M");
    CHECK(size_of_jobs({ended_job("COMPLETED", "16G", 100, 160, Bytes())}, {kernels_peak}) == "16G");
    CHECK(size_of_jobs({ended_job("COMPLETED", "1G", 100, 160, Bytes::gib(1))}, {kernels_peak}) == "1G");
    CHECK(size_of_jobs({brief, ended_job("TIMEOUT", "16G", 0, 9, Bytes::gib(10))}, {kernels_peak}) == "12G");

    Job parallel = brief;
    parallel.runs[0].steps.push_back({"0", "n1", 4, 1, Bytes::gib(1), 110, 120});
    parallel.runs[0].steps.push_back({"1", "n1", 2, 1, Bytes::gib(1), 130, 140});
    CHECK(max_rss_of(parallel, kernels_peak) == Bytes::gib(5));

    Job killed = ended_job("OUT_OF_MEMORY", "2G", 0, 50, Bytes::gib(2));
    killed.runs[0].record = recorded({Cause::job_limit, {{"hint", "more"}, {"option", "mem-per-cpu"}, {"try", "3G"}}});
    CHECK(size_of_jobs({killed}, {kernels_peak}) == "12G");
    CHECK(size_of_jobs({killed, brief}, {kernels_peak}) == "2300M");
    Job other_task = brief;
    other_task.id = {8, 2};
    CHECK(size_of_jobs({killed, other_task}, {kernels_peak}) == "12G");
    killed.runs[0].record = recorded({Cause::step_limit, {{"hint", "more"}, {"option", "mem-per-cpu"}, {"try", "3G"}}});
    CHECK(size_of_jobs({killed}, {kernels_peak}) == "2G");
}

TEST_CASE("a record with no request does not give the size that failed, unless it says that no more can help") {
    Job killed = ended_job("OUT_OF_MEMORY", "200M", 0, 50, mib(200));
    killed.runs[0].record =
        recorded({Cause::job_limit, {{"hint", "more"}, {"ceiling", "200M"}, {"ceiling_by", "MaxMemPerCPU"}}});
    CHECK(size_of_jobs({killed}, {kernels_peak}) == "440M");
    killed.runs[0].record = recorded({Cause::job_limit, {{"node", "n1"}, {"step", "batch"}}});
    CHECK(size_of_jobs({killed}, {kernels_peak}) == "440M");
    killed.runs[0].record =
        recorded({Cause::job_limit, {{"hint", "more"}, {"ceiling", "200M"}, {"ceiling_by", "node"}}});
    CHECK(size_of_jobs({killed}, {kernels_peak}) == "200M");
}

TEST_CASE("a kill that was the site's fault says nothing of the need") {
    Job unlucky = ended_job("OUT_OF_MEMORY", "16G", 200, 250, mib(500));
    unlucky.runs[0].record = recorded({Cause::node_memory, {{"within_alloc", "yes"}}});
    CHECK(size_of_jobs({unlucky}, {kernels_peak}) == "16G");
    CHECK(size_of_jobs({ended_job("COMPLETED", "16G", 100, 160, Bytes::gib(1)), unlucky}, {kernels_peak}) == "1700M");
    CHECK(uses_of(under(unlucky, {kernels_peak})).at(0).basis == UseBasis::unknown);
}

TEST_CASE("a size for each CPU is divided by the CPUs that Slurm multiplied by") {
    Job job = ended_job("COMPLETED", "400M", 100, 160, mib(300));
    job.runs[0].alloc_tres = "cpu=2,mem=400M,node=1"; // With --threads-per-core=1, on a core of two threads.
    job.runs[0].requested_tres = "cpu=1,mem=400M,node=1";
    CHECK(size_of_jobs({job}, {kernels_peak}, Option::cpu) == "400M");
    job.runs[0].record = recorded({Cause::job_limit, {{"option", "mem-per-cpu"}, {"try", "870M"}}});
    CHECK(size_of_jobs({job}, {kernels_peak}) == "870M");
    job.runs[0].alloc_tres = "cpu=2,mem=800M,node=1"; // Without that option.
    CHECK(size_of_jobs({job}, {kernels_peak}) == "1740M");

    Job widened = ended_job("COMPLETED", "200M", 100, 160, mib(190)); // One CPU became four, under MaxMemPerCPU=50.
    CHECK(size_of_jobs({widened}, {kernels_peak, {{"--mem-per-cpu", "200"}}}, Option::cpu) == "200M");
}

TEST_CASE("a job on several nodes is sized for the fullest that it can have had") {
    Job job = ended_job("COMPLETED", "12G", 100, 160, mib(1));
    job.runs[0].alloc_tres = job.runs[0].requested_tres = "cpu=6,mem=12G,node=2";
    job.runs[0].steps.push_back({"0", "n[1-2]", 6, 2, mib(1000), 110, 120});
    CHECK(max_rss_of(job, kernels_peak) == mib(5001));
    CHECK(max_rss_of(job, {SstatFigure::with_cache, 30, false, true, 4}) == mib(4001));
    CHECK(size_of_jobs({job}, {slurms_samples}) == "10G");
    CHECK(size_of_jobs({job}, {slurms_samples, {{"--mem", "6gb"}}}) == "6G");
    CHECK(size_of_jobs({job}, {kernels_peak}, Option::cpu) == "1600M");
    job.runs[0].steps[0].max_rss = mib(300); // The script may be on the node with one CPU.
    CHECK(max_rss_of(job, kernels_peak, Option::cpu) == mib(1300));
}

TEST_CASE("a MaxRSS that leaves out all nodes but the first does not lower a request") {
    const auto measurement = [](const std::string& version, const std::string& tasks = "task/cgroup,task/affinity") {
        return measurement_of(SlurmConfig("JobAcctGatherType = jobacct_gather/cgroup\nJobAcctGatherFrequency = 1\n"
                                          "SLURM_VERSION = " +
                                          version + "\nTaskPlugin = " + tasks));
    };
    const SbatchOptions asked = {{"--mem", "6G"}};
    Job job = ended_job("COMPLETED", "12G", 100, 160, mib(1));
    job.runs[0].alloc_tres = job.runs[0].requested_tres = "cpu=2,mem=12G,node=2";
    job.runs[0].steps.push_back({"0", "n[1-2]", 2, 2, mib(100), 100, 160});
    for (const char* version : {"22.05.8", "23.02.8", "23.11.0"}) {
        CHECK(size_of_jobs({job}, {measurement(version), asked}) == "6G");
        CHECK(size_of_jobs({job}, {measurement(version)}, Option::cpu) == "6G");
        CHECK(uses_of(under(job, {measurement(version)})).at(0).basis == UseBasis::unknown);
    }
    for (const Measurement& whole : {measurement("21.08.8"), measurement("23.11.1"), measurement("24.05.0"),
                                     measurement("22.05.8", "task/affinity")}) {
        CHECK(max_rss_of(job, whole) == mib(101));
    }
    job.runs[0].steps.back().name = "extern";
    CHECK(max_rss_of(job, measurement("22.05.8")) == mib(101));
}

TEST_CASE("MaxRSS is a peak only where the release stores one, and every kernel of the partition has one") {
    const auto nodes =
        parse_nodes("NodeName=n1 CPUTot=8 OS=Linux 6.12.1+deb13 #1 SMP RealMemory=8000 Partitions=main,all \n"
                    "NodeName=n2 CPUTot=64 RealMemory=9000 Partitions=main,all\n"
                    "NodeName=n3 CPUTot=8 OS=Linux 5.14.0-70.el9.x86_64 #1 SMP Partitions=all\n");
    const auto of = [&nodes](const char* partition, const std::string& version = "24.11.5") {
        return measurement_of(SlurmConfig("JobAcctGatherType = jobacct_gather/cgroup\nSLURM_VERSION = " + version),
                              nodes, partition);
    };
    CHECK((of("main").is_peak && of("main").most_cpus == std::uint64_t{64} && of("main").largest_node == mib(9000)));
    CHECK((!of("all").is_peak && !of("none").is_peak));
    for (const char* version : {"24.05.8", "25.11.1", "25.11.3"}) CHECK(!of("main", version).is_peak);
    for (const char* version : {"25.11.0", "25.11.4", "26.05.0"}) CHECK(of("main", version).is_peak);
}

TEST_CASE("the peaks in a job's output are added up as its steps ran") {
    Job job = ended_job("COMPLETED", "1G", 100, 160, mib(500));
    const auto line = [](const std::string& step, const Peak& peak) {
        return "oomwhy: step " + step + " on n1 peaked" + peak_tag(peak) + "\r\n";
    };
    std::string output = line("8.batch", {mib(3) - Bytes(1)}) + line("88.batch", {mib(900)});
    CHECK(peak_printed_in(output, job).value().size == mib(3));
    job.runs[0].steps.push_back({"0", "n[1-2]", 2, 2, mib(500), 110, 120});
    output += "0: " + line("8.0", {mib(40)});
    CHECK(!peak_printed_in(output, job));
    const Peak both = peak_printed_in(output + line("8.0", {mib(30), true}), job).value();
    CHECK((both.size == mib(43) && both.is_sampled));
    CHECK(!read_peak_tag("x [peak=3M by=kernel] and more"));
    CHECK(!read_peak_tag("x [peak=much by=kernel]"));
}

TEST_CASE("unused memory says which way it errs") {
    const auto totals_of = [](const Job& job, const Measurement& measurement) {
        UseTotals totals;
        for (const RunUse& use : uses_of(under(job, {measurement}))) totals.add(use);
        return totals;
    };
    Job job = ended_job("COMPLETED", "1000M", 0, 1000, mib(400));
    CHECK(totals_of(job, kernels_peak).unused_mib_seconds == 600'000);
    CHECK(bound_of_unused(totals_of(job, kernels_peak)) == Bound::at_least);
    CHECK(bound_of_unused(totals_of(job, slurms_samples)) == Bound::at_most);
    job.runs[0].steps[0].max_rss = mib(990);
    CHECK(bound_of_unused(totals_of(job, kernels_peak)) == Bound::unknown);
    job.runs[0].peak = Peak{mib(100)};
    CHECK(totals_of(job, kernels_peak).unused_mib_seconds == 900'000);
    CHECK(bound_of_unused(totals_of(job, kernels_peak)) == Bound::exact);
    job.runs[0].state = RunState::running;
    CHECK(totals_of(job, kernels_peak).runs() == 0);
}
