#include "diagnosis/advice.h"
#include "report/phrases.h"
#include "support.h"

#include <csignal>

using namespace oomwhy;
using namespace oomwhy::test;
using namespace std::chrono_literals;

namespace {

Bytes mib(std::uint64_t count) {
    return Bytes::mib(count);
}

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
    StallDetector detector;
    for (auto time = 0s; time <= 60s; time += StallDetector::sample_interval) {
        const auto waited = std::chrono::microseconds(time) * waiting_percent / 100;
        if (auto stall = detector.add_sample(StallDetector::Clock::time_point(time), memory, waited)) return stall;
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

TEST_CASE("the hint follows what filled the limit, in the job's own option") {
    Allocation allocation = allocation_of(8192);
    Incident incident;
    incident.verdict = {Cause::job_limit};
    incident.limit = mib(8192);
    StepMemory memory;
    memory.job.limit = mib(8192);
    const auto hint = [&] { return hint_phrase(incident, advise(incident, memory, {}, allocation)); };
    CHECK(hint() == "it needs more than this: try --mem=12G");
    (*allocation.controller).request = MemoryRequest{MemoryRequest::Per::gpu, mib(4096)};
    incident.in_use = InUse{{mib(100), Bytes(), mib(8000), {}, {}}, {}, false};
    CHECK(hint() == "writes outran the file system: sync more often, or try --mem-per-gpu=6G");
    (*allocation.controller).request = MemoryRequest{};
    incident.in_use.reset();
    CHECK(hint() == "use more nodes or a larger one: the job has all of this node's memory");
    incident.limit = mib(4096);
    memory.job.limit = mib(4096);
    CHECK(hint() == "this job's request did not set that limit: show this message to the administrators");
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
    CHECK(after_a_minute(memory_of(101, 0), 90).value().limit == mib(100));
    CHECK(!after_a_minute(memory_of(1, 99), 28));
    CHECK(!after_a_minute(memory_of(99, 1), 5));
}

TEST_CASE("a low ulimit is noted only when the task failed by itself") {
    CHECK(is_low_ulimit(1 << 8, mib(400), mib(1000)));
    CHECK(is_low_ulimit(SIGABRT, mib(400), mib(1000)));
    CHECK(!is_low_ulimit(0, mib(400), mib(1000)));
    CHECK(!is_low_ulimit(SIGTERM, mib(400), mib(1000)));
    CHECK(!is_low_ulimit(1 << 8, mib(1000), mib(1000)));
}
