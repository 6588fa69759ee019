// Captured kills through the real reader and diagnosis: whole, and with evidence taken away.
#include "capture.h"
#include "kills/diagnosis.h"
#include "kills/kernel_log_lines.h"
#include "kills/kill_reader.h"
#include "model/record.h"
#include "policy/advice.h"
#include "policy/next_size.h"
#include "text/memory_use.h"
#include "text/report.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <bitset>
#include <random>

using namespace oomwhy;
using namespace oomwhy::test;

namespace {

// Every subset of these is tried. The figures that decide no cause go at random.
enum Piece {
    snapshot,
    summary_line,
    killed_line,
    task_pid,
    kill_count,
    step_ooms,
    job_ooms,
    parent_ooms,
    step_limit,
    job_limit,
    piece_count
};
using Lost = std::bitset<piece_count>;

// Serves a capture's files from memory, since there are thousands of replays.
class Replay : public CgroupSource {
public:
    explicit Replay(const Capture& capture, const Tree& tree)
        : CgroupSource(capture.member.version, {tree.root()}), capture_(capture), tree_(tree) {}

    Reading<std::string> read(const std::string& cgroup, std::string_view file) const override {
        const auto found = files_->find(cgroup + "/" + std::string(file));
        if (found == files_->end()) return Failure::of_errno(std::string(file), ENOENT);
        if (!is_lost(cgroup, file)) return found->second;
        return damage_ == 0 ? Reading<std::string>(Failure::of_errno(std::string(file), EIO))
                            : std::string(damage_ == 1 ? "" : "oom_kill \n1");
    }

    std::vector<KillEvidence> run(Lost lost, unsigned seed) {
        std::minstd_rand random(seed);
        lost_ = lost;
        damage_ = random() % 3;
        loses_figures_ = lost.any() && random() % 2 == 0;
        const bool overrun = lost.any() && random() % 2 == 0;
        for (const auto& [cgroup, count] : capture_.notifications) {
            const std::string control = cgroup + "/cgroup.event_control";
            lost[ooms_of(cgroup)] ? tree_.remove(control) : tree_.write(control, "");
        }
        FakeKernelLog log;
        files_ = &capture_.before;
        KillReader reader(log.take_reader(), this, capture_.cgroups, std::chrono::seconds(5));
        files_ = &capture_.after;
        for (const auto& [cgroup, count] : capture_.notifications) {
            const auto request = read_file(path_of(cgroup, "cgroup.event_control"));
            if (request) ::eventfd_write(std::stoi(*request), std::stoul(count));
        }
        bool in_snapshot = false;
        for (const std::string& record : capture_.records) {
            const std::string line = record.substr(record.find(';') + 1);
            const auto kill = parse_killed_line(line);
            const bool is_summary = starts_with(line, "oom-kill:") || starts_with(line, "Task in ");
            const Piece piece = kill ? killed_line : is_summary ? summary_line : snapshot;
            in_snapshot = in_snapshot || starts_with(line, "memory: usage");
            if (kill && !lost[task_pid]) reader.add_task(kill->pid);
            if (lost[piece] || (lost.any() && piece == snapshot && !in_snapshot)) continue;
            overrun ? log.add_record(record) : log.add_line(line); // A rate limit leaves no gap in the numbers.
            if (piece != summary_line || !lost[killed_line]) reader.read_kernel_log();
        }
        if (lost[killed_line]) log.add_line("x invoked oom-killer: gfp_mask=0"); // Or the reader would wait for it.
        return reader.take_kills(std::chrono::hours(1));
    }

private:
    Piece ooms_of(const std::string& cgroup) const {
        return is_within(cgroup, capture_.cgroups.tasks) ? step_ooms
               : cgroup == capture_.cgroups.job          ? job_ooms
                                                         : parent_ooms;
    }
    bool is_lost(const std::string& cgroup, std::string_view file) const {
        const MemoryFileNames& names = memory_files(version());
        if (file == names.kills) return lost_[kill_count];
        if (file == "memory.events.local") return lost_[ooms_of(cgroup)];
        if (file == names.limit && ooms_of(cgroup) != parent_ooms)
            return lost_[ooms_of(cgroup) == job_ooms ? job_limit : step_limit];
        return loses_figures_;
    }

    const Capture& capture_;
    const Tree& tree_;
    const Files* files_ = nullptr;
    Lost lost_;
    std::uint64_t damage_ = 0;
    bool loses_figures_ = false;
};

Allocation allocation_in(const Capture& capture) {
    const std::map<Cause, std::uint64_t> job_mib = {{Cause::step_limit, 500},   {Cause::nested_limit, 200},
                                                    {Cause::parent_limit, 900}, {Cause::node_memory, 3500},
                                                    {Cause::numa_memory, 500},  {Cause::job_limit, 100}};
    Allocation allocation =
        allocation_of(job_mib.at(capture.cause.value()), capture.cause == Cause::step_limit ? 100 : 0);
    allocation.node_ram = Failure{};
    return allocation;
}

} // namespace

TEST_CASE("each captured kill is explained as it was") {
    std::string reports;
    REQUIRE(captures().size() >= 18);
    for (const Capture& capture : captures()) {
        INFO(capture.name);
        const Tree tree(capture.after);
        const auto kills = Replay(capture, tree).run({}, 0);
        REQUIRE(kills.empty() == !capture.cause);
        if (kills.empty()) continue;
        const Allocation allocation = allocation_in(capture);
        const Kill kill = diagnose_kill(kills.front(), allocation).value();
        CHECK(kill.verdict.cause == capture.cause);
        CHECK(kill.verdict.certain);
        const Incident incident = {
            {"n1", 7, "0", {}, {}, 1000}, kill, advise(kill, kills.front().memory, {}, allocation)};
        reports += "== " + capture.name + "\n" + report_text(incident) + "\n" + encode_record({incident}, 1024) + "\n";
        // The record gives the same advice as the report.
        CHECK(lines_of(recorded_report_text(through_comment(incident), incident.where)).back() ==
              lines_of(report_text(incident)).back());
    }
    check_snapshot("captured-reports.snapshot", reports);
}

TEST_CASE("the kernel's report alone gives the size of an array, and is not misled by a JVM") {
    const auto advice_for = [](const std::string& program) {
        const Capture& capture = capture_named("linux-6.12-v2/job-limit." + program);
        const Tree tree(capture.after);
        const KillEvidence evidence = Replay(capture, tree).run({}, 0).at(0);
        const Allocation allocation = allocation_of(100); // On a node with room for all that the JVM reserves.
        return advise(diagnose_kill(evidence, allocation).value(), evidence.memory, {}, allocation);
    };
    for (const char* program : {"numpy", "r"}) { // Each needs about 800 MiB.
        const Advice advice = advice_for(program);
        CHECK((advice.basis == Basis::allocation && advice.next_size > mib(830) && advice.next_size <= mib(1200)));
    }
    for (const char* program : {"jvm", "grow"}) {
        const Advice advice = advice_for(program);
        CHECK((advice.basis == Basis::guess && advice.next_size == mib(220)));
    }
}

TEST_CASE("statistics that fall short of the usage are not repeated") {
    const Capture& capture = capture_named("linux-7.2-v2/job-limit.tmpfs-lagging");
    const Tree tree(capture.after);
    KillEvidence evidence = Replay(capture, tree).run({}, 0).at(0);
    const MemoryStat lagging = evidence.logged->snapshot.value().stat.value();
    REQUIRE(lagging.shared < Bytes::mib(30));
    const auto in_use = [&] { return diagnose_kill(evidence, allocation_in(capture)).value().limit.in_use; };

    CHECK(in_use().value().stat.shared == Bytes::mib(80));
    evidence.memory.job.stat = lagging;
    CHECK(in_use().value().stat.shared == Bytes::mib(80));
    evidence.memory.step.stat = lagging;
    CHECK(!in_use());
}

TEST_CASE("swap is given and counted though the statistics lag") {
    const Capture& capture = capture_named("linux-7.2-v2/job-limit.tmpfs-lagging");
    const Tree tree(capture.after);
    KillEvidence evidence = Replay(capture, tree).run({}, 0).at(0);
    (*evidence.logged).snapshot.value().swap = Bytes::mib(150);
    FullLimit limit = diagnose_kill(evidence, allocation_in(capture)).value().limit;

    CHECK(in_use_text(limit, {}) == "150 MiB in swap at the kill; 80 MiB of files kept in memory, after the kill");
    limit.in_use.reset();
    CHECK(in_use_text(limit, {}) == "150 MiB in swap at the kill");
    CHECK(estimate_need(Bytes::mib(100), limit, {}, {}, 1).need >= Bytes::mib(250));
}

TEST_CASE("without the kernel log, the counters give the cause") {
    for (const Capture& capture : captures()) {
        if (!capture.cause) continue;
        INFO(capture.name);
        const Tree tree(capture.after);
        Replay replay(capture, tree);
        std::vector<KillEvidence> kills;
        for (unsigned seed = 1; kills.empty() || !kills.front().memory.job.usage; ++seed) {
            kills = replay.run(Lost().set(snapshot).set(summary_line).set(killed_line), seed);
            REQUIRE(kills.size() == 1);
        }
        const bool uncounted = capture.cause == Cause::nested_limit && capture.member.version == CgroupVersion::v1;
        const Cause expected = uncounted                             ? Cause::undetermined
                               : capture.cause == Cause::numa_memory ? Cause::node_memory
                                                                     : capture.cause.value();
        CHECK(decide(kills.front()).value().cause == expected);
    }
}

TEST_CASE("with any evidence taken away, nothing false is stated as certain") {
    for (const Capture& capture : captures()) {
        const Tree tree(capture.after);
        Replay replay(capture, tree);
        std::vector<std::string> falsehoods;
        for (unsigned subset = 0; subset < 1U << piece_count; ++subset) {
            for (const KillEvidence& evidence : replay.run(subset, subset * 7919 + 1)) {
                const auto kill = diagnose_kill(evidence, capture.cause ? allocation_in(capture) : Allocation{});
                if (!kill) continue;
                const Verdict& verdict = kill->verdict;
                const bool wrong_cause =
                    verdict.certain && verdict.cause != capture.cause && verdict.cause != Cause::undetermined;
                const bool rules_out_truth =
                    std::count(verdict.ruled_out.begin(), verdict.ruled_out.end(), capture.cause) != 0;
                if (!capture.cause || wrong_cause || rules_out_truth || kill->within_allocation == false) {
                    falsehoods.push_back(Lost(subset).to_string() + " " + headline({{}, *kill}));
                }
            }
        }
        INFO(capture.name);
        CHECK(falsehoods == std::vector<std::string>());
    }
}
