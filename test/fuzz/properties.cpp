#include "fuzz/properties.h"

#include "base/text.h"
#include "kills/diagnosis.h"
#include "kills/kernel_log_parser.h"
#include "model/comment.h"
#include "text/event.h"
#include "text/report.h"

#include <algorithm>
#include <stdexcept>

namespace oomwhy::test {
namespace {

bool is_control(char c) {
    return static_cast<unsigned char>(c) < 0x20 || c == 0x7f;
}

void check_report(const Incident& incident) {
    const std::string report = report_text(incident);
    expect(report.size() < 1024, "a report is under 1 KB");
    for (std::string_view rest = report; !rest.empty();) {
        const std::string_view line = take_until(rest, '\n');
        expect(starts_with(line, "oomwhy: ") && std::none_of(line.begin(), line.end(), is_control), "lines are ours");
    }
}

} // namespace

void check_kernel_log(std::string_view input) {
    KernelLogParser parser(Bytes::kib(4));
    while (!input.empty()) {
        const auto kill = parser.add_record(take_until(input, '\n'));
        if (!kill) continue;
        expect(kill->pid > 0, "a victim has a pid");
        expect(!kill->snapshot || (!kill->limit_cgroup.empty() && kill->snapshot->groups.size() <= 64),
               "snapshots are bounded");
        KillEvidence evidence;
        evidence.cgroups = Reading(locate_step({CgroupVersion::v2, kill->victim_cgroup}).value_or(StepCgroups{}));
        evidence.logged = *kill;
        const auto found = diagnose_kill(evidence, {});
        if (!found) throw std::logic_error("the kernel's record proves a kill");
        const Incident incident = {{"n1", 7, "0", {}, {}}, *found, advise(*found, {}, {}, {})};
        check_report(incident);
        const std::string comment = encode_record({incident}, 1024);
        expect(comment.find_first_of("|,\"'<>\n") == std::string::npos, "a record breaks no row");
        expect(split_comment(comment, 7).own_text.empty(), "a record reads back whole");
        const std::string json = to_json_line(to_event(incident, ""), {}, 0);
        expect(std::count_if(json.begin(), json.end(), is_control) == 1, "an event is one line");
    }
}

void check_cgroup_files(std::string_view input) {
    if (const auto size = parse_cgroup_size(input); size && !size->is_unlimited()) {
        expect(ends_with(input, std::to_string(size->count()) + "\n"), "a size is in the file");
    }
    if (const auto count = parse_cgroup_counter(input, "oom_kill")) {
        expect(contains(input, "oom_kill ") && contains(input, std::to_string(*count) + "\n"),
               "a count is in the file");
    }
    if (const auto stat = parse_memory_stat(input)) {
        expect(contains(input, std::to_string(stat->anonymous.count()) + "\n"), "a statistic is in the file");
    }
    if (const auto waited = parse_full_pressure(input)) expect(waited->count() >= 0, "time is not negative");
    const auto member = parse_membership(input);
    if (!member) return;
    if (const auto step = locate_step(*member)) {
        expect(is_within(member->path, step->step) && is_within(step->tasks, step->job), "a task is inside its step");
        expect(!ancestors_of(step->job).empty() || step->job == "/", "a job has a parent");
    }
    if (const auto mount = find_mount(input, *member)) expect(is_within(member->path, mount->root), "a mount shows it");
}

void check_alloc_tres(std::string_view input) {
    const auto memory = tres_memory(input);
    if (!memory) return;
    expect(starts_with(input, "mem=") || contains(input, ",mem="), "only mem= is memory");
    expect(!memory->is_unlimited(), "an allocation is finite");
    if (*memory > Bytes::gib(1U << 20U)) return;
    const Bytes again = tres_memory("mem=" + slurm_size(*memory)).value_or(Bytes::unlimited());
    expect(std::max(again, *memory) - std::min(again, *memory) <= Bytes::kib(512), "a size reads back, to the MiB");
}

void check_comment(std::string_view input) {
    if (const auto record = read_record(input, 7, false); record && record->cause()) check_report(*record->incident());
    const SplitComment split = split_comment(input, 7);
    expect(split.record || split.own_text == input, "a comment with no record is all the user's");
    const Record ours = decode_record({Cause::job_limit, {{"node", "n1"}, {"step", "0"}, {"run", "7"}, {"job", "7"}}});
    const CommentChange change = change_record(input, 7, ours, CommentMode::append);
    if (!change.text || change.too_full) return;
    const SplitComment after = split_comment(*change.text, 7);
    expect(change.text->size() <= 1024, "a comment fits");
    expect(after.own_text == split.own_text, "the user's text is kept");
    expect(after.record && after.record->cause() == Cause::job_limit, "the record is found");
    expect(!change_record(*change.text, 7, ours, CommentMode::append).text, "it is idempotent");
}

} // namespace oomwhy::test
