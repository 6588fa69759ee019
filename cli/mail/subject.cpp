#include "mail/subject.h"

#include "base/text.h"

#include <algorithm>

namespace oomwhy {
namespace {

// The job's name comes before Slurm's own words, and can hold the same.
std::size_t start_of_event(std::string_view text) {
    std::size_t start = 0;
    for (const char* event : {" Began", " Ended", " Failed", " Requeued", " Reached ", " StageOut", " Invalid dep"}) {
        if (const std::size_t found = text.rfind(event); found != npos) start = std::max(start, found);
    }
    return start;
}

} // namespace

std::optional<MailedRun> parse_subject(std::string_view subject) {
    MailedRun run;
    if (!consume(subject, "Slurm ")) return std::nullopt;
    run.is_whole_array = consume(subject, "Array Summary ");
    const bool is_of_array = run.is_whole_array || consume(subject, "Array Task ");
    if (!consume(subject, "Job_id=")) return std::nullopt;
    const std::string_view id_text = take_until(subject, ' ');
    const auto id = JobId::parse(run.is_whole_array ? id_text.substr(0, id_text.find('_')) : id_text);
    const auto raw_id =
        parse_integer<std::uint32_t>(is_of_array && consume(subject, "(") ? take_until(subject, ')') : id_text);
    consume(subject, " ");
    if (!id || !raw_id || !consume(subject, "Name=")) return std::nullopt;
    const std::string_view event = subject.substr(start_of_event(subject));
    run.id = *id;
    run.raw_id = *raw_id;
    run.name = subject.substr(0, subject.size() - event.size());
    run.is_requeued = starts_with(event, " Requeued");
    run.has_completed = contains(event, ", COMPLETED");
    run.is_out_of_memory = contains(event, ", OUT_OF_MEMORY");
    const bool is_end = run.is_requeued || starts_with(event, " Ended") || starts_with(event, " Failed");
    return is_end ? std::optional(run) : std::nullopt;
}

} // namespace oomwhy
