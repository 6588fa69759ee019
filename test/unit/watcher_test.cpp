// The watcher's loop with its real children, sockets and files, beside a pretend plugin. test/simulation has its
// decisions, and test/cluster what Slurm itself does.
#include "loop.h"
#include "profiling/use_sampler.h"
#include "support.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <thread>

using namespace oomwhy;
using namespace oomwhy::test;
using namespace std::chrono_literals;

namespace {

// A step of two tasks.
struct RunningStep {
    Tree tree{{{"/job_1/memory.max", "104857600\n"},
               {"/job_1/memory.events.local", "oom 0\n"},
               {"/job_1/step_0/user/memory.max", "104857600\n"},
               {"/job_1/step_0/user/memory.events.local", "oom 0\n"},
               {"/job_1/step_0/user/memory.events", "oom 0\noom_kill 0\n"},
               {"/stderr", ""},
               {"/slurmd.log", ""}}};
    FakeKernelLog log;
    Step step = describe();
    Channel to_watcher;
    std::pair<Channel, Channel> stderr_socket = Channel::make_pair();
    Reading<Descriptor> user = Descriptor::open(tree.root() + "/stderr", O_WRONLY | O_APPEND);
    std::vector<WatcherMessage> heard;
    int kills = 0;

    Step describe() const {
        Step described;
        described.where = {"n1", 1, "0", {}, {}, ::getuid()};
        described.task_count = 2;
        described.settings = parse_arguments({"rpc=off"});
        described.clock_at_start = clock_now();
        described.allocation = allocation_of(100);
        described.allocation.controller = Failure{};
        described.log_path = tree.root() + "/slurmd.log";
        return described;
    }
    // The watcher is a process of its own, whose id `plugin` is given.
    template <typename Plugin> void run(Plugin plugin) {
        tree.write("/mountinfo", "1 2 0:3 / " + tree.root() + " rw - cgroup2 none rw\n");
        auto ends = Channel::make_pair();
        Sources sources = {log.take_reader(), {}, read_file(tree.root() + "/mountinfo"), tree.root() + "/run/n1"};
        const pid_t watcher = ::fork();
        if (watcher == 0) {
            ends.first = {};
            user = {};
            Loop(step, std::move(ends.second), std::move(stderr_socket.second),
                 Descriptor::open(PRETEND_CALLER, O_PATH), std::move(sources))
                .run();
            while (::wait(nullptr) > 0) {}
            std::_Exit(0);
        }
        ends.second = {};
        to_watcher = std::move(ends.first);
        stderr_socket.first.send(true, {user->number()});
        for (const std::uint32_t slot : {0U, 1U}) {
            to_watcher.send(PluginMessage(TaskStart{slot, slot + 10, static_cast<pid_t>(slot + 500),
                                                    "0::/job_1/step_0/user/task_" + std::to_string(slot) + "\n"}));
        }
        wait_for(WatcherMessage::has_baseline);
        plugin(watcher);
        to_watcher = {};
        int status = -1;
        ::waitpid(watcher, &status, 0);
        CHECK(status == 0);
    }
    void wait_for(WatcherMessage wanted) {
        while (const auto message = to_watcher.receive<WatcherMessage>(60s)) {
            heard.push_back(*message);
            if (message == wanted) break;
        }
    }
    void go_on() {
        stderr_socket.second.receive<bool>({});
        for (const WatcherMessage message : to_watcher.stop_receiving<WatcherMessage>()) heard.push_back(message);
    }
    bool heard_of_report() const { return std::count(heard.begin(), heard.end(), WatcherMessage::reported) != 0; }
    void kill(const std::string& name = "hog") {
        const std::string count = std::to_string(++kills);
        tree.write("/job_1/memory.events.local", "oom " + count + "\n");
        log.add_line(
            "oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),oom_memcg=/job_1,task_memcg=/job_1/step_0/user/"
            "task_1,task=" +
            name + ",pid=501,uid=1");
        tree.write("/job_1/step_0/user/memory.events", "oom 0\noom_kill " + count + "\n");
        log.add_line("Memory cgroup out of memory: Killed process 501 (" + name +
                     ") total-vm:99000kB, anon-rss:98000kB, "
                     "file-rss:0kB, shmem-rss:0kB");
    }
    void end_tasks() const {
        for (const PluginMessage& message :
             {PluginMessage(TaskExit{1, 9}), {TaskExit{0, 0}}, {LastTaskExit{0, clock_now()}}})
            to_watcher.send(message);
    }
    void end() {
        end_tasks();
        wait_for(WatcherMessage::done);
        go_on();
    }
    std::string logged() const { return *read_file(step.log_path); }
    std::string told() const { return *read_file(tree.root() + "/stderr"); }
    std::size_t reports() const {
        const auto lines = lines_of(told());
        return static_cast<std::size_t>(
            std::count_if(lines.begin(), lines.end(), [](const auto& line) { return ends_with(line, "[job-limit]"); }));
    }
};

} // namespace

TEST_CASE("a kill is reported once, however it races with the tasks' exits") {
    std::minstd_rand random(1); // NOLINT(cert-msc51-cpp)
    for (int round = 0; round < 40; ++round) {
        RunningStep step;
        step.run([&](pid_t /*watcher*/) {
            step.kill();
            std::this_thread::sleep_for(std::chrono::microseconds(random() % 3000));
            step.end();
        });
        CHECK((step.reports() == 1 && step.heard_of_report()));
        CHECK(contains(step.told(), "task 11 of step 1.0"));
    }
}

TEST_CASE("the plugin hears of a report just if it is written, whenever the plugin goes on") {
    for (int round = 0; round < 60; ++round) {
        RunningStep step;
        step.run([&](pid_t /*watcher*/) {
            step.kill();
            step.end_tasks();
            std::this_thread::sleep_for(std::chrono::microseconds(round * round * 10));
            step.go_on();
        });
        CHECK(step.reports() == (step.heard_of_report() ? 1 : 0));
        CHECK(contains(step.logged(), "[job-limit]"));
    }
}

TEST_CASE("a watcher that is stopped does not hold the job's stderr") {
    RunningStep step;
    std::array<int, 2> pipe{};
    REQUIRE(::pipe(pipe.data()) == 0);
    const Descriptor read_end(pipe[0]);
    step.user = Descriptor(pipe[1]);
    step.run([&](pid_t watcher) {
        ::kill(watcher, SIGSTOP);
        step.kill();
        step.end_tasks();
        step.go_on();
        step.user = {};
        pollfd polled = {read_end.number(), POLLIN, 0};
        CHECK((::poll(&polled, 1, 0) == 1 && polled.revents == POLLHUP));
        ::kill(watcher, SIGCONT);
    });
    CHECK(!step.heard_of_report());
}

TEST_CASE("a healthy step says nothing") {
    RunningStep step;
    step.run([&](pid_t /*watcher*/) { step.end(); });
    CHECK((step.told() + step.logged()).empty());
    CHECK(step.heard.back() == WatcherMessage::done);
}

TEST_CASE("a storm has a few reports") {
    RunningStep step;
    step.run([&](pid_t /*watcher*/) {
        for (int count = 0; count < 30; ++count) step.kill("hog" + std::to_string(count));
        step.end();
    });
    CHECK(step.reports() == 4);
    CHECK(contains(step.told(), "in all, 30 processes"));
}

TEST_CASE("a kill is reported even if slurmstepd dies") {
    RunningStep step;
    step.run([&](pid_t /*watcher*/) { step.kill(); });
    CHECK(step.reports() == 1);
}

TEST_CASE("a job is not retried if its output's reader ends without an answer") {
    const bool reader_fails = GENERATE(false, true);
    RunningStep step;
    step.step.where.step = "batch";
    step.step.settings = parse_arguments({});
    step.step.settings.retries = 1;
    if (reader_fails) { // No child can become this user.
        step.step.where.uid = ::getuid() + 1;
        step.step.groups = {static_cast<gid_t>(-1)};
    }
    step.run([&](pid_t /*watcher*/) {
        step.kill();
        step.to_watcher.send(PluginMessage(TaskExit{0, 1 << 8}));
        step.to_watcher.send(PluginMessage(LastTaskExit{0, clock_now()}));
        step.wait_for(WatcherMessage::done);
        step.go_on();
    });
    INFO(step.logged());
    CHECK(contains(step.logged(), "will run again") == !reader_fails);
    CHECK(contains(step.logged(), "its output could not be read") == reader_fails);
}

TEST_CASE("a child that its user has stopped ends at its deadline, with no watcher to end it") {
    Step step;
    step.where.uid = step.gid = ::getuid() == 0 ? 65534 : ::getuid();
    pid_t pid = 0;
    {
        Child child(1s);
        child.start_as_user(step, "oomwhy-test", {}, [](const Channel& to_watcher) {
            to_watcher.send(::getpid());
            ::raise(SIGSTOP);
        });
        pollfd polled = {child.descriptor(), POLLIN, 0};
        ::poll(&polled, 1, -1);
        pid = child.receive<pid_t>().value();
    }
    int status = 0;
    pid_t ended = 0;
    for (const Time latest = clock_now() + 10s; ended == 0 && clock_now() < latest; std::this_thread::sleep_for(10ms))
        ended = ::waitpid(pid, &status, WNOHANG);
    if (ended == 0 && ::kill(pid, SIGKILL) == 0) ::waitpid(pid, nullptr, 0);
    CHECK((ended > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
}

TEST_CASE("no step's note replaces another's, and a note that cannot be kept is a failure") {
    const Tree tree({{"/job_1/memory.max", ""}, {"/job_2/memory.max", ""}, {"/file", ""}});
    const JobNotes notes(tree.root() + "/run/n1", tree.root() + "/job_1/", 1);
    constexpr std::uint64_t steps = 16;
    for (std::uint64_t step = 1; step <= steps; ++step) {
        if (::fork() == 0)
            std::_Exit(notes.add_peak({mib(step)}) || notes.add_unfinished_step(std::to_string(step)) ? 1 : 0);
    }
    for (int status = 0; ::wait(&status) > 0;) CHECK(status == 0);
    CHECK((notes.peak().value().size == mib(steps) && notes.unfinished_steps().size() == steps));
    CHECK(JobNotes(tree.root() + "/file/n1", tree.root() + "/job_1/", 1).add_peak({mib(1)}));

    tree.remove("/job_1");
    CHECK(!JobNotes(tree.root() + "/run/n1", tree.root() + "/job_2/", 2).add_peak({mib(1)}));
    CHECK(!notes.peak());
}

TEST_CASE("a message that was cut short, or is of another kind, is no message") {
    const std::string bytes = Wire::encode(PluginMessage(TaskStart{1, 2, 3, Failure{"a", "b", 4}}));
    CHECK(std::get<TaskStart>(Wire::decode<PluginMessage>(bytes).value()).membership.failure().text() == "a: b");
    for (std::size_t size = 0; size < bytes.size(); ++size) CHECK(!Wire::decode<PluginMessage>(bytes.substr(0, size)));
    CHECK(!Wire::decode<PluginMessage>(bytes + 'x'));
    CHECK(!Wire::decode<PluginMessage>('\x7f' + bytes.substr(1)));
}

TEST_CASE("a step's profile has its samples and its kill by the step's end") {
    RunningStep step;
    for (const std::string cgroup : {"/job_1", "/job_1/step_0/user"}) {
        step.tree.write(cgroup + "/memory.stat", "anon 41943040\nfile 0\nshmem 0\n");
        step.tree.write(cgroup + "/memory.current", "41943040\n");
    }
    step.run([&](pid_t /*watcher*/) {
        step.to_watcher.send(PluginMessage(FirstTaskReady{false, clock_now(), 2, 077, step.tree.root()}));
        const std::string path = step.tree.root() + "/oomwhy-1/n1.run2.jsonl";
        for (int tries = 0; tries < 1000 && !read_file(path); ++tries) std::this_thread::sleep_for(10ms);
        step.kill();
        step.end();
        const NodeProfile profile = decode_profile(*read_file(path)).profile;
        CHECK((profile.peak()->used == mib(40) && profile.limit_at({}) == mib(100) && !profile.has_unended_step()));
        CHECK(profile.kills.at(0).victim == "hog");
    });
    CHECK(step.reports() == 1);
}

TEST_CASE("a peak between samples is the kernel's, less all file cache that it may hold") {
    const auto reading = [](Time time, std::uint64_t used, std::uint64_t cache) {
        return UseReading{{time, mib(used)}, mib(cache)};
    };
    const ProfileSample spike = peak_between(reading(0s, 30, 10), reading(2s, 30, 20), mib(350)).value();
    CHECK((spike.used == mib(330) && spike.time == 1s && spike.is_between_samples));
    CHECK(peak_between(reading(0s, 280, 0), reading(2s, 3, 0), mib(300)).value().time == 1ms);
    CHECK(!peak_between(reading(0s, 30, 100), reading(2s, 30, 300), mib(330))); // It reads a file.
    CHECK(!peak_between(reading(0s, 30, 200), reading(2s, 30, 0), mib(330)));   // It wrote one, and deleted it.
}

TEST_CASE("what lagging statistics lack counts in a profile as far as programs hold it") {
    const MemoryStat stat = {mib(40), mib(10), {}, {}, mib(100), mib(50)};
    const auto used = [&stat](std::uint64_t held, std::uint64_t usage) {
        return used_by({{"sort", "batch", 1, mib(held)}}, stat, mib(usage));
    };
    CHECK(used(290, 350) == mib(300));
    CHECK(used(40, 350) == mib(50));   // It reads a file.
    CHECK(used(900, 350) == mib(300)); // Forked processes share their pages.
    CHECK(used(900, 100) == mib(50));  // The statistics are up to date.
    CHECK(used(0, 20) == mib(20));     // They still have a program that has ended.
}
