#include "kills/diagnosis.h"
#include "policy/advice.h"
#include "samples/progress.h"
#include "support.h"
#include "text/phrases.h"

#include <csignal>

using namespace oomwhy;
using namespace oomwhy::test;
using namespace std::chrono_literals;

namespace {

std::string audited(Bytes limit, const Allocation& allocation, const Reading<Bytes>& at_start = {}) {
    return audit_phrase(audit_job(limit, at_start, allocation));
}

StepMemory memory_of(std::uint64_t anonymous_mib, std::uint64_t cache_mib) {
    const CgroupMemory memory = {mib(150), mib(100),
                                 Bytes(),  mib(anonymous_mib + cache_mib),
                                 mib(100), MemoryStat{mib(anonymous_mib), Bytes(), Bytes(), mib(cache_mib), {}}};
    return {memory, memory, {}, {}};
}

template <typename Counters> std::optional<Stall> first_stall(const StepMemory& memory, Counters counters_at) {
    StallDetector detector(30s);
    for (std::uint64_t second = 0; second <= 60; second += 5) {
        if (auto stall = detector.add_sample(std::chrono::seconds(second), memory, counters_at(second))) return stall;
    }
    return std::nullopt;
}

std::optional<Stall> after_a_minute(const StepMemory& memory, int waiting_percent) {
    return first_stall(memory, [=](auto second) { return StallCounters{10ms * waiting_percent * second}; });
}

// The last two are for each second, and stop at `until`.
std::optional<Stall> without_pressure(const StepMemory& memory, int running_percent, std::uint64_t throttled,
                                      Bytes reread, std::uint64_t until = 60) {
    return first_stall(memory, [=](std::uint64_t second) {
        return StallCounters{
            {}, 10ms * running_percent * second, throttled * std::min(second, until), reread * std::min(second, until)};
    });
}

} // namespace

TEST_CASE("only a rise in the kill counter or the kernel's record proves a kill") {
    KillEvidence evidence;
    evidence.ooms = {std::uint64_t{0}, std::uint64_t{0}, std::uint64_t{9}, std::uint64_t{0}};
    CHECK(!decide(evidence));
    evidence.kills = std::uint64_t{0};
    evidence.logged = KernelKill{};
    CHECK(!decide(evidence));
    evidence.kills = std::uint64_t{1};
    CHECK(decide(evidence).value().certain);
    evidence.ooms_may_be_old = true;
    CHECK(!decide(evidence).value().certain);
    evidence.ooms.parent = std::uint64_t{1};
    CHECK(decide(evidence).value().ruled_out == std::vector{Cause::step_limit, Cause::nested_limit});
}

TEST_CASE("the audit allows for cgroup.conf") {
    Allocation allocation = allocation_of(1000);
    allocation.controller = Failure{};
    SiteSettings& site = *allocation.site;
    CHECK(audited(mib(1000), allocation) == "1000 MiB, as allocated");
    CHECK(audited(mib(2000), allocation) ==
          "2000 MiB, but 1000 MiB was allocated and no cgroup.conf setting explains that");
    CHECK(audit_job(mib(990), {}, allocation).result == AuditResult::mismatch);
    site.max_ram_percent = 98;
    CHECK(audited(mib(990), allocation) ==
          "990 MiB: 1000 MiB allocated and probably capped at MaxRAMPercent=98% of the node");
    site.allowed_ram_percent = 33.3; // Slurm's own figure is 33.33.
    CHECK(audited(mib(1000).percent(33.33), allocation) == "333 MiB: 1000 MiB allocated x AllowedRAMSpace=33.3%");
    site.constrain_ram = false;
    site.allowed_swap_percent = 10;
    CHECK(audited(mib(1100), allocation) == "1100 MiB: 1000 MiB allocated plus AllowedSwapSpace=10%");
    allocation.site = Failure{"cgroup.conf", "unlisted"};
    CHECK(audited(mib(2000), allocation) == "2000 MiB, not checked against the allocation (cgroup.conf: unlisted)");
}

TEST_CASE("AllocTRES is not divided among uneven nodes") {
    Allocation allocation = allocation_of(300);
    allocation.controller = JobInfo{mib(400), 2, MemoryRequest{MemoryRequest::Per::cpu, mib(100)}, "", 0};
    CHECK(audited(mib(300), allocation) == "300 MiB, as allocated (AllocTRES mem=400M over 2 nodes)");
    allocation.release = {20, 11};
    CHECK(audit_job(mib(300), {}, allocation).result == AuditResult::not_checked);
    allocation.job = mib(600);
    CHECK(audit_job(mib(600), {}, allocation).result == AuditResult::mismatch);
}

TEST_CASE("a limit that 26.05 may have lowered with the allocation is no mismatch") {
    Allocation allocation = allocation_of(200);
    CHECK(audit_job(mib(100), mib(200), allocation).result == AuditResult::mismatch);
    allocation.release = {26, 5};
    CHECK(audit_job(mib(100), mib(200), allocation).result == AuditResult::not_checked);
    (*allocation.controller).memory = mib(100);
    CHECK(audit_job(mib(100), mib(200), allocation).result == AuditResult::as_allocated);
}

TEST_CASE("a site that does not allocate memory has not allocated the whole node") {
    CHECK(audited(Bytes::unlimited(), allocation_of(0)) == "not enforced: this site does not allocate memory to jobs");
}

TEST_CASE("file cache does not put a job over its allocation") {
    KillEvidence evidence;
    evidence.logged = KernelKill{};
    (*evidence.logged).shortage = Shortage::node_or_numa;
    evidence.memory.job.peak = mib(900);
    CHECK(!diagnose_kill(evidence, allocation_of(100)).value().within_allocation);
    (*evidence.logged).held = mib(800);
    CHECK(diagnose_kill(evidence, allocation_of(100)).value().within_allocation == false);
}

TEST_CASE("a stall needs a limit full of unreclaimable memory and much waiting, for 30 s") {
    CHECK(after_a_minute(memory_of(101, 0), 90).value().duration == 30s);
    CHECK(after_a_minute(memory_of(101, 0), 90).value().limit.size == mib(100));
    CHECK(!after_a_minute(memory_of(1, 99), 28));
    CHECK(!after_a_minute(memory_of(99, 1), 5));
}

TEST_CASE("without pressure figures, a stall needs an idle step that is held back, or rereads its pages") {
    CHECK(without_pressure(memory_of(105, 0), 2, 8, Bytes()).value().sign == Stall::Sign::throttling);
    CHECK(without_pressure(memory_of(105, 0), 2, 8, Bytes()).value().percent == 2);
    CHECK(without_pressure(memory_of(95, 5), 2, 0, mib(20)).value().sign == Stall::Sign::rereading);

    CHECK(!without_pressure(memory_of(105, 0), 50, 8, mib(20)));    // It gets on all the same.
    CHECK(!without_pressure(memory_of(105, 0), 0, 0, Bytes()));     // It sleeps.
    CHECK(!without_pressure(memory_of(105, 0), 0, 8, mib(20), 20)); // It had a bad moment, and then slept.
    CHECK(!without_pressure(memory_of(90, 10), 2, 999, Bytes()));   // It copies files through a large buffer.
    CHECK(!without_pressure(memory_of(90, 10), 2, 0, mib(1)));      // Now and then it needs a page again.
    CHECK(!without_pressure(memory_of(1, 99), 2, 999, mib(500)));
    CHECK(!first_stall(memory_of(105, 0), [](auto) { return StallCounters{}; }));
}
