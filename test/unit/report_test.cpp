#include "event_log.h"
#include "report/escape.h"
#include "report/event.h"
#include "report/message.h"
#include "report/notes.h"
#include "support.h"

#include <unistd.h>

#include <algorithm>
#include <thread>

using namespace oomwhy;
using namespace oomwhy::test;

namespace {

const StepIdentity where = {"n17", 8, "0", 5, 3, 1000};

Incident full_incident() {
    Incident incident;
    incident.where = where;
    incident.verdict = {Cause::job_limit};
    incident.limit = Bytes::gib(8);
    incident.processes = 1;
    incident.victim = Victim{"python3", 4121, Bytes::mib(922)};
    incident.task = 3;
    incident.mark = "assembling matrix";
    incident.in_use = InUse{{Bytes::mib(2970), Bytes::mib(5222), Bytes(), {}, {}}, {}, false};
    incident.largest = {{"worker", 8, Bytes::gib(2), Bytes::mib(300)},
                        {"python3", 1, Bytes::mib(922), Bytes::mib(922)}};
    return incident;
}

Advice advice_for(const Incident& incident, Bytes limit) {
    StepMemory memory;
    memory.job.limit = limit;
    return advise(incident, memory, {}, allocation_of(8192));
}

std::string text_without_a_kill() {
    Incident stall;
    stall.where = where;
    stall.verdict = {Cause::stalled};
    stall.limit = Bytes::gib(8);
    stall.stall = Stall{std::chrono::seconds(30), 74, false, Bytes::gib(8)};
    CgroupMemory step;
    step.limit = Bytes::mib(3500);
    step.peak = Bytes::mib(1300);
    return join({full_report(stall, advice_for(stall, Bytes::gib(8)), ""),
                 low_ulimit_note(where, Bytes::kib(400000), Bytes::mib(1000)), usage_note(where, step),
                 usage_note(where, {}), audit_note(where, false, advice_for(stall, Bytes::gib(16)).job).value()},
                "\n");
}

} // namespace

TEST_CASE("whole messages") {
    const Incident incident = full_incident();
    KillEvidence blind;
    blind.cgroups = StepCgroups{};
    blind.kills = std::uint64_t{2};
    blind.record = Failure::of_errno("/dev/kmsg", EPERM);
    blind.ooms = {std::uint64_t{0}, std::uint64_t{0}, Failure::of_errno("/job_8/memory.events.local", ENOENT),
                  std::uint64_t{0}};
    Incident undetermined = diagnose_kill(blind, allocation_of(8192)).value();
    undetermined.where = where;
    check_snapshot(
        "messages.snapshot",
        join({full_report(incident, advice_for(incident, Bytes::gib(8)), "https://example.org/memory"),
              full_report(undetermined, advice_for(undetermined, Bytes::gib(16)), ""), further_kill_note(incident),
              total_note(where, 25, true), incomplete_note(where, 3), text_without_a_kill(), ""},
             "\n"));
}

TEST_CASE("text that is not about a kill makes no workflow tool retry") {
    for (const char* trigger : {"out of memory", "OOM", "killed", "exceeded memory limit"})
        CHECK(!contains(text_without_a_kill(), trigger));
}

TEST_CASE("a report stays under 1 KB, and keeps its hint") {
    Incident incident = full_incident();
    incident.where.node = std::string(300, 'n');
    incident.victim = Victim{std::string(15, '\x1b'), 4121, Bytes::gib(1)};
    incident.mark = std::string(120, '\x01');
    incident.largest.assign(9, {std::string(15, '\xff'), 2, Bytes::gib(2), Bytes::gib(1)});
    const std::string report = full_report(incident, advice_for(incident, Bytes::gib(16)), std::string(160, 'u'));
    CHECK(report.size() < 1024);
    CHECK(contains(report, "hint:"));
}

TEST_CASE("users' text stays text") {
    CHECK(printable("größe \xc2\x9b\xe2\x80\xae\xed\xa0\x80\"") ==
          "größe \\xc2\\x9b\\xe2\\x80\\xae\\xed\\xa0\\x80\\x22");
    CHECK(json_string("ö\"\\\n\x01\xc0\x80") == R"("ö\"\\\n\u0001\ufffd\ufffd")");
    CHECK(comment_word("a|b,pid=1)%n") == "a_b_pid_1__n");
}

// Users have these in their logs. Keys may be added, at the end of an event; none is changed or taken away.
TEST_CASE("events of schema 1 keep their keys and meanings") {
    const Incident incident = full_incident();
    const std::vector<std::string> sample = lines_of(*read_file(FIXTURES "/event-schema-1.jsonl"));
    const std::vector<Event> events = {
        {EventKind::kill, 1798207331, where, "the report", incident, advice_for(incident, Bytes::gib(8)).job, 1},
        {EventKind::low_ulimit, 1798207331, {"n1", 9, "batch", {}, {}, 0}, "the note"}};
    for (std::size_t index = 0; index < events.size(); ++index) {
        const std::size_t members = sample.at(index).size() - 1;
        CHECK(to_json_line(events[index]).substr(0, members) == sample[index].substr(0, members));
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
}
