// What oomwhy-mail adds to Slurm's mail.
#pragma once

#include "mail/subject.h"

namespace oomwhy {

// Empty if there is nothing to say. It runs at most one of Slurm's commands, and throws if that fails.
std::string job_mail_text(const MailedRun& run);

} // namespace oomwhy
