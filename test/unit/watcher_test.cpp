// The watcher's loop, between a pretend plugin and a pretend caller. What Slurm itself does is in test/cluster.
#include "loop.h"
#include "support.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <random>
#include <thread>

using namespace oomwhy;
using namespace oomwhy::test;
using namespace std::chrono_literals;

namespace {

// Answers over a socket as oomwhy-call does, and notes the calls.
class FakeController {
public:
    FakeController() = default;
    FakeController(const FakeController&) = delete;
    FakeController& operator=(const FakeController&) = delete;
    ~FakeController() {
        is_over_ = true;
        for (std::thread& thread : threads_) thread.join();
    }
    std::string calls() {
        const std::lock_guard lock(mutex_);
        return calls_;
    }

    Reading<Channel> start_caller() {
        auto [ours, theirs] = Channel::make_pair();
        threads_.emplace_back([this, channel = std::move(theirs)]() mutable {
            while (channel.is_open() && !is_over_) {
                const auto call = channel.receive<Call>(5ms);
                while (is_frozen && !is_over_) std::this_thread::sleep_for(5ms);
                if (call) answer(*call, channel);
            }
        });
        return std::move(ours);
    }

    std::atomic<bool> is_frozen = false, job_has_ended = false, requeues_before_update = false;

private:
    void answer(const Call& call, const Channel& channel) {
        const std::lock_guard lock(mutex_);
        if (std::holds_alternative<LoadJob>(call)) {
            calls_ += "look-up ";
            JobInfo job = *allocation_of(100).controller;
            if (job_has_ended) job.state = JobInfo::State::ended;
            if (requeues_before_update && !comment_.empty()) {
                job.state = JobInfo::State::requeued;
                job.restarts = 1;
                job.comment = comment_;
            }
            channel.send(LoadJob::Answer(job));
        } else if (std::holds_alternative<LoadLimits>(call)) {
            channel.send(LoadLimits::Answer(LoadedLimits{}));
        } else {
            calls_ += std::holds_alternative<SetComment>(call)            ? "update "
                      : std::holds_alternative<SetAccountedComment>(call) ? "accounting "
                                                                          : "unexpected ";
            if (const auto* update = std::get_if<SetComment>(&call)) comment_ = update->text;
            channel.send(CallFailure());
        }
    }

    std::vector<std::thread> threads_;
    std::atomic<bool> is_over_ = false;
    std::mutex mutex_;
    std::string calls_, comment_;
};

// A step of two tasks. The loop runs in the test's own thread, and `plugin` in another.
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
    FakeController controller;
    Channel to_watcher;
    std::vector<WatcherMessage> heard;
    int kills = 0;

    Step describe() const {
        Step described;
        described.where = {"n1", 1, "0", {}, {}, 1000};
        described.task_count = 2;
        described.allocation = allocation_of(100);
        described.allocation.controller = Failure{};
        described.log_path = tree.root() + "/slurmd.log";
        return described;
    }
    template <typename Plugin> void run(Plugin plugin) {
        tree.write("/mountinfo", "1 2 0:3 / " + tree.root() + " rw - cgroup2 none rw\n");
        auto ends = Channel::make_pair();
        to_watcher = std::move(ends.first);
        const auto user = Descriptor::open(tree.root() + "/stderr", O_WRONLY | O_APPEND);
        for (const std::uint32_t slot : {0U, 1U}) {
            to_watcher.send(PluginMessage(TaskStart{slot, slot + 10, static_cast<pid_t>(slot + 500),
                                                    "0::/job_1/step_0/user/task_" + std::to_string(slot) + "\n"}),
                            slot == 0 ? std::vector{user->number()} : std::vector<int>());
        }
        std::thread slurmstepd([&] {
            wait_for(WatcherMessage::watching);
            plugin();
            to_watcher = {};
        });
        Loop(step, std::move(ends.second), [this] { return controller.start_caller(); },
             {log.take_reader(), {}, read_file(tree.root() + "/mountinfo")})
            .run();
        slurmstepd.join();
    }
    void wait_for(WatcherMessage wanted) {
        while (const auto message = to_watcher.receive<WatcherMessage>(longest_end_wait)) {
            heard.push_back(*message);
            if (message == wanted) break;
        }
    }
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
    void end(int status_of_first = 0) {
        for (const PluginMessage& message :
             {PluginMessage(TaskExit{1, 9}), {TaskExit{0, status_of_first}}, {StepEnding{}}})
            to_watcher.send(message);
        wait_for(WatcherMessage::done);
    }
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
        step.run([&] {
            step.kill();
            std::this_thread::sleep_for(std::chrono::microseconds(random() % 3000));
            step.end();
        });
        CHECK(step.reports() == 1);
        CHECK(contains(step.told(), "task 11 of step 1.0"));
        CHECK(step.controller.calls() == "look-up update ");
        CHECK(step.heard.at(1) == WatcherMessage::reported);
    }
}

TEST_CASE("a healthy step says and asks nothing") {
    RunningStep step;
    step.run([&] { step.end(); });
    CHECK(step.told() + step.controller.calls() + *read_file(step.step.log_path) == "");
    CHECK(step.heard.back() == WatcherMessage::done);
}

TEST_CASE("a storm has a few reports, and no more calls than one kill") {
    RunningStep step;
    step.run([&] {
        for (int count = 0; count < 30; ++count) step.kill("hog" + std::to_string(count));
        step.end();
    });
    CHECK(step.reports() == 4);
    CHECK(contains(step.told(), "in all, 30 processes"));
    CHECK(step.controller.calls() == "look-up update ");
}

TEST_CASE("a frozen controller holds up neither the report nor the step's end, and accounting gets the record") {
    RunningStep step;
    step.controller.is_frozen = true;
    std::string told_by_the_end;
    step.run([&] {
        step.kill();
        step.end();
        told_by_the_end = step.told();
        step.controller.job_has_ended = true;
        step.controller.is_frozen = false;
    });
    CHECK(step.heard.back() == WatcherMessage::done);
    CHECK(contains(told_by_the_end, "hint:"));
    CHECK(step.controller.calls() == "look-up accounting ");
}

TEST_CASE("accounting gets the record of a job that is requeued between the look-up and the update") {
    RunningStep step;
    step.controller.requeues_before_update = true;
    step.run([&] {
        step.kill();
        while (!contains(step.controller.calls(), "update")) std::this_thread::sleep_for(5ms);
        step.end(SIGTERM);
    });
    CHECK(step.controller.calls() == "look-up update look-up accounting ");
}

TEST_CASE("the record is written even if slurmstepd dies") {
    RunningStep step;
    step.run([&] { step.kill(); });
    CHECK(step.controller.calls() == "look-up update ");
}

TEST_CASE("a message that was cut short, or is of another kind, is no message") {
    const std::string bytes = Wire::encode(PluginMessage(TaskStart{1, 2, 3, Failure{"a", "b", 4}}));
    CHECK(std::get<TaskStart>(Wire::decode<PluginMessage>(bytes).value()).membership.failure().text() == "a: b");
    for (std::size_t size = 0; size < bytes.size(); ++size) CHECK(!Wire::decode<PluginMessage>(bytes.substr(0, size)));
    CHECK(!Wire::decode<PluginMessage>(bytes + 'x'));
    CHECK(!Wire::decode<PluginMessage>('\x7f' + bytes.substr(1)));
}
