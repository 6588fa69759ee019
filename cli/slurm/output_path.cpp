#include "slurm/output_path.h"

#include "base/text.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr std::uint32_t no_array_index = 0xfffffffe; // What Slurm writes for %a outside an array.

std::optional<std::uint64_t> number_for(char symbol, const JobIdentity& job, std::size_t restarts) {
    switch (symbol) {
    case 'A': return job.id.task ? job.id.number : job.raw_id;
    case 'a': return job.id.task.value_or(no_array_index);
    case 'b': return job.id.task.value_or(no_array_index) % 10;
    case 'J':
    case 'j': return job.raw_id;
    case 'n':
    case 't': return 0;
    case 'r': return restarts;
    default: return std::nullopt;
    }
}

std::optional<std::string> text_for(char symbol, const JobIdentity& job) {
    switch (symbol) {
    case '%': return "%";
    case 'N': return job.submission.batch_node;
    case 'S': return "%S";
    case 's': return "batch";
    case 'u': return job.user;
    case 'x': return job.name;
    default: return std::nullopt;
    }
}

std::string for_glob(std::string_view text) {
    std::string escaped;
    for (const char c : text) escaped.append(contains("*?[\\", {&c, 1}) ? "\\" : "").push_back(c);
    return escaped;
}

// A backslash anywhere turns the patterns off, and is dropped unless it is doubled.
std::string without_backslashes(std::string_view pattern) {
    std::string path;
    while (!pattern.empty()) {
        path += take_until(pattern, '\\');
        if (consume(pattern, "\\")) path += '\\';
    }
    return path;
}

} // namespace

OutputPath expand_output_pattern(std::string_view pattern, const JobIdentity& job, std::size_t restarts) {
    constexpr std::size_t widest = 10;
    OutputPath output;
    const auto add = [&output](std::string_view text, bool is_unsure = false) {
        output.path += text;
        output.glob += is_unsure ? "*" : for_glob(text);
    };
    if (!starts_with(pattern, "/")) add(job.submission.directory + '/');
    if (contains(pattern, "\\")) add(without_backslashes(std::exchange(pattern, {})));
    std::string symbols;
    while (!pattern.empty()) {
        add(pattern.substr(0, pattern.find('%')));
        if (!contains(pattern, "%")) break;
        take_until(pattern, '%');
        const std::string_view digits = pattern.substr(0, pattern.find_first_not_of("0123456789"));
        pattern.remove_prefix(digits.size());
        const char symbol = pattern.empty() ? '\0' : pattern.front();
        if (const auto number = number_for(symbol, job, restarts)) {
            const std::string text = std::to_string(*number);
            const std::size_t width = std::min(parse_integer<std::size_t>(digits).value_or(0), widest);
            add(std::string(width - std::min(width, text.size()), '0') + text, symbol == 'r');
        } else if (const auto text = text_for(symbol, job)) {
            add(*text, symbol == 'N' || symbol == 'S'); // A host's name need not be its node's.
        } else {
            add("%");
            continue;
        }
        symbols += symbol;
        pattern.remove_prefix(1);
    }
    const auto has = [&symbols](const char* any) { return symbols.find_first_of(any) != std::string::npos; };
    output.names_job = has("jJ") || (has("A") && (has("a") || !job.id.task));
    output.is_shared_by_array = job.id.task && !has("jJa");
    if (!output.names_job || !has("NSr")) output.glob.clear();
    return output;
}

std::vector<OutputPath> output_paths(const JobIdentity& job, std::size_t restarts, const SubmittedCommand& command) {
    const auto pattern_of = [&command](const std::optional<std::string>& kept, const char* option) {
        const std::string* typed = command.value(option);
        return kept.value_or(typed != nullptr ? *typed : "");
    };
    std::string output = pattern_of(job.submission.output, "--output");
    if (output.empty()) output = job.id.task ? "slurm-%A_%a.out" : "slurm-%j.out";
    std::vector<OutputPath> paths;
    for (const std::string& pattern : {pattern_of(job.submission.error, "--error"), output}) {
        if (pattern.empty()) continue;
        OutputPath path = expand_output_pattern(pattern == "none" ? "/dev/null" : pattern, job, restarts);
        path.is_guess = !job.submission.output;
        if (paths.empty() || paths[0].path != path.path) paths.push_back(std::move(path));
    }
    return paths;
}

} // namespace oomwhy
