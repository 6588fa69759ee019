#include "mail/digest_mail.h"

#include "base/format.h"
#include "model/tags.h"
#include "summaries/figures.h"
#include "text/phrases.h"

namespace oomwhy {
namespace {

constexpr std::size_t most_names_told = 3;

std::string line_for_script(Bytes request) {
    return "#SBATCH --mem=" + slurm_size(request);
}

std::string line_to_paste(const KilledWork& killed) {
    return killed.request ? line_for_script(*killed.request) : "oomwhy " + killed.last.id.text();
}

std::string digest_item(const KilledWork& killed) {
    const KilledJob& last = killed.last;
    const std::string jobs =
        killed.jobs == 1 ? "job " + last.id.text() : format("{} jobs, most recently {}", killed.jobs, last.id.text());
    return format("  {}: {} on {}, with {}{}.\n  {}\n    {}", in_quotes(killed.name, 80), jobs, date_text(last.end),
                  slurm_size(last.had), code_tag(last.code),
                  killed.request ? "Ask for more:" : "This says what may cure it:", line_to_paste(killed));
}

std::string digest_item(const WastefulWork& wasteful) {
    const Waste& waste = wasteful.waste;
    const Sizing& sizing = waste.next.value().sizing;
    const std::string peak = waste.peaks ? bounded(waste.peak_bound, short_size(waste.peaks->most), true) : "unknown";
    const std::string outliers = format(", though {} {} more", count_phrase(sizing.outliers, "run"),
                                        sizing.outliers_are_certain ? "needed" : "may have needed");
    return format("  {}: asks for {}, and the peak of {} was {}.\n  Ask for less{}:\n    {}",
                  in_quotes(wasteful.name, 80), slurm_size(wasteful.work->asked),
                  count_phrase(wasteful.work->totals.runs(), "run"), peak, sizing.outliers > 0 ? outliers : "",
                  line_for_script(waste.request().value()));
}

template <typename Item> void add_digest_items(std::vector<std::string>& parts, const std::vector<Item>& items) {
    for (std::size_t index = 0; index < std::min(items.size(), most_names_told); ++index)
        parts.push_back(digest_item(items[index]));
    if (items.size() > most_names_told)
        parts.push_back(format("  And jobs of {}.", count_phrase(items.size() - most_names_told, "more name")));
}

} // namespace

DigestMail digest_mail(const UserDigest& digest, const std::string& scope, const std::string& domain) {
    std::vector<std::string> topics, parts;
    bool has_script_line = !digest.wasteful.empty();
    if (const std::uint64_t jobs = digest.killed_jobs(); jobs > 0) {
        const char* verb = jobs == 1 ? "was" : "were";
        topics.push_back(format("{} {} short of memory", count_phrase(jobs, "job"), verb));
        parts.push_back(format("Of {}, {} {} short of memory, and no later job shows a cure.", scope, jobs, verb));
        add_digest_items(parts, digest.killed);
        for (const KilledWork& killed : digest.killed) has_script_line = has_script_line || killed.request;
    }
    if (!digest.wasteful.empty()) {
        const std::string saved = gb_hours(digest.saved_mib_seconds());
        topics.push_back(format("you could save {} GB-hours of memory", saved));
        parts.push_back(format("Smaller requests would have saved {} GB-hours in {}.\nA GB-hour is 1G held for an "
                               "hour, and a job that asks for less can start sooner.",
                               saved, scope));
        add_digest_items(parts, digest.wasteful);
    }
    if (has_script_line) parts.emplace_back("An #SBATCH line takes the place of any other memory option of that job.");
    parts.emplace_back("On the cluster, `oomwhy list` and `oomwhy waste` show all of your jobs.");
    return {digest.user + (domain.empty() ? "" : '@' + domain), "Slurm: " + join(topics, ", and "),
            join(parts, "\n\n")};
}

JsonObject digest_json(const UserDigest& digest, const DigestMail& mail) {
    const auto killed_json = [](const KilledWork& killed) {
        JsonObject json;
        json.add("name", killed.name).add("jobs", killed.jobs).add("last_id", killed.last.id.text());
        json.add("code", codes.of(killed.last.code)).add("asked_bytes", killed.last.had);
        return json.add("request_bytes", killed.request).add("line", line_to_paste(killed));
    };
    const auto wasteful_json = [](const WastefulWork& wasteful) {
        const Bytes request = wasteful.waste.request().value();
        JsonObject json;
        json.add("name", wasteful.name).add("runs", wasteful.work->totals.runs());
        json.add("saved_mib_seconds", wasteful.saved_mib_seconds).add("asked_bytes", wasteful.work->asked);
        return json.add("request_bytes", request).add("line", line_for_script(request));
    };
    JsonObject json;
    json.add("user", digest.user).add("address", mail.address).add("subject", mail.subject).add("text", mail.text);
    return json.add("killed", mapped(digest.killed, killed_json))
        .add("wasteful", mapped(digest.wasteful, wasteful_json));
}

} // namespace oomwhy
