// One user's digest in words.
#pragma once

#include "base/json.h"
#include "jobs/digest.h"

namespace oomwhy {

struct DigestMail {
    std::string address, subject, text;
};

// `scope` is as "your jobs in the last 7 days". `domain` is Slurm's MailDomain, if it has one.
DigestMail digest_mail(const UserDigest& digest, const std::string& scope, const std::string& domain);
JsonObject digest_json(const UserDigest& digest, const DigestMail& mail);

} // namespace oomwhy
