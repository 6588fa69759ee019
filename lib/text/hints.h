// The lines of a report that say what to do. Each is empty where there is nothing to say.
#pragma once

#include "policy/advice.h"

namespace oomwhy {

// "it needs more than this: try --mem=200M (a guess: nothing shows how much it needs)"
std::string hint_text(const Incident& incident);
// Why the job has the site's default.
std::string default_request_text(const Advice& advice);
// Where a program is likely to size itself, and so to fail alike with more memory.
std::string self_sizing_text(const Incident& incident);

} // namespace oomwhy
