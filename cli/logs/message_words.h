// What is said of a message, given its figures and what is known of the job.
#pragma once

#include "logs/context.h"
#include "logs/findings.h"

namespace oomwhy {

// A part that does not apply is empty.
struct MessageWords {
    std::string headline, killed, size, why, hint;
};

MessageWords words_for(const LoggedFailure& failure, const LogContext& context);

} // namespace oomwhy
