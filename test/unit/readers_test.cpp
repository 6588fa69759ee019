// The real readers, on fake cgroup trees.
#include "capture.h"
#include "cgroup/leave.h"
#include "fuzz/properties.h"
#include "kills/kill_reader.h"
#include "node/cgroup_reader.h"
#include "node/proc.h"

#include <unistd.h>

#include <functional>
#include <random>

using namespace oomwhy;
using namespace oomwhy::test;
using namespace std::chrono_literals;

namespace {

const StepCgroups v1_step = {CgroupVersion::v1, "/job_1", "/job_1/step_0", "/job_1/step_0"};
const StepCgroups v2_step = {CgroupVersion::v2, "/job_1", "/job_1/step_0", "/job_1/step_0/user"};

template <typename Value> std::optional<Failure> failure_of(const Reading<Value>& reading) {
    return reading ? std::nullopt : std::optional(reading.failure());
}

std::string mutated(std::string text, const std::vector<std::string>& others, std::mt19937& random) {
    for (auto changes = random() % 4; changes-- > 0;) {
        const std::size_t at = random() % (text.size() + 1);
        const std::string& other = others[random() % others.size()];
        switch (random() % 4) {
        case 0: text.insert(at, 1, static_cast<char>(random())); break;
        case 1: text.erase(at, random() % 20); break;
        case 2: text.insert(at, std::string(random() % 4 == 0 ? random() % 1000 : random() % 20, '9')); break;
        default: text.insert(at, other.substr(random() % (other.size() + 1), random() % 60));
        }
    }
    return text;
}

} // namespace

TEST_CASE("a file that is missing, empty, unreadable or malformed gives a reason that names it, never a value") {
    const Capture& capture = capture_named(GENERATE("linux-6.12-v2/job-limit", "linux-6.1-v1/job-limit"));
    const StepCgroups& cgroups = capture.cgroups;
    using Read = std::function<std::optional<Failure>(const CgroupSource&)>;
    const auto job = [&](auto member) -> Read {
        return [&cgroups, member](const CgroupSource& source) {
            return failure_of(read_step_memory(source, cgroups).job.*member);
        };
    };
    const Read kills = [&](const CgroupSource& source) {
        return failure_of(KillCounter(source, cgroups.tasks).total());
    };
    const Read parent = [&](const CgroupSource& source) {
        return failure_of(read_step_memory(source, cgroups).parent_limit);
    };
    const MemoryFileNames& names = memory_files(cgroups.version);
    const auto in_job = [&](std::string_view file) { return cgroups.job + "/" + std::string(file); };
    std::map<std::string, Read> reads = {
        {in_job(names.limit), job(&CgroupMemory::limit)},
        {in_job(names.usage), job(&CgroupMemory::usage)},
        {in_job(names.peak), job(&CgroupMemory::peak)},
        {in_job("memory.stat"), job(&CgroupMemory::stat)},
        {in_job(cgroups.version == CgroupVersion::v1 ? "memory.memsw.limit_in_bytes" : "memory.swap.max"),
         job(&CgroupMemory::swap_limit)},
        {cgroups.tasks + "/" + std::string(names.kills), kills},
        {ancestors_of(cgroups.job).front() + "/" + std::string(names.limit), parent}};
    if (cgroups.version == CgroupVersion::v2) {
        reads[in_job("memory.high")] = job(&CgroupMemory::throttle);
        reads[in_job("memory.events.local")] = [&](const CgroupSource& source) {
            return failure_of(OomCounter(source, cgroups).totals().job);
        };
    }
    for (const auto& [path, read] : reads) {
        INFO(path);
        const Tree tree(capture.after);
        const CgroupSource source(cgroups.version, {tree.root()});
        CHECK(!read(source));
        for (const Damage damage : {Damage::missing, Damage::empty, Damage::unreadable, Damage::malformed}) {
            tree.damage(path, damage);
            const Failure failure = read(source).value_or(Failure{});
            CHECK(failure.source == tree.root() + path);
            CHECK(failure.error == (damage == Damage::missing ? ENOENT : damage == Damage::unreadable ? EISDIR : 0));
        }
    }
}

TEST_CASE("the step is found by its path's form, in every release") {
    const auto step_of = [](const char* text) {
        return locate_step(parse_membership(text).value()).value_or(StepCgroups{});
    };
    CHECK(step_of("5:cpu:/\n4:memory:/slurm_n1/uid_1/job_7/step_batch/task_0\n0::/x\n").tasks ==
          "/slurm_n1/uid_1/job_7/step_batch");
    CHECK(step_of("0::/a.scope/s3BNMAPGQNBB00/step_0/user/task_0/step_9\n").job == "/a.scope/s3BNMAPGQNBB00");
    CHECK(step_of("0::/step_1_slurmstepd.scope/job_1/step_extern/slurm\n").tasks ==
          "/step_1_slurmstepd.scope/job_1/step_extern/user");
    CHECK(step_of("0::/system.slice/slurmd.service\n").job.empty());
    CHECK(!is_within("/job_12", "/job_1"));
    CHECK(find_mount("1 2 0:3 / /cg rw - cgroup2 none rw,memory_localevents\n", {CgroupVersion::v2, "/a"})
              .value()
              .local_events);
}

TEST_CASE("kills that are counted by cgroup are summed, and outlive their cgroup") {
    const bool is_v1 = GENERATE(true, false);
    const std::string file = is_v1 ? "/memory.oom_control" : "/memory.events";
    const Tree tree({{"/step" + file, "oom_kill 5\n"}, {"/step/a" + file, "oom_kill 0\n"}});
    const CgroupSource source(is_v1 ? CgroupVersion::v1 : CgroupVersion::v2, {tree.root(), "/", !is_v1});
    KillCounter counter(source, "/step");
    CHECK(*counter.total() == 0);
    tree.write("/step/a" + file, "oom_kill 2\n");
    tree.write("/step/b" + file, "oom_kill 1\n");
    CHECK(counter.has_risen("/step/a"));
    CHECK(*counter.total() == 3);
    CHECK(!counter.has_risen("/step/a"));
    tree.remove("/step/a");
    CHECK(*counter.total() == 3);
}

TEST_CASE("a counter whose baseline failed proves nothing later") {
    const Tree tree;
    const CgroupSource source(CgroupVersion::v2, {tree.root()});
    KillCounter counter(source, "/step");
    tree.write("/step/memory.events", "oom_kill 4\n");
    CHECK(!counter.total());
}

TEST_CASE("another step's kill is not ours, and its event grows old") {
    const Tree tree({{"/job_1/memory.events.local", "oom 0\n"},
                     {"/job_1/step_0/user/memory.events.local", "oom 0\n"},
                     {"/job_1/step_0/user/memory.events", "oom 0\noom_kill 0\n"}});
    const CgroupSource source(CgroupVersion::v2, {tree.root()});
    FakeKernelLog log;
    KillReader reader(log.take_reader(), &source, v2_step, 5s);
    const auto start = 1h;
    tree.write("/job_1/memory.events.local", "oom 1\n");
    log.add_line("oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),oom_memcg=/job_1,task_memcg=/job_1/step_01/"
                 "user,task=a,pid=5,uid=1");
    log.add_line("Memory cgroup out of memory: Killed process 5 (a) total-vm:1kB, anon-rss:1kB");
    CHECK(reader.read_kernel_log() == KillSign::nearby);
    CHECK(reader.take_kills(start).empty());

    const auto later = GENERATE(1s, 60s);
    tree.write("/job_1/step_0/user/memory.events", "oom 0\noom_kill 1\n");
    const KillEvidence evidence = reader.take_kills(start + later).at(0);
    CHECK(*evidence.ooms.job == (later == 1s ? 1 : 0));
    CHECK(evidence.ooms_may_be_old == (later == 1s));
    CHECK(reader.take_kills(start + later).empty());
}

TEST_CASE("a process leaves a job's cgroups for where Slurm puts slurmstepd, and no others") {
    using Paths = std::vector<std::string>;
    const std::string mounts =
        "1 2 0:3 / /v2 rw - cgroup2 none rw\n1 2 0:4 / /m rw - cgroup none rw,memory\n"
        "1 2 0:5 / /c rw - cgroup none rw,cpu,cpuacct\n1 2 0:6 / /f rw - cgroup none rw,freezer\n";
    CHECK(exits_from_job("0::/a/slurmstepd.scope/s3BN/step_0/slurm\n", mounts, Leave::memory) ==
          Paths{"/v2/a/slurmstepd.scope/system/cgroup.procs"});
    CHECK(exits_from_job("0::/a/slurmstepd.scope/system\n", mounts, Leave::all).empty());
    const std::string v1 = "5:freezer:/slurm/uid_1/job_7\n4:cpu,cpuacct:/system.slice\n"
                           "3:memory:/slurm/uid_1/job_7/step_0\n0::/system.slice/slurmd.service\n";
    CHECK(exits_from_job(v1, mounts, Leave::all) == Paths{"/f/cgroup.procs", "/m/cgroup.procs", "/v2/cgroup.procs"});
    CHECK(exits_from_job(v1, mounts, Leave::memory) == Paths{"/m/cgroup.procs"});
}

TEST_CASE("a kill that the kernel does not place is this step's only if its counter says so") {
    const Tree tree(Files{{"/job_1/step_0/user/memory.events", "oom 0\noom_kill 0\n"}});
    const CgroupSource source(CgroupVersion::v2, {tree.root()});
    FakeKernelLog log;
    KillReader reader(log.take_reader(), &source, v2_step, 5s);
    const std::string line = "Memory cgroup out of memory: Killed process 5 (a) total-vm:1kB, anon-rss:1kB";
    log.add_line(line);
    CHECK(reader.read_kernel_log() == KillSign::nearby);
    tree.write("/job_1/step_0/user/memory.events", "oom 0\noom_kill 1\n");
    log.add_line(line);
    CHECK(reader.read_kernel_log() == KillSign::here);
}

TEST_CASE("pages on their way to swap are not file writes") {
    const auto stat = parse_memory_stat("anon 9000\nfile 300\nshmem 100\nfile_dirty 0\nfile_writeback 8000\n");
    CHECK(stat.value().unwritten == Bytes(200));
}

TEST_CASE("a process's and the node's sizes") {
    CHECK(parse_cpu_ticks("412 (a) 1 (b) S 1 412 412 0 -1 4194560 90 0 0 0 7 3 20 10 20 0\n") == 40U);
    const ProcessSize size = parse_statm("5243 4616 244 1 0 4701 0\n", Bytes::kib(4)).value();
    CHECK(size.anonymous == Bytes::kib(4) * (4616 - 244));
    CHECK(size.writable == Bytes::kib(4) * 4701);
    CHECK(!parse_statm("0 0 0 0 0 0 0\n", Bytes::kib(4)));
    CHECK(!parse_statm("5243 4616", Bytes::kib(4)));
    CHECK(read_node_memory().value().total > read_process_size(::getpid()).value().anonymous);
    CHECK(!parse_meminfo("MemTotal: 100 kB\n"));
}

TEST_CASE("AllocTRES") {
    CHECK(tres_memory("cpu=2,mem=1.50G,node=1") == Bytes::mib(1536));
    CHECK(tres_memory("gres/gpumem=4G,vmem=1M,mem=2T") == Bytes::gib(2048));
    for (const char* bad : {"", "cpu=2", "mem=", "mem=-1M", "mem=1.G", "mem=1e3M", "mem=99999999999P"})
        CHECK(!tres_memory(bad));
}

TEST_CASE("the parsers keep their properties on real input, changed at random") {
    std::vector<std::string> logs;
    std::vector<std::string> files = {"0::/a/job_1/step_0/user\n1 2 0:3 / /cg rw - cgroup2 none rw\n",
                                      "full avg10=0 total=1\n"};
    for (const Capture& capture : captures()) {
        const auto last_lines = static_cast<std::ptrdiff_t>(std::min<std::size_t>(capture.records.size(), 12));
        logs.push_back(join({capture.records.end() - last_lines, capture.records.end()}, "\n"));
        logs.push_back(join(capture.records, "\n"));
        for (const auto& [path, text] : capture.after) files.push_back(text);
    }
    const std::vector<std::pair<void (*)(std::string_view), std::vector<std::string>>> parsers = {
        {check_kernel_log, logs},
        {check_cgroup_files, files},
        {check_alloc_tres, {"cpu=2,mem=1.50G,node=1", "mem=100M"}},
        {check_comment, lines_of(*read_file(FIXTURES "/comments-1.txt"))}};
    std::mt19937 random(1); // A failure must repeat.
    for (const auto& [check, samples] : parsers) {
        for (int round = 0; round < 3000; ++round) {
            const std::string input = mutated(samples[random() % samples.size()], samples, random);
            INFO(input);
            REQUIRE_NOTHROW(check(input));
        }
    }
}
