#include "summaries/profile_summary.h"

#include "base/format.h"
#include "base/text.h"
#include "model/comment.h"
#include "profiles/drawing.h"
#include "profiles/words.h"
#include "terminal/table.h"

namespace oomwhy {
namespace {

Canvas canvas_of(const MessageStyle& style, std::size_t rows, bool utf8) {
    return {style.width == npos ? Canvas().width : style.width, rows, utf8};
}

} // namespace

std::optional<Profile> recorded_profile(const Job& job, const Run& run) {
    const auto record = run.record ? *run.record : run.peak ? read_record(run.comment, job.raw_id, true) : std::nullopt;
    return record ? profile_of_record(*record, job.name) : std::nullopt;
}

std::string recorded_drawing(const Job& job, const MessageStyle& style, bool utf8) {
    constexpr std::size_t least_samples = 4, rows = 4;
    const auto profile = recorded_profile(job, job.last());
    if (!profile || profile->nodes[0].samples.size() < least_samples) return {};
    const ProfileOverview overview(*profile);
    std::vector<std::string> lines = draw_profile(overview, canvas_of(style, rows, utf8));
    for (const std::string& remark : record_remarks(overview)) lines.push_back(message_text({remark}, style));
    return join(lines, "\n");
}

std::string profile_text(const ProfileOverview& overview, std::optional<bool> is_running, const MessageStyle& style,
                         bool utf8) {
    constexpr std::size_t most_stages = 20, rows = 8;
    std::vector<std::string> parts = {
        message_text({format("{}: {}", profile_title(overview.profile), peak_text(overview))}, style),
        join(draw_profile(overview, canvas_of(style, rows, utf8)), "\n")};
    const std::vector<Stage> shown = overview.shown_stages(most_stages);
    const StageTable stages = stage_table(overview, shown);
    Table table(stages.headings);
    for (const auto& row : stages.rows) table.add(row);
    if (!shown.empty()) parts.push_back(join(table.take_lines(), "\n"));
    std::vector<std::string> remarks = profile_remarks(overview, shown.size(), is_running);
    for (std::string& remark : remarks) remark = message_text({remark}, style);
    if (!remarks.empty()) parts.push_back(join(remarks, "\n"));
    return join(parts, "\n\n");
}

} // namespace oomwhy
