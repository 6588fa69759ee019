// A report, as the job's owner reads it.
#pragma once

#include "diagnosis/advice.h"

namespace oomwhy {

// A report is these three in turn, under 1 KB together. The first two need nothing from the controller.
// Lines are joined by newlines, with none at the end.
std::string headline(const Incident& incident);
std::string findings(const Incident& incident);
std::string conclusions(const Incident& incident, const Advice& advice, std::string_view help_url);

std::string full_report(const Incident& incident, const Advice& advice, std::string_view help_url);

} // namespace oomwhy
