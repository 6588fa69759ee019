// A report, as the job's owner reads it.
#pragma once

#include "model/record.h"
#include "text/message.h"

namespace oomwhy {

struct ReportStyle {
    std::string help_url;
    bool utf8 = false;         // Whether the history may be drawn with block characters.
    bool tags_request = false; // For the command, where it may find no record.
};

Message report_of(const Incident& incident, const ReportStyle& style = {});
// One line, which ends with the code. For a failure that is no kill or stall, it is the whole report.
std::string headline(const Incident& incident);
// The same, with the request that the hint would give.
std::string headline_with_request(const Incident& incident);
// Under 1 KB, which srun passes on in one piece. Lines are joined by newlines, with none at the end.
std::string report_text(const Incident& incident, const ReportStyle& style = {});
// The rest of a report whose headline has gone out alone.
std::string late_details_text(const Incident& incident, const ReportStyle& style);
// As much as the record of an incident keeps.
std::string recorded_report_text(const Record& record, const StepIdentity& where);

} // namespace oomwhy
