// The next size, its ceiling, and the history behind it. replay_test.cpp has them on real kills.
#include "kills/diagnosis.h"
#include "model/record.h"
#include "policy/next_request.h"
#include "policy/sizing.h"
#include "samples/need_sampler.h"
#include "support.h"
#include "text/hints.h"
#include "text/memory_use.h"

#include <algorithm>
#include <random>

using namespace oomwhy;
using namespace oomwhy::test;
using namespace std::chrono_literals;
using Per = MemoryRequest::Per;
using Source = RequestLimit::Source;

namespace {

// A kill at the job's limit, which tests change before they ask for its advice.
struct AdviceCase {
    explicit AdviceCase(std::uint64_t limit_mib) : allocation(allocation_of(limit_mib)) {
        kill.verdict = {Cause::job_limit};
        kill.limit.size = mib(limit_mib);
        kill.victim = Victim{"a", 1, mib(limit_mib)};
    }
    JobInfo& job() { return *allocation.controller; }
    Advice advice() const {
        StepMemory memory;
        memory.job.limit = *allocation.job;
        (is_at_step_limit(kill) ? memory.step : memory.job).limit = *kill.limit.size;
        return advise(kill, memory, {}, allocation);
    }
    // Its record has to give the same.
    std::string hint() const {
        const Incident incident = {{}, kill, advice()};
        if (!incident.advice.option_is_assumed)
            CHECK(hint_text(*through_comment(incident).incident()) == hint_text(incident));
        return hint_text(incident);
    }
    // Processes named as the victim, which is the first. Each is its resident MiB and its address space.
    void set_processes(std::vector<std::pair<std::uint64_t, std::uint64_t>> sizes, std::uint64_t still_to_touch) {
        kill.victim = Victim{"a", 1, mib(sizes[0].first), mib(sizes[0].second), mib(still_to_touch)};
        ProcessGroup group = {"a", sizes.size(), {}, mib(sizes[0].first), mib(sizes[1].first)};
        for (const auto& [resident, address_space] : sizes) {
            group.total = group.total + mib(resident);
            group.address_space = group.address_space + mib(address_space);
        }
        kill.limit.largest = {group};
    }
    void grow_steadily(std::uint64_t mib_per_minute, std::chrono::seconds duration) {
        kill.limit.trend = Trend{Trend::Shape::steady, {}, duration, mib(mib_per_minute), {}, {}};
    }

    Allocation allocation;
    Kill kill;
};

template <typename Size> Trend trend_of(std::chrono::seconds end, Size size_at) {
    History history;
    for (auto time = 0s; time < end; time += std::clamp(time / 20, 1s, 30s))
        history.add(time, mib(size_at(time.count())));
    return history.trend(end, mib(1000), mib(1000)).value();
}

// Each sample is resident and writable MiB, beside 50 MiB of libraries.
std::optional<Bytes> still_to_touch(std::initializer_list<std::pair<std::uint64_t, std::uint64_t>> samples) {
    std::optional<ProcessGrowth> growth;
    for (const auto& [resident, writable] : samples) {
        const ProcessSize size = {mib(writable + 50), mib(resident), mib(writable)};
        growth ? growth->add(size) : static_cast<void>(growth.emplace(size));
    }
    return growth->still_to_touch();
}

} // namespace

TEST_CASE("the hint follows what filled the limit, in the job's own option") {
    AdviceCase one(8192);
    CHECK(one.hint() == "it needs more than this: try --mem=18G (a guess: nothing shows how much it needs)");
    one.job().request = MemoryRequest{Per::gpu, mib(4096)};
    one.kill.limit.in_use = InUse{{mib(100), Bytes(), mib(8000), {}, {}}};
    CHECK(starts_with(one.hint(), "writes outran the file system: sync more often, or try --mem-per-gpu=8900M "));
    one.job().request = MemoryRequest{};
    one.kill.limit.in_use.reset();
    CHECK(one.hint() == "use more nodes or a larger one: the job has all of this node's memory");
    one.kill.limit.size = mib(4096);
    CHECK(one.hint() == "this job's request did not set that limit: show this message to the administrators");
}

TEST_CASE("an allocation is told from address space that is never touched") {
    CHECK(still_to_touch({{20, 120}, {20, 120}, {200, 920}}) == mib(620));    // Threads' stacks, then an array.
    CHECK(still_to_touch({{20, 120}, {100, 920}, {200, 920}}) == mib(620));   // The same, seen half-way.
    CHECK(still_to_touch({{50, 800}, {200, 800}}) == mib(600));               // Allocated before the first sample.
    CHECK(still_to_touch({{20, 800}, {20, 800}, {200, 800}}) == mib(600));    // Allocated long before its use.
    CHECK(still_to_touch({{20, 1020}, {100, 1100}, {200, 1200}}) == Bytes()); // A leak beside a gibibyte of stacks.
    CHECK(still_to_touch({{20, 1020}, {190, 1195}, {200, 1200}}) <= mib(5));  // The same, in uneven pieces.
    CHECK(still_to_touch({{200, 900}, {200, 900}, {200, 900}}) == Bytes());   // Another process was growing.
    CHECK(still_to_touch({{20, 900}, {200, 900}, {200, 900}}) == mib(700));   // Sampled at the limit.
    CHECK(still_to_touch({{20, 120}, {20, 120}, {360, 500}}) == mib(40));     // One array, nearly filled.
    CHECK(still_to_touch({{20, 120}, {200, 300}, {360, 500}}) == Bytes());    // The latest of many.
    CHECK(still_to_touch({{20, 120}, {20, 120}, {300, 500}, {360, 500}}) == mib(40)); // The one array, seen late.
    CHECK(!still_to_touch({{195, 900}, {200, 900}}));
}

TEST_CASE("an allocation is taken for the last only if little of it is left, or more than a guess would give") {
    AdviceCase job(1000);
    const auto next_with_rest = [&job](std::uint64_t rest) {
        job.kill.victim->still_to_touch = mib(rest);
        return job.advice().next_size;
    };
    CHECK(next_with_rest(100) == mib(1400));
    CHECK(next_with_rest(160) == mib(2200)); // One of a series, as when pandas joins frames.
    CHECK(next_with_rest(800) == mib(2200));
    CHECK(next_with_rest(4000) == mib(5500));
}

TEST_CASE("workers that have not all grown, and one that is far above the others") {
    AdviceCase pool(150);
    pool.kill.victim = Victim{"a", 1, mib(20), mib(23)};
    pool.kill.limit.largest = {{"a", 16, mib(148), mib(20), mib(19), mib(300)}};
    pool.allocation.cpu_count = 1;
    CHECK(pool.advice().basis == Basis::workers);
    CHECK(pool.advice().next_size == mib(370));
    CHECK(starts_with(self_sizing_text({{}, pool.kill, pool.advice()}), "16 processes on 1 CPU: "));

    AdviceCase ranks(200);
    ranks.kill.victim = Victim{"a", 1, mib(154), mib(354)};
    ranks.kill.limit.largest = {{"a", 4, mib(193), mib(154), mib(13), mib(354 + 3 * 213)}};
    CHECK(ranks.advice().basis == Basis::guess);
    CHECK(largest_text(ranks.kill.limit, ranks.kill.victim) ==
          "one \"a\" of 154 MiB, far above the other 3, of up to 13 MiB");
    ranks.kill.limit.largest[0].address_space = mib(4 * std::uint64_t{354}); // They are only behind.
    CHECK(ranks.advice().basis == Basis::workers);
}

TEST_CASE("a history tells a leak from a jump, over seconds or days") {
    const std::chrono::seconds end = GENERATE(40s, 4800s, 500'000s);
    const auto length = static_cast<std::uint64_t>(end.count());
    const Trend leak = trend_of(end, [=](auto time) { return 200 + 800 * static_cast<std::uint64_t>(time) / length; });
    CHECK(leak.shape == Trend::Shape::steady);
    CHECK(Bytes(length).scaled(leak.growth_per_minute, mib(800)).count() >= 54);
    CHECK(Bytes(length).scaled(leak.growth_per_minute, mib(800)).count() <= 66);
    const Trend jump = trend_of(end, [](auto /*time*/) { return 150U; });
    CHECK((jump.shape == Trend::Shape::jump && jump.jump_time <= 30s && jump.level.count() / mib(1).count() >= 149));
    CHECK(!trend_of(end, [=](auto time) { return static_cast<std::uint64_t>(time) < length / 2 ? 100U : 950U; }).shape);
    CHECK(!trend_of(end, [](auto /*time*/) { return 950U; }).shape);

    FullLimit limit;
    limit.size = mib(1000);
    limit.trend = jump;
    CHECK(
        starts_with(history_text(limit, false), "|___________________^|  stayed near 150 MiB, then reached the limit"));
    CHECK(contains(history_text(limit, true), "\u2582\u2588|"));
}

TEST_CASE("steady growth is followed to the time limit, within reason") {
    AdviceCase leak(1000);
    leak.kill.limit.trend = trend_of(1000s, [](auto time) { return static_cast<std::uint64_t>(time); });
    CHECK(leak.advice().basis == Basis::guess);
    leak.job().time_limit = 10min;
    CHECK((leak.advice().basis == Basis::growth && leak.advice().next_size == mib(2000)));
    leak.job().time_limit = 48h;
    CHECK(leak.advice().next_size == Bytes::gib(3));
}

TEST_CASE("steady growth is called that however many processes share it, and a capped size says how long it lasts") {
    AdviceCase ranks(160);
    ranks.allocation.cpu_count = 4;
    ranks.set_processes({{46, 52}, {42, 48}, {37, 43}, {33, 39}}, 0);
    ranks.grow_steadily(320, 30s);
    const std::string leak = "it was still growing, as when a program loads data or leaks: ";
    ranks.job().time_limit = 10min;
    CHECK(ranks.hint() == leak + "try --mem=480M (capped at three times the limit); at this rate that lasts about "
                                 "90 s");
    ranks.job().site_limits = SiteLimits{{{Source::qos, RequestLimit::Per::job, mib(320)}}, true};
    CHECK(ranks.advice().lasts == 60s);
    ranks.job().site_limits = Failure{};
    ranks.grow_steadily(16, 600s);
    CHECK(ranks.hint() == leak + "try --mem=390M (an estimate from its growth and its time limit)");
    ranks.job().time_limit.reset();
    CHECK(ranks.hint() == leak + "try --mem=350M (a guess: nothing shows how much it needs); at this rate that lasts "
                                 "about 22 min");
}

TEST_CASE("a worker that grows alone is one large process, with or without a time limit") {
    AdviceCase pool(250);
    pool.set_processes({{150, 170}, {50, 70}, {50, 70}, {8, 28}}, 0);
    pool.grow_steadily(300, 30s);
    CHECK(pool.advice().basis == Basis::workers);
    pool.kill.victim->grew_alone = true;
    CHECK(starts_with(largest_text(pool.kill.limit, pool.kill.victim), "one \"a\" of 150 MiB, far above the other 3"));
    CHECK(starts_with(pool.hint(), "it was still growing"));
    pool.job().time_limit = 10min;
    CHECK(starts_with(pool.hint(), "it was still growing"));
}

TEST_CASE("shared memory is to be deleted only if no process is using it") {
    AdviceCase block(120);
    MemoryStat& stat = block.kill.limit.in_use.emplace().stat;
    stat.shared = mib(100);
    CHECK(contains(block.hint(), "delete them"));
    stat.mapped = mib(100);
    CHECK(starts_with(block.hint(), "its processes share a block of memory, which counts once: try"));
}

TEST_CASE("no size is advised once --mem-update has lowered the limit") {
    AdviceCase lowered(100);
    lowered.job().lowers_its_memory = true;
    CHECK(lowered.advice().next_size);
    lowered.job().was_resized = true;
    CHECK((!lowered.advice().next_size && starts_with(lowered.hint(), "--mem-update had lowered its limit")));
}

TEST_CASE("a pool's parent and its idle workers are not counted as workers") {
    AdviceCase pool(100); // The parent's threads reserve 216 MiB.
    const auto fits = [&pool](Basis basis, std::uint64_t need) {
        const Advice advice = pool.advice();
        INFO(pool.hint());
        CHECK(advice.basis == basis);
        CHECK((advice.next_size >= mib(need) && advice.next_size <= mib(need).percent(150)));
    };
    pool.set_processes({{92, 220}, {8, 236}, {7, 20}}, 115); // One task of 200 MiB.
    fits(Basis::allocation, 215);
    pool.set_processes({{95, 250}, {38, 266}, {37, 50}}, 142); // The same, after large imports.
    fits(Basis::allocation, 242);
    pool.set_processes({{55, 220}, {45, 220}, {8, 236}}, 152); // Two tasks.
    fits(Basis::workers, 415);
    pool.set_processes({{55, 2020}, {45, 2020}, {8, 236}, {7, 20}, {7, 20}}, 1952); // Two tasks for four workers.
    fits(Basis::workers, 4015);
    pool.set_processes({{48, 61}, {47, 60}, {8, 236}}, 0); // Two that grow in small pieces.
    CHECK(pool.advice().basis == Basis::guess);

    pool.allocation.cpu_count = 4; // Four ranks, of which the last has not allocated yet.
    pool.set_processes({{40, 220}, {30, 220}, {25, 220}, {5, 20}}, 165);
    fits(Basis::workers, 820);
}

TEST_CASE("a buffer that a program picked is named as such") {
    AdviceCase job(120);
    job.kill.victim = Victim{"samtools", 1, mib(118), mib(790), mib(650)};
    const std::string samtools = "\"samtools\" picks the size of its own buffer for sorting: make that smaller with -m";
    CHECK(starts_with(job.hint(), samtools));
    job.kill.victim = Victim{"bwa", 1, mib(70)};
    job.kill.limit.largest = {{"bwa", 1, mib(70), mib(70)}, {"samtools", 1, mib(48), mib(48)}};
    CHECK(starts_with(job.hint(), samtools));
    job.kill.limit.largest[1].total = mib(3);
    CHECK(starts_with(job.hint(), "it needs more than this"));

    job.kill.victim = Victim{"other", 1, mib(118), mib(790), mib(650)};
    job.grow_steadily(120, 60s);
    CHECK(starts_with(job.hint(), "it may be reading into a buffer whose size it picked"));
}

TEST_CASE("a step that has the memory of some of the job's CPUs is told so") {
    AdviceCase step(50);
    step.kill.verdict = {Cause::step_limit};
    step.allocation = allocation_of(200, 50);
    step.allocation.cpu_count = 1;
    CHECK(starts_with(step.hint(), "it needs more than this: try srun --mem=110M "));
    step.job().request = MemoryRequest{Per::cpu, mib(50)};
    CHECK(starts_with(step.hint(), "the step has 1 of the job's 4 CPUs here, and so only that share of "
                                   "its memory; give it more CPUs with srun -c, or try srun --mem-per-cpu=110M "));
    step.job().request = MemoryRequest{Per::cpu, mib(25)};
    step.allocation.cpu_count = 2;
    step.kill.victim->still_to_touch = mib(900);
    CHECK(contains(step.hint(), "try srun --mem-per-cpu=100M (the most that the job's own allocation allows"));
    step.allocation.cpu_count = 8; // By srun's own --mem.
    CHECK(starts_with(step.hint(), "it needs more than this: try srun --mem=200M "));
}

TEST_CASE("memory for each CPU is scaled from the request, where a core's other thread has none") {
    AdviceCase job(400);
    job.job().request = MemoryRequest{Per::cpu, mib(400)};
    job.job().cpu_count = 2;
    CHECK(contains(job.hint(), "try --mem-per-cpu=870M "));
}

TEST_CASE("a request above MaxMemPerCPU means more CPUs") {
    AdviceCase job(120);
    job.job().cpu_count = 3;
    job.job().site_limits = SiteLimits{{{Source::max_mem_per_cpu, RequestLimit::Per::cpu, mib(50)}}, true};
    CHECK(!exceeded_max_per_cpu({Per::node, mib(150)}, job.job()));
    CHECK(exceeded_max_per_cpu({Per::node, mib(151)}, job.job()) == mib(50));

    job.job().cpu_count = 6;
    job.job().request = MemoryRequest{Per::cpu, mib(20)};
    CHECK(contains(job.hint(), "try --mem-per-cpu=44M (a guess"));
    job.job().cpu_count = 5;
    job.job().request = MemoryRequest{Per::cpu, mib(24)}; // The next, 52M, would be divided.
    CHECK(contains(job.hint(), "M in place of --mem-per-cpu"));
    CHECK(contains(job.hint(), "did you mean --mem-per-cpu=24G?"));
    job.job().request_is_default = true;
    CHECK((job.advice().option == Per::node && !contains(job.hint(), "in place of")));
    job.job().request_is_default = false;
    job.job().cpu_count = 3;
    job.job().request = MemoryRequest{Per::cpu, mib(40)}; // What Slurm makes of -c1 --mem-per-cpu=120M.
    CHECK(job.advice().next_size > mib(120));
    CHECK(contains(job.hint(), "M in place of --mem-per-cpu"));

    Incident incident = {{}, job.kill, job.advice()};
    incident.advice.max_per_cpu = mib(50);
    CHECK(ends_with(hint_text(*through_comment(incident).incident()),
                    "; that means more CPUs here, where MaxMemPerCPU is 50M"));
}

TEST_CASE("each kind of ceiling is turned into the job's own option") {
    AdviceCase job(400); // On each of two nodes, with four CPUs each.
    job.job() = JobInfo{mib(800), 2, MemoryRequest{Per::cpu, mib(100)}, "", 0};
    job.job().cpu_count = 8;
    const auto next_under = [&](RequestLimit limit) {
        job.job().site_limits = SiteLimits{{limit}, true};
        return job.advice().next_size;
    };
    CHECK(next_under({Source::max_mem_per_node, RequestLimit::Per::node, mib(603)}) == mib(150));
    CHECK(next_under({Source::qos, RequestLimit::Per::job, mib(1000)}) == mib(125));
    CHECK(!next_under({Source::largest_node, RequestLimit::Per::node, mib(400)}));
    CHECK(contains(job.hint(), "it already has the most that the partition's largest node allows"));
}

TEST_CASE("the next size is above the failed request, never above the ceiling, and finely rounded") {
    std::mt19937_64 random(1); // A failure must repeat.
    const auto any_size = [&random] { return mib(1 + random() % (1ULL << (random() % 22))); };
    for (int round = 0; round < 5000; ++round) {
        const Bytes size = any_size();
        REQUIRE((round_up_request(size) >= size && round_up_request(size) <= size.percent(110)));

        AdviceCase one(size.count() / mib(1).count());
        one.allocation.node_ram = Failure{};
        const Bytes ceiling = any_size();
        one.job().site_limits = SiteLimits{{{Source::qos, RequestLimit::Per::job, ceiling}}, true};
        one.job().time_limit = std::chrono::minutes(random() % 10'000);
        one.kill.victim = Victim{"a", 1, any_size(), any_size(), any_size(), random() % 2 == 0};
        if (random() % 2 == 0)
            one.kill.limit.largest = {{"a", random() % 100, any_size(), any_size(), any_size(), any_size()}};
        if (random() % 2 == 0) one.kill.limit.trend = Trend{Trend::Shape::steady, {}, {}, any_size(), {}, {}};
        const auto next = one.advice().next_size;
        REQUIRE(next.has_value() == (ceiling > size));
        REQUIRE((!next || (*next > size && *next <= ceiling)));
    }
}

TEST_CASE("with no word of the job's option, the hint still has a size") {
    AdviceCase job(100);
    job.allocation.controller = Failure{};
    CHECK(starts_with(job.hint(), "it needs more than this: try --mem=220M or its equivalent (a guess"));
}

TEST_CASE("a default and a forgotten unit are named") {
    AdviceCase job(4);
    CHECK(starts_with(job.hint(), "a size with no unit is in MiB: did you mean --mem=4G? If not, try --mem=9M"));
    job.job().request = MemoryRequest{Per::cpu, mib(4)};
    job.job().request_is_default = true;
    job.job().cpu_count = 1;
    CHECK(starts_with(job.hint(), "it needs more than this: try --mem=9M"));
    CHECK(contains(default_request_text(job.advice()), "#SBATCH lines after a script's first command are ignored"));
}

TEST_CASE("a healthy step's peak leaves out file cache, and misses no spike that can be known") {
    CHECK(estimate_peak({mib(3), mib(390), mib(399), mib(9)}).value().size == mib(3));
    CHECK(estimate_peak({mib(3), mib(390), mib(399), mib(200)}).value().size == mib(200));
    CHECK(estimate_peak({mib(3), Bytes(), mib(300), mib(40)}).value().size == mib(300));
    CHECK(!estimate_peak({}));
}

TEST_CASE("a peak waits for lagging statistics only where they could change it") {
    CHECK(may_hide_cache({mib(1), mib(1), mib(164), mib(61)}, mib(100)));
    CHECK(!may_hide_cache({mib(1), mib(50), mib(164), mib(61)}, mib(50)));
    CHECK(!may_hide_cache({mib(1), mib(1), mib(4000), mib(61)}, mib(100)));
    CHECK(!may_hide_cache({mib(1), Bytes(), mib(40), mib(1)}, mib(30)));
    CHECK(!may_hide_cache({}, mib(100)));
}
