#include "diagnosis/advice.h"
#include "diagnosis/stall.h"
#include "report/phrases.h"
#include "support.h"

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

std::optional<Stall> after_a_minute(const StepMemory& memory, int waiting_percent) {
    StallDetector detector(30s);
    for (auto time = 0s; time <= 60s; time += 5s) {
        const auto waited = std::chrono::microseconds(time) * waiting_percent / 100;
        if (auto stall = detector.add_sample(time, memory, waited)) return stall;
    }
    return std::nullopt;
}

} // namespace

TEST_CASE("only a rise in the kill counter or the kernel's record proves a kill") {
    KillEvidence evidence;
    evidence.ooms = {std::uint64_t{0}, std::uint64_t{0}, std::uint64_t{9}, std::uint64_t{0}};
    CHECK(!decide(evidence));
    evidence.kills = std::uint64_t{0};
    evidence.record = KernelKill{};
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
    allocation.controller = JobRecord{mib(400), 2, MemoryRequest{MemoryRequest::Per::cpu, mib(100)}, "", 0};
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
    evidence.record = KernelKill{};
    (*evidence.record).shortage = Shortage::node_or_numa;
    evidence.memory.job.peak = mib(900);
    CHECK(!diagnose_kill(evidence, allocation_of(100)).value().within_allocation);
    (*evidence.record).held = mib(800);
    CHECK(diagnose_kill(evidence, allocation_of(100)).value().within_allocation == false);
}

TEST_CASE("a stall needs a limit full of unreclaimable memory and much waiting, for 30 s") {
    CHECK(after_a_minute(memory_of(101, 0), 90).value().duration == 30s);
    CHECK(after_a_minute(memory_of(101, 0), 90).value().limit.size == mib(100));
    CHECK(!after_a_minute(memory_of(1, 99), 28));
    CHECK(!after_a_minute(memory_of(99, 1), 5));
}

TEST_CASE("a low ulimit is noted only when the task failed by itself") {
    CHECK(
        (failed_by_itself(1 << 8) && failed_by_itself(SIGABRT) && !failed_by_itself(0) && !failed_by_itself(SIGTERM)));
    using Ulimit = LowUlimit::Source;
    CHECK(find_low_ulimit({{Ulimit::address_space, mib(400)}, {Ulimit::data, mib(300)}}, mib(1000)).value().source ==
          Ulimit::data);
    CHECK(!find_low_ulimit({{Ulimit::address_space, mib(1000)}}, mib(1000)));
    CHECK((had_bus_error(SIGBUS) && had_bus_error(135 << 8) && !had_bus_error(SIGBUS << 8)));
}
