#include "base/escape.h"
#include "children/site_logs.h"
#include "kills/diagnosis.h"
#include "support.h"
#include "text/event.h"
#include "text/notes.h"
#include "text/report.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

using namespace oomwhy;
using namespace oomwhy::test;

namespace {

const StepIdentity where = {"n17", 8, "0", 5, 3, 1000};

Kill full_kill() {
    Kill kill;
    kill.verdict = {Cause::job_limit};
    kill.limit.size = Bytes::gib(8);
    kill.processes = 1;
    kill.victim = Victim{"python3", 4121, Bytes::mib(922)};
    kill.task = 3;
    kill.mark = "assembling matrix";
    kill.limit.in_use = InUse{{Bytes::mib(2970), Bytes::mib(5222), Bytes(), {}, {}}};
    kill.limit.largest = {{"worker", 8, Bytes::gib(2), Bytes::mib(300)},
                          {"python3", 1, Bytes::mib(922), Bytes::mib(922)}};
    return kill;
}

Incident explained(const Finding& finding, Bytes limit) {
    StepMemory memory;
    memory.job.limit = limit;
    return {where, finding, advise(finding, memory, {}, allocation_of(8192))};
}

std::string text_without_a_kill() {
    Stall stall = {{}, false, std::chrono::seconds(30), 74};
    stall.limit.size = Bytes::gib(8);
    CgroupMemory step;
    step.limit = Bytes::mib(3500);
    step.peak = Bytes::mib(1300);
    const MemoryRequest request = {MemoryRequest::Per::node, Bytes::gib(2)};
    std::vector<std::string> lines = {
        report_text(explained(stall, Bytes::gib(8))),
        report_text(explained(stall, Bytes::gib(12))),
        report_text({where, FullTmpfs{"/dev/shm", Bytes::mib(64)}}),
        usage_note(where, {step, {}}, {}),
        usage_note(where, {step, Peak{Bytes::mib(1200)}}, request),
        usage_note(where, {step, Peak{Bytes::mib(4000)}, Bytes::mib(500)}, {}),
        near_limit_note(where, {Bytes::mib(6700), Bytes::gib(8)}, SIGUSR1, std::vector<std::string>{"its script"}),
        near_limit_note(where, {Bytes::mib(6700), Bytes::gib(8)}, SIGUSR1, std::vector<std::string>()),
        report_text(explained(FailureAfterWarning{stall.limit}, Bytes::gib(8))),
        retried_note(where, decode_record({Cause::near_limit, {{"node", "n17"}, {"limit", "4G"}}}),
                     *allocation_of(8192).controller),
        lost_task_note(where, 3, true, false),
        lost_task_note(where, 3, false, true),
        idle_note(where, std::chrono::seconds(30), false),
        usage_note(where, {}, {}),
        audit_note(where, false, explained(stall, Bytes::gib(16)).advice.job).value(),
        requeue_note(where, {request, ""}, {}),
        requeue_note(where, {{}, "n17"}, {}),
        unanswered_requeue_note(where),
        retried_note(where, decode_record({Cause::job_limit, {{"node", "n17"}, {"limit", "4G"}}}),
                     *allocation_of(8192).controller),
        retried_note(where, decode_record({Cause::node_memory, {{"node", "n17"}}}), *allocation_of(8192).controller)};
    for (const auto source :
         {LowUlimit::Source::address_space, LowUlimit::Source::data, LowUlimit::Source::vsize_factor}) {
        lines.push_back(report_text({where, LowUlimit{source, Bytes::kib(400000), Bytes::mib(1000)}}));
    }
    for (int refusal = 0; refusal <= static_cast<int>(Refusal::kill_is_unknown_to_script); ++refusal) {
        lines.push_back(refusal_note(where, static_cast<Refusal>(refusal)));
    }
    return join(lines, "\n");
}

} // namespace

TEST_CASE("whole messages") {
    KillEvidence blind;
    blind.cgroups = StepCgroups{};
    blind.kills = std::uint64_t{2};
    blind.logged = Failure::of_errno("/dev/kmsg", EPERM);
    blind.ooms = {std::uint64_t{0}, std::uint64_t{0}, Failure::of_errno("/job_8/memory.events.local", ENOENT),
                  std::uint64_t{0}};
    check_snapshot("messages.snapshot",
                   join({report_text(explained(full_kill(), Bytes::gib(8)), {"https://example.org/memory"}),
                         report_text(explained(diagnose_kill(blind, allocation_of(8192)).value(), Bytes::gib(16))),
                         further_kill_note(full_kill(), where), total_note(where, 25, true), incomplete_note(where, 3),
                         text_without_a_kill(), ""},
                        "\n"));
}

TEST_CASE("text that is not about a kill makes no workflow tool retry") {
    for (const char* trigger : {"out of memory", "OOM", "killed", "exceeded memory limit"})
        CHECK(!contains(text_without_a_kill(), trigger));
}

TEST_CASE("a report stays under 1 KB, and keeps its hint") {
    Kill kill = full_kill();
    kill.victim = Victim{std::string(15, '\x1b'), 4121, Bytes::gib(1)};
    kill.mark = std::string(120, '\x01');
    kill.limit.largest.assign(9, {std::string(15, '\xff'), 2, Bytes::gib(2), Bytes::gib(1)});
    Incident incident = explained(kill, Bytes::gib(16));
    incident.where.node = std::string(300, 'n');
    const std::string text = report_text(incident, {std::string(160, 'u')});
    CHECK(text.size() < 1024);
    CHECK(contains(text, "hint:"));
}

TEST_CASE("users' text stays text") {
    CHECK(printable("größe \xc2\x9b\xe2\x80\xae\xed\xa0\x80\"") ==
          "größe \\xc2\\x9b\\xe2\\x80\\xae\\xed\\xa0\\x80\\x22");
    CHECK(json_string("ö\"\\\n\x01\xc0\x80") == R"("ö\"\\\n\u0001\ufffd\ufffd")");
    CHECK(comment_word("a|b,pid=1)%n") == "a_b_pid_1__n");
}

// Users have these in their logs. Keys may be added, at the end of an event; none is changed or taken away.
TEST_CASE("events of schema 1 keep their keys and meanings") {
    const std::vector<std::string> sample = lines_of(*read_file(FIXTURES "/event-schema-1.jsonl"));
    const std::vector<std::string> lines = {
        to_json_line(to_event(explained(full_kill(), Bytes::gib(8)), "the report"), where, 1798207331),
        to_json_line(to_event({{}, LowUlimit{}}, "the note"), {"n1", 9, "batch", {}, {}, 0}, 1798207331)};
    for (std::size_t index = 0; index < lines.size(); ++index) {
        const std::size_t members = sample.at(index).size() - 1;
        CHECK(lines[index].substr(0, members) == sample[index].substr(0, members));
    }
    using Kind = EventKind;
    for (const auto& [kind, name] :
         {std::pair(Kind::stall, "stall"), {Kind::total, "total"}, {Kind::limit_mismatch, "limit-mismatch"}}) {
        CHECK(contains(to_json_line({kind, ""}, where, 0), std::string(R"("event":")") + name + '"'));
    }
}

TEST_CASE("the event log keeps lines whole when many write at once") {
    const Tree tree;
    std::vector<std::thread> writers;
    for (char letter = 'a'; letter < 'i'; ++letter) {
        writers.emplace_back([&tree, letter] {
            for (int line = 0; line < 50; ++line)
                append_to_event_log(tree.root() + "/log", std::string(5000, letter) + "\n");
        });
    }
    for (std::thread& writer : writers) writer.join();
    const auto lines = lines_of(*read_file(tree.root() + "/log"));
    CHECK(lines.size() == 400);
    CHECK(std::all_of(lines.begin(), lines.end(),
                      [](const std::string& line) { return line == std::string(5000, line[0]); }));
}

TEST_CASE("the event log follows no link, and takes only a file") {
    const Tree tree(Files{{"/real/log", ""}});
    REQUIRE(::symlink("real", (tree.root() + "/link").c_str()) == 0);
    CHECK(append_to_event_log(tree.root() + "/link/log", "x\n").value().reason == "link is a symbolic link");
    CHECK(read_file(tree.root() + "/real/log")->empty());
    CHECK(append_to_event_log("/dev/null", "x\n").value().reason == "not a regular file");
    REQUIRE(::link((tree.root() + "/real/log").c_str(), (tree.root() + "/second").c_str()) == 0);
    CHECK(append_to_event_log(tree.root() + "/second", "x\n").value().reason == "it has another hard link");
}
