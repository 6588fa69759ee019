#include "commands/command.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "jobs/gather.h"

#include <oomwhy/oomwhy.h>

#include <cstring>

namespace oomwhy {
namespace {

constexpr const char* usual_since = "now-7days";

// Slurm takes an empty filter for none, which would widen the answer in silence.
std::optional<std::string> filter_value(std::optional<std::string> value, const char* option) {
    if (value && value->empty()) throw CommandError(Exit::usage, format("--{} needs a value", option));
    return value;
}

// "ann, bob" gives "ann,bob".
std::optional<std::string> filter_list(const Arguments& arguments, const char* option) {
    if (!arguments.has(option)) return std::nullopt;
    std::vector<std::string> items;
    for (std::string_view rest = arguments.options.at(option); !rest.empty();) {
        if (const std::string_view item = trim(take_until(rest, ',')); !item.empty()) items.emplace_back(item);
    }
    return filter_value(join(items, ","), option);
}

} // namespace

void Arguments::refuse_together(const char* option, const char* other) const {
    if (has(option) && has(other))
        throw CommandError(Exit::usage, format("--{} and --{} do not go together", option, other));
}

std::optional<std::uint64_t> Arguments::number(const char* option, std::uint64_t most) const {
    if (!has(option)) return std::nullopt;
    const std::uint64_t found = parse_integer(trim(options.at(option))).value_or(0);
    if (found >= 1U && found <= most) return found;
    throw CommandError(Exit::usage, format("--{} is a whole number from 1 to {}, not {}", option, most,
                                           in_quotes(options.at(option))));
}

std::optional<std::string> Arguments::choice(const char* option, std::string_view choices) const {
    if (!has(option)) return std::nullopt;
    if (has_item(lower_case(choices), lower_case(options.at(option)))) return lower_case(options.at(option));
    std::string words(take_until(choices, ','));
    while (!choices.empty()) {
        words += contains(choices, ",") ? ", " : " or ";
        words += take_until(choices, ',');
    }
    throw CommandError(Exit::usage, format("--{} is {}, not {}", option, words, in_quotes(options.at(option))));
}

std::optional<Bytes> Arguments::unit() const {
    const auto letter = choice("unit", "K,M,G");
    return letter ? parse_slurm_size('1' + upper_case(*letter)) : std::nullopt;
}

JobQuery Arguments::query() const {
    refuse_together("user", "all-users");
    JobQuery query;
    if (!operands.empty()) query.id = job_operand(operands[0]);
    query.all_users = has("all-users");
    query.users = filter_list(*this, "user");
    query.accounts = filter_list(*this, "account");
    query.partitions = filter_list(*this, "partition");
    query.name = filter_value(value("name"), "name");
    query.since = filter_value(value("since"), "since");
    query.until = filter_value(value("until"), "until");
    if (!query.id && !query.since) query.since = usual_since;
    return query;
}

Command with_filters(Command command) {
    command.flags.emplace_back("all-users");
    command.options.insert(command.options.end(), {"user", "account", "partition", "name", "since", "until"});
    return command;
}

std::string scope_phrase(const JobQuery& query) {
    std::string phrase = query.id          ? "job " + query.id->text()
                         : query.all_users ? "everybody's jobs"
                         : query.users     ? "the jobs of " + printable(*query.users)
                                           : "your jobs";
    if (query.name) phrase += " named " + in_quotes(*query.name);
    if (query.accounts) phrase += " in account " + printable(*query.accounts);
    if (query.partitions) phrase += " in partition " + printable(*query.partitions);
    if (query.since)
        phrase +=
            query.since == usual_since && !query.until ? " in the last 7 days" : " since " + printable(*query.since);
    if (query.until) phrase += " until " + printable(*query.until);
    return phrase;
}

std::optional<JobId> parse_job_operand(std::string_view typed) {
    std::string_view file = typed.substr(typed.rfind('/') + 1);
    const auto id = JobId::parse(consume(file, "slurm-") ? file : typed);
    return id && id->waiting.empty() ? id : std::nullopt;
}

JobId job_operand(std::string_view typed) {
    if (const auto id = parse_job_operand(typed)) return *id;
    throw CommandError(Exit::usage, in_quotes(typed) + " is neither a command nor a job's id, such as 4242 or 5_3");
}

std::vector<JobId> Arguments::job_ids() const {
    std::vector<JobId> ids;
    for (std::string_view rest : operands) { // "1,9", as Slurm's own commands take it.
        do ids.push_back(job_operand(trim(take_until(rest, ','))));
        while (!rest.empty());
    }
    return ids;
}

JobId last_job() {
    const Progress progress("looking for your last job");
    keep_to_one_cluster();
    if (const auto id = read_last_job_id()) return *id;
    throw NoSuchJob("you have no job of the last 7 days: give an id, or see --help");
}

void require_library_success(int status) {
    const int error = errno;
    if (status == OOMWHY_OK) return;
    const std::string message = oomwhy_strerror(status);
    if (status == OOMWHY_NOT_IN_JOB) throw CommandError(Exit::not_in_job, message);
    if (status == OOMWHY_NO_LIMIT) throw CommandError(Exit::no_limit, message);
    throw CommandError(Exit::unavailable,
                       status == OOMWHY_UNREADABLE ? message + ": " + std::strerror(error) : message);
}

} // namespace oomwhy
