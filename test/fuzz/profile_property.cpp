#include "fuzz/profile_property.h"

#include "base/json_reader.h"
#include "base/text.h"
#include "fuzz/properties.h"
#include "policy/thinning.h"
#include "profiles/data.h"
#include "profiles/drawing.h"
#include "profiles/page.h"
#include "profiles/words.h"

namespace oomwhy::test {

void check_profile(std::string_view input) {
    const Profile profile = {{decode_profile(input).profile}};
    const NodeProfile& node = profile.nodes[0];
    if (node.samples.empty()) return;
    const DecodedProfile thin = decode_profile(thinned_profile_text(node, 2048));
    expect(thin.damaged_lines == 0 && !thin.ends_within_line, "what is written can be read");
    expect(thin.profile.peak()->need() == node.peak()->need(), "thinning keeps the peak");

    const ProfileOverview overview(profile);
    std::vector<std::string> lines = draw_profile(overview, {40, 3, false});
    for (const std::string& line : lines) expect(line.size() < 40 || ends_with(line, ":"), "a drawing fits");
    lines.insert(lines.end(), {profile_title(profile), peak_text(overview)});
    for (const auto& row : stage_table(overview, overview.stages).rows) lines.push_back(join(row, " "));
    for (const std::string& remark : profile_remarks(overview, 1, false)) lines.push_back(remark);
    const std::string text = join(lines, " ");
    expect(std::none_of(text.begin(), text.end(), [](char c) { return c >= 0 && c < ' '; }), "text has no controls");

    const std::string json = profile_json(overview);
    JsonReader reader(json);
    reader.skip();
    expect(reader.has_succeeded(), "its JSON is JSON");
    const std::string csv = profile_csv(overview);
    expect(static_cast<std::size_t>(std::count(csv.begin(), csv.end(), '\n')) == node.samples.size(), "a row a sample");
    const std::string page = profile_page(overview, std::nullopt);
    expect(!contains(page, "<script") && !contains(page, "<img"), "names stay text");
}

} // namespace oomwhy::test
