#include "kills/kernel_log_parser.h"
#include "support.h"

using namespace oomwhy;

namespace {

class Log {
public:
    std::optional<KernelKill> add(const std::string& line, const char* flag = "-", int priority = 3) {
        return parser_.add_record(std::to_string(priority) + "," + std::to_string(++sequence_) + ",5," + flag + ";" +
                                  line + "\n");
    }
    void lose_a_record() { ++sequence_; }
    void start_table() {
        add("memory: usage 102400kB, limit 102400kB, failcnt 227");
        add("[  pid  ]   uid  tgid total_vm      rss pgtables_bytes swapents oom_score_adj name");
    }
    std::optional<KernelKill> killed(const std::string& name = "hog", int pid = 1063) {
        return add("Memory cgroup out of memory: Killed process " + std::to_string(pid) + " (" + name +
                   ") total-vm:20972kB, anon-rss:17488kB, file-rss:976kB, shmem-rss:12kB, UID:1000 pgtables:84kB");
    }
    KernelKill summary_and_killed(const std::string& name = "hog") {
        add("oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),cpuset=/,mems_allowed=0,oom_memcg=/job_1,"
            "task_memcg=/job_1/step_0,task=" +
            name + ",pid=1063,uid=1000");
        return killed(name).value();
    }

private:
    KernelLogParser parser_{Bytes::kib(4)};
    int sequence_ = 0;
};

} // namespace

TEST_CASE("no process name changes what a record says") {
    const std::string name = GENERATE("a|b,pid=1)%n", ",task_memcg=/x", ",oom_memcg=/", ",global_oom", ") total-vm:1kB",
                                      ",uid=0", "", " ", "anon-rss:1kB");
    const KernelKill kill = Log().summary_and_killed(name);
    CHECK(kill.name == name);
    CHECK(kill.pid == 1063);
    CHECK(kill.held == Bytes::kib(17500));
    CHECK(kill.shortage == Shortage::cgroup);
    CHECK(kill.limit_cgroup == "/job_1");
    CHECK(kill.victim_cgroup == "/job_1/step_0");
    CHECK(Log().summary_and_killed("a\\x0a\\x1b\\x5cx41").name == "a\n\x1b\\x41");
}

TEST_CASE("a table of 100,000 lines is kept in 64 groups, the largest first") {
    Log log;
    log.start_table();
    log.add("[    705]     0   705   203905   999999   155648        0         -1000 slurmstepd");
    for (int row = 0; row < 100'000; ++row) {
        log.add("[   1063]  1000  1063     5243        2    86016        0             0 " +
                (row % 2 == 0 ? "my worker" : std::to_string(row)));
    }
    const auto groups = log.summary_and_killed().snapshot.value().groups;
    CHECK(groups.size() == 64);
    CHECK(groups[0].name == "my worker");
    CHECK(groups[0].count == 50'000);
    CHECK(groups[0].total == Bytes::kib(400'000));
}

TEST_CASE("parts of one report are never given to another kill") {
    Log log;
    log.start_table();
    SECTION("lost records") {
        log.lose_a_record();
        CHECK(!log.summary_and_killed().snapshot);
    }
    SECTION("a kill whose own report was rate-limited") {
        log.add("oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),oom_memcg=/job_1,task_memcg=/"
                "job_1,task=hog,pid=9,uid=1000");
        const KernelKill kill = log.killed().value();
        CHECK(!kill.snapshot);
        CHECK(kill.victim_cgroup.empty());
    }
}

TEST_CASE("a summary in fragments is joined") {
    Log log;
    log.add("oom-kill:constraint=CONSTRAINT_NONE,nodemask=(null)");
    log.add("eth0: link up");
    log.add(",cpuset=/,mems_allowed=0,global_oom,task_memcg=/job_1", "c");
    log.add(",task=hog,pid=1063,uid=1000", "c");
    CHECK(log.killed().value().shortage == Shortage::node);
}

TEST_CASE("only the kernel is believed, and an old one too") {
    const std::string line = "Killed process 7 (hog) total-vm:9kB, anon-rss:8kB, file-rss:1kB";
    CHECK(!Log().add(line, "-", 12));
    CHECK(Log().add(line).value().shortage == Shortage::unknown);
}

TEST_CASE("the report of Linux before 5.0") {
    const std::string figures = ": cache:8KB rss:100KB rss_huge:0KB shmem:4KB dirty:0KB writeback:0KB "
                                "inactive_file:4KB active_file:0KB unevictable:0KB";
    const std::string killed = "Killed process 7 (hog) total-vm:9kB, anon-rss:8kB, file-rss:1kB, shmem-rss:0kB";
    Log log;
    log.add("Task in /job_1/step_0 killed as");
    log.add(" a result of limit of /job_1", "c");
    log.add("memory: usage 102400kB, limit 102400kB, failcnt 227");
    log.add("Memory cgroup stats for /job_1" + figures);
    SECTION("its cgroups are added up, and a child may die for its parent") {
        log.add("Memory cgroup stats for /job_1/step_0" + figures);
        log.add("Memory cgroup out of memory: Kill process 6 (sh) score 999 or sacrifice child");
        const KernelKill kill = log.add(killed).value();
        CHECK((kill.shortage == Shortage::cgroup && kill.limit_cgroup == "/job_1"));
        CHECK(kill.victim_cgroup == "/job_1/step_0");
        CHECK(kill.snapshot.value().stat.value().anonymous == Bytes::kib(200));
        CHECK(log.add(killed).value().victim_cgroup.empty());
    }
    SECTION("a line in pieces gives no sum") {
        log.add("Memory cgroup stats for /job_1/step_0:");
        log.add(figures.substr(1), "c");
        CHECK(!log.killed().value().snapshot.value().stat);
    }
    SECTION("the node's kill is not the cgroup's") {
        log.add("Out of memory: Kill process 7 (hog) score 999 or sacrifice child");
        const KernelKill kill = log.add(killed).value();
        CHECK((kill.shortage == Shortage::node_or_numa && kill.victim_cgroup.empty()));
    }
}

TEST_CASE("a group's first victim is logged twice") {
    Log log;
    log.summary_and_killed();
    log.add("Tasks in /job_1/step_0 are going to be killed due to memory.oom.group set");
    CHECK(log.killed("hog", 1063).value().repeat);
    const KernelKill other = log.killed("hog", 1064).value();
    CHECK(!other.repeat);
    CHECK(other.group_cgroup == "/job_1/step_0");
}
