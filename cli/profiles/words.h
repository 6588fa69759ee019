// What the terminal and the page both say of a profile. Users' text in it is printable.
#pragma once

#include "profiles/profile.h"

namespace oomwhy {

// "1:12:40", or "2-01:12:40" as Slurm has it.
std::string elapsed_text(Time time);
// "job 4242 \"pipeline\""
std::string profile_title(const Profile& profile);
// "peak 29 GiB of 32 GiB on n17, at 1:12:40"
std::string peak_text(const ProfileOverview& overview);
// "align", "step 0"
std::string stage_name(const Stage& stage);
// "bwa mem, 12 GiB" or "8 x python3 call.py, 240 MiB each"
std::string program_text(const ProgramUse& program);

// A heading that begins with ">" is of a column of figures.
struct StageTable {
    std::vector<std::string> headings;
    std::vector<std::vector<std::string>> rows;
};
StageTable stage_table(const ProfileOverview& overview, const std::vector<Stage>& shown);

// What a record says beside its curve.
std::vector<std::string> record_remarks(const ProfileOverview& overview);
// Sentences to follow the table: kills, the saving, and what the profile lacks. `is_running` is empty if not known.
std::vector<std::string> profile_remarks(const ProfileOverview& overview, std::size_t shown_stages,
                                         std::optional<bool> is_running);

} // namespace oomwhy
