#include "profiles/words.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "text/phrases.h"

namespace oomwhy {
namespace {

std::string length_text(Time time) {
    return time < Time(500) ? "<1 s" : duration_text(std::chrono::round<std::chrono::seconds>(time));
}

std::string kill_remark(const ProfileKill& kill, const NodeProfile& node, Time start) {
    return format("{} was killed for lack of memory at {} on {} [{}]",
                  kill.victim.empty() ? "A process" : in_quotes(kill.victim), elapsed_text(kill.time - start),
                  printable(node.header.node), name_of(kill.cause));
}

std::string saving_remark(const Saving& saving, std::size_t node_count) {
    const Stage& stage = saving.stage;
    return format(
        "{} sets the peak, and takes only {}. As a job of its own with --mem={}, it would let the rest run with "
        "--mem={}{}. That saves {}% of the memory-hours.",
        stage.kind == Stage::Kind::step ? "Step " + printable(stage.name) : '"' + stage_name(stage) + '"',
        length_text(stage.to - stage.from), slurm_size(saving.request_of_stage), slurm_size(saving.request_of_rest),
        node_count > 1 ? " on each node" : "", saving.percent);
}

// No sample shows which program made a spike.
std::string largest_cell(const Stage& stage) {
    if (!stage.largest) return "-";
    const bool is_unexplained = stage.peak_is_between_samples && stage.largest->total < stage.peak / 2;
    return program_text(*stage.largest) + (is_unexplained ? "; the peak was a spike" : "");
}

std::string other_runs_remark(const Profile& profile) {
    std::vector<std::string> numbers;
    numbers.reserve(profile.other_runs.size());
    for (const std::uint32_t run : profile.other_runs) numbers.push_back(std::to_string(run + 1ULL));
    return format("This is run {} of the job. For another, add --run {}.", profile.run + 1ULL, join(numbers, " or "));
}

} // namespace

std::string elapsed_text(Time time) {
    const auto seconds = std::chrono::round<std::chrono::seconds>(time).count();
    const std::string rest = format("{:02}:{:02}", seconds / 60 % 60, seconds % 60);
    const auto hours = seconds / 3600;
    return hours < 24 ? format("{}:{}", hours, rest) : format("{}-{:02}:{}", hours / 24, hours % 24, rest);
}

std::string profile_title(const Profile& profile) {
    const ProfileHeader& header = profile.nodes.at(0).header;
    return format("{}{}", header.job != 0 ? format("job {}", header.job) : "a job",
                  header.job_name.empty() ? "" : ' ' + in_quotes(header.job_name));
}

std::string peak_text(const ProfileOverview& overview) {
    const ProfileSample& peak = overview.peak;
    const auto limit = overview.fullest().limit_at(peak.time);
    const std::string& node = overview.fullest().header.node;
    const std::size_t count = overview.profile.nodes.size();
    const std::string time = format(", at {}{}", peak.is_between_samples || overview.profile.record ? "about " : "",
                                    elapsed_text(peak.time - overview.start));
    return format("peak {}{}{}{}{}", rounded_size(peak.need()), limit ? " of " + exact_size(*limit) : "",
                  node.empty() ? "" : " on " + printable(node),
                  count > 1 ? format(" (the highest of {} nodes)", count) : "", overview.peak_is_drawn() ? time : "");
}

std::string stage_name(const Stage& stage) {
    constexpr std::size_t longest = 40;
    if (stage.name.empty()) return "(a spike)";
    return (stage.kind == Stage::Kind::step ? "step " : "") + printable(stage.name, longest);
}

std::string program_text(const ProgramUse& program) {
    const std::string name = printable(program.name);
    if (program.count == 1) return format("{}, {}", name, rounded_size(program.total));
    return format("{} x {}, {} together", program.count, name, rounded_size(program.total));
}

StageTable stage_table(const ProfileOverview& overview, const std::vector<Stage>& shown) {
    StageTable table = {{"STAGE", "NODE", ">FROM", ">FOR", ">PEAK", "LARGEST"}, {}};
    for (const Stage& stage : shown) {
        table.rows.push_back({stage_name(stage), printable(stage.node), elapsed_text(stage.from - overview.start),
                              length_text(stage.to - stage.from), rounded_size(stage.peak), largest_cell(stage)});
    }
    if (overview.profile.nodes.size() > 1) return table;
    table.headings.erase(table.headings.begin() + 1);
    for (auto& row : table.rows) row.erase(row.begin() + 1);
    return table;
}

std::vector<std::string> record_remarks(const ProfileOverview& overview) {
    const Record& record = overview.profile.record.value();
    std::vector<std::string> remarks;
    if (record.where().step != "batch")
        remarks.push_back(format("The curve is of step {} alone, from its start.", printable(record.where().step)));
    if (!overview.peak_is_drawn())
        remarks.push_back(format("The peak of {} is not in the curve: it fell between two samples{}.",
                                 rounded_size(overview.peak.need()),
                                 record.where().step == "batch" ? "" : ", or was with other steps"));
    if (record.peak() != nullptr && !record.peak()->top.empty())
        remarks.push_back(format("The largest process was {}.", in_quotes(record.peak()->top)));
    return remarks;
}

std::vector<std::string> profile_remarks(const ProfileOverview& overview, std::size_t shown_stages,
                                         std::optional<bool> is_running) {
    constexpr std::size_t most_kills = 3;
    const Profile& profile = overview.profile;
    std::vector<std::string> remarks;
    const auto kills = overview.first_kills(most_kills + 1);
    remarks.reserve(kills.size());
    for (const auto& [kill, node] : kills)
        remarks.push_back(remarks.size() < most_kills ? kill_remark(*kill, *node, overview.start)
                                                      : "More kills followed.");
    if (profile.record) {
        for (std::string& remark : record_remarks(overview)) remarks.push_back(std::move(remark));
        if (const Incident* incident = profile.record->incident();
            incident != nullptr && !full_limit_of(incident->finding)->largest.empty()) {
            const ProcessGroup& top = full_limit_of(incident->finding)->largest[0];
            remarks.push_back(format("The largest then: {}.", program_text({top.name, "", top.count, top.total})));
        }
        remarks.emplace_back("This is the coarse curve in the job's record. With --oomwhy-profile, a job keeps its "
                             "stages and programs too.");
        return remarks;
    }
    if (overview.saving) remarks.push_back(saving_remark(*overview.saving, profile.nodes.size()));
    if (overview.peak.is_between_samples && kills.empty())
        remarks.emplace_back("The peak is the kernel's own figure. It fell between two samples.");
    if (overview.peak.swap > Bytes()) remarks.push_back(rounded_size(overview.peak.swap) + " of the peak was in swap.");
    if (shown_stages < overview.stages.size())
        remarks.emplace_back(
            "Only the stages with the highest peaks are listed. --json has all that were kept, on every node.");
    if (profile.has_unended_step()) {
        remarks.push_back(
            format("The profile stops at {}{}", elapsed_text(overview.end - overview.start),
                   !is_running   ? ", before the job's end. The job still runs, or a node or the disk failed."
                   : *is_running ? ". The job is still running."
                                 : ", before the job's end. A node or the disk failed, or was too slow."));
    }
    if (!profile.other_runs.empty()) remarks.push_back(other_runs_remark(profile));
    return remarks;
}

} // namespace oomwhy
