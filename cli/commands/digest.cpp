// `oomwhy digest`
#include "base/format.h"
#include "commands/command.h"
#include "jobs/history.h"
#include "mail/digest_mail.h"
#include "mail/mailer.h"
#include "slurm/program.h"
#include "text/phrases.h"

namespace oomwhy {
namespace {

constexpr const char* digest_help = "Usage: oomwhy digest [--send] [--min-kills N] [--min-gb-hours N] [--min-percent "
                                    "N] [--name NAME] " OOMWHY_FILTERS_USAGE
                                    R"help( [--json]

Writes one short message for each user whose week is worth one: what was short of memory and is not yet cured, what
wasted most, and the line to change. It prints them, unless you give --send. Without --user it takes everybody's jobs.

  --send                 mail each to its user, through `mail` or the program that OOMWHY_MAIL_PROGRAM names
  --min-kills N          tell of kills if a user has this many that are not cured; the default is 3
  --min-gb-hours N       tell of waste if a user could have saved this much; the default is 100
  --min-percent N        count as waste only a request that can fall by this much; the default is 50
)help" OOMWHY_FILTERS_HELP R"help(
Examples:
  oomwhy digest
  oomwhy digest --account physics --min-gb-hours 1000 --send

Exit status: 0 success, with or without messages; 2 bad usage; 4 Slurm failed, and nothing was sent; 7 some mail did
not go, after the rest was sent.)help";

DigestThresholds thresholds_of(const Arguments& arguments) {
    DigestThresholds thresholds;
    thresholds.kills = arguments.number("min-kills", 1'000'000'000).value_or(thresholds.kills);
    thresholds.percent = arguments.number("min-percent", 100).value_or(thresholds.percent);
    if (const auto typed = arguments.value("min-gb-hours")) {
        const auto hours = parse_decimal(trim(*typed));
        if (!(hours >= 0))
            throw CommandError(Exit::usage, "--min-gb-hours is a number from 0, not " + in_quotes(*typed));
        thresholds.gb_hours = *hours;
    }
    return thresholds;
}

Digests gather_digests(const JobQuery& query) {
    const Progress progress("asking Slurm about " + scope_phrase(query));
    Digests digests;
    for_each_measured_job(query, [&digests](const Job& job) { digests.add(job); });
    return digests;
}

Exit write_digests(const Arguments& arguments) {
    const DigestThresholds thresholds = thresholds_of(arguments);
    const bool sends = arguments.has("send"), as_json = arguments.has("json");
    JobQuery query = arguments.query();
    query.all_users = !query.users;
    const Digests gathered = gather_digests(query);
    if (const std::string& failure = measurement_failure(); !failure.empty()) {
        if (sends) throw SlurmError("nothing was sent: MailDomain is unknown, because " + failure);
        warn("MaxRSS is not trusted, because " + failure);
    }
    JobQuery own = query; // A message names no other user.
    own.all_users = false;
    own.users.reset();
    const std::vector<UserDigest> digests = gathered.worth_a_message(thresholds);
    std::uint64_t sent = 0;
    JsonList messages("messages");
    for (const UserDigest& digest : digests) {
        const DigestMail mail = digest_mail(digest, scope_phrase(own), mail_domain());
        const auto failure = sends ? send_mail(mail.address, mail.subject, mail.text) : std::nullopt;
        if (failure) warn(format("no mail went to {}: {}", printable(mail.address), *failure));
        if (sends && !failure) ++sent;
        if (as_json) {
            print_line(messages.item(digest_json(digest, mail).add("sent", sends && !failure)));
        } else if (!sends) {
            print_line(format("To: {}\nSubject: {}\n\n{}\n", printable(mail.address, 400), mail.subject, mail.text));
        }
    }
    const std::string count = count_phrase(digests.size(), "message");
    print_line(as_json ? messages.end(JsonObject().add("sent", sent).add("scope", scope_phrase(query)))
               : sends ? format("sent {} of {} about {}", sent, count, scope_phrase(query))
                       : format("{} about {}{}", count, scope_phrase(query),
                                digests.empty() ? "" : "; nothing is mailed without --send"));
    return sends && sent < digests.size() ? Exit::unavailable : Exit::ok;
}

} // namespace

Command digest_command() {
    return with_filters({{"send"}, {"min-kills", "min-gb-hours", "min-percent"}, 0, 0, digest_help, write_digests});
}

} // namespace oomwhy
