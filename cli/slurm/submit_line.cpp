#include "slurm/submit_line.h"

#include "base/file.h"
#include "base/text.h"

#include <algorithm>

namespace oomwhy {
namespace {

// sbatch's options that never take the next word. Its other letters do.
constexpr std::string_view short_flags = "HhOQsvWV";
constexpr std::string_view long_flags =
    "--consolidate-segments,--contiguous,--exclusive,--external,--get-user-env,--help,--hold,--ignore-pbs,--nice,"
    "--no-kill,--no-requeue,--oom-kill-step,--oomwhy-auto,--oomwhy-profile,--overcommit,--oversubscribe,--parsable,"
    "--propagate,--quiet,--reboot,--requeue,--resv-ports,--spread-job,--spread-segments,--stepmgr,--test-only,--usage,"
    "--use-min-nodes,--verbose,--version,--wait";
// Those that this program looks for, and those whose value may well be the name of a script.
constexpr std::string_view long_options_with_value =
    "--account,--array,--bbf,--begin,--chdir,--clusters,--comment,--constraint,--cpus-per-gpu,--cpus-per-task,"
    "--dependency,--error,--exclude,--export,--export-file,--gpus,--gpus-per-node,--gpus-per-socket,--gpus-per-task,"
    "--gres,--input,--job-name,--mem,--mem-per-cpu,--mem-per-gpu,--mem-update,--nodelist,--nodes,--ntasks,"
    "--ntasks-per-gpu,--ntasks-per-node,--oomwhy,--oomwhy-comment,--oomwhy-input,--oomwhy-retry,--oomwhy-warn,"
    "--output,--partition,--qos,--reservation,--wrap";

// sbatch takes any start of a name that no other option shares: "--arr" is "--array". It refuses one that is shared,
// so a start that fits just one of the names above cannot have meant another.
std::string full_name(std::string_view typed) {
    std::vector<std::string_view> fitting;
    for (std::string_view names : {long_flags, long_options_with_value}) {
        while (!names.empty()) {
            const std::string_view name = take_until(names, ',');
            if (name == typed) return std::string(name);
            if (starts_with(name, typed)) fitting.push_back(name);
        }
    }
    return std::string(fitting.size() == 1 ? fitting[0] : typed);
}

std::string long_name(char letter) {
    switch (letter) {
    case 'a': return "--array";
    case 'D': return "--chdir";
    case 'd': return "--dependency";
    case 'e': return "--error";
    case 'H': return "--hold";
    case 'J': return "--job-name";
    case 'o': return "--output";
    case 'Q': return "--quiet";
    case 'W': return "--wait";
    default: return {'-', letter};
    }
}

bool is_option(std::string_view word) {
    return word.size() > 1 && word[0] == '-';
}

// Reads the option that begins at words[at], and returns where the next begins. Releases and plugins add options, so
// one that is not listed here takes the next word only if `may_be_value` says so.
std::size_t take_option(const std::vector<std::string>& words, std::size_t at, bool may_be_value,
                        SbatchOptions& options) {
    std::string_view word = words[at++];
    const auto with_next_word = [&](std::string name) {
        options.push_back({std::move(name), at < words.size() ? words[at++] : ""});
    };
    if (starts_with(word, "--")) {
        const bool has_value = contains(word, "=");
        std::string name = full_name(take_until(word, '='));
        const bool takes_next =
            has_item(long_options_with_value, name) || (!has_item(long_flags, name) && may_be_value);
        if (has_value || !takes_next) {
            options.push_back({std::move(name), has_value ? std::optional<std::string>(word) : std::nullopt});
        } else {
            with_next_word(std::move(name));
        }
        return at;
    }
    for (word.remove_prefix(1); !word.empty() && contains(short_flags, word.substr(0, 1)); word.remove_prefix(1)) {
        options.push_back({long_name(word[0]), std::nullopt});
    }
    if (word == "k") { // Its value is optional.
        options.push_back({"-k", std::nullopt});
    } else if (word.size() == 1) {
        with_next_word(long_name(word[0]));
    } else if (!word.empty()) {
        options.push_back({long_name(word[0]), std::string(word.substr(1))});
    }
    return at;
}

bool is_followed_by_operand(const std::vector<std::string>& words, std::size_t at) {
    return at + 1 < words.size() && !is_option(words[at + 1]);
}

// An #SBATCH line does have its quotes.
std::vector<std::string> quoted_words(std::string_view line) {
    std::vector<std::string> words;
    char quote = 0;
    bool in_word = false, is_escaped = false;
    for (const char c : line) {
        if (std::exchange(is_escaped, false)) {
            words.back() += c;
            continue;
        }
        if (quote == 0 && c == '#') break;
        if (quote == 0 && (c == ' ' || c == '\t')) {
            in_word = false;
            continue;
        }
        if (!std::exchange(in_word, true)) words.emplace_back();
        if (c == '\\') {
            is_escaped = true;
        } else if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
            quote = quote == 0 ? c : '\0';
        } else {
            words.back() += c;
        }
    }
    return words;
}

// The script and its arguments, if a script's path begins at words[at]. The path may have held spaces.
std::vector<std::string> script_at(const std::vector<std::string>& words, std::size_t at,
                                   const ScriptFinder& find_script) {
    constexpr std::size_t most_words_in_path = 8;
    std::string path;
    for (std::size_t last = at; last < std::min(words.size(), at + most_words_in_path); ++last) {
        path.append(last == at ? "" : " ").append(words[last]);
        if (const auto found = find_script(path)) {
            std::vector<std::string> script(words.begin() + static_cast<std::ptrdiff_t>(last), words.end());
            script[0] = *found;
            return script;
        }
    }
    return {};
}

// The last one counts.
const std::string* option_value(const SbatchOptions& options, std::string_view name) {
    const auto found = std::find_if(options.rbegin(), options.rend(),
                                    [name](const SbatchOption& option) { return option.name == name; });
    return found != options.rend() && found->value ? &*found->value : nullptr;
}

} // namespace

SubmitLine parse_submit_line(std::string_view line, const ScriptFinder& find_script) {
    SubmitLine parsed;
    std::vector<std::string> words;
    while (!line.empty()) words.emplace_back(take_until(line, ' '));
    if (words.empty() || !ends_with(words[0], "sbatch")) return parsed;
    bool is_ambiguous = false;
    for (std::size_t at = 1; at < words.size();) {
        if (words[at] == "--") { // The script is next.
            parsed.script = script_at(words, at + 1, find_script);
            break;
        }
        if (is_option(words[at])) {
            const std::size_t next = at + 1;
            const bool precedes_script = !script_at(words, next, find_script).empty();
            at = take_option(words, at, is_followed_by_operand(words, at) && !precedes_script, parsed.options);
            const SbatchOption& option = parsed.options.back();
            const bool is_guessed_flag = precedes_script && at == next && !option.value &&
                                         starts_with(option.name, "--") && !has_item(long_flags, option.name);
            // In "--unknown a.sh b.sh", either may be the script.
            for (std::size_t later = next + 1; is_guessed_flag && later < words.size(); ++later) {
                is_ambiguous = is_ambiguous || find_script(words[later]) || starts_with(words[later], "--wrap");
            }
            if (option.name != "--wrap") continue;
            // What looks like an option after this may be sbatch's or the command's.
            parsed.is_complete = true;
            for (; at < words.size(); ++at) {
                parsed.options.back().value->append(" ").append(words[at]);
                if (is_option(words[at])) parsed.is_complete = false;
            }
            return parsed;
        }
        parsed.script = script_at(words, at, find_script);
        // More of the last option's value, unless it is the script and that is gone.
        if (!parsed.script.empty() || parsed.options.empty() || !parsed.options.back().value) break;
        const bool may_be_script =
            std::none_of(words.begin() + static_cast<std::ptrdiff_t>(at), words.end(), is_option);
        if (may_be_script && !has_item("--job-name,--comment", parsed.options.back().name)) break;
        parsed.options.back().value->append(" ").append(words[at++]);
    }
    parsed.is_complete = !parsed.script.empty() && !is_ambiguous;
    return parsed;
}

OptionWords parse_option_words(const std::vector<std::string>& words,
                               const std::function<bool(const std::string&)>& is_script) {
    OptionWords parsed;
    std::size_t& at = parsed.end;
    while (at < words.size() && is_option(words[at]) && words[at] != "--") {
        const std::size_t first = at;
        at = take_option(words, at, is_followed_by_operand(words, at) && !(is_script && is_script(words[at + 1])),
                         parsed.options);
        parsed.places.resize(parsed.options.size(), {first, std::min(at, words.size())});
    }
    return parsed;
}

std::vector<Directive> directives_of(std::string_view script) {
    std::vector<Directive> directives;
    while (!script.empty()) {
        const std::string_view line = take_until(script, '\n');
        if (!trim(line).empty() && !starts_with(trim(line), "#")) break;
        if (std::string_view rest = line; consume(rest, "#SBATCH")) directives.push_back({line, quoted_words(rest)});
    }
    return directives;
}

SbatchOptions parse_script_options(std::string_view script) {
    SbatchOptions options;
    for (const Directive& directive : directives_of(script)) {
        const OptionWords parsed = parse_option_words(directive.words);
        options.insert(options.end(), parsed.options.begin(), parsed.options.end());
        if (parsed.end < directive.words.size()) break; // "hetjob": the rest is another component's.
    }
    return options;
}

std::optional<MemoryRequest> memory_request_of(const SbatchOption& option) {
    const auto per = starts_with(option.name, "--") ? request_options.find(option.name.substr(2)) : std::nullopt;
    if (!per) return std::nullopt;
    const std::string value = upper_case(option.value.value_or("")); // "4g" or "4GB"
    return MemoryRequest{*per, parse_slurm_size(value.substr(0, value.find('B'))).value_or(Bytes())};
}

std::optional<MemoryRequest> memory_request_in(const SbatchOptions& options) {
    const auto last = std::find_if(options.rbegin(), options.rend(), memory_request_of);
    return last == options.rend() ? std::nullopt : memory_request_of(*last);
}

const std::string* SubmittedCommand::value(std::string_view name) const {
    const std::string* typed = option_value(line.options, name);
    return typed != nullptr || !script_options ? typed : option_value(*script_options, name);
}

const Reading<SbatchOptions>& CommandReader::options_of_script(const std::string& path) {
    const auto [entry, is_new] = scripts_.try_emplace(path);
    if (!is_new) return entry->second;
    const auto text = read_part_of_file(path, FilePart::start, 1U << 16U);
    if (!text) return entry->second = text.failure();
    if (!starts_with(*text, "#!")) return entry->second = Failure{path, "it is no longer a script"};
    return entry->second = parse_script_options(*text);
}

SubmittedCommand CommandReader::read(const Submission& submission, std::string_view name) {
    const auto absolute = [&](const std::string& path) {
        return starts_with(path, "/") ? path : submission.directory + '/' + path;
    };
    const auto find_script = [&](const std::string& typed) -> std::optional<std::string> {
        // With --chdir, a relative path began elsewhere. Only the controller knows where.
        const bool is_elsewhere = submission.script != absolute(typed) && ends_with(submission.script, '/' + typed);
        const std::string& path = is_elsewhere ? submission.script : typed;
        const auto& options = options_of_script(absolute(path));
        // In another user's closed directory, only the word itself can tell.
        const bool looks_like_one = !contains(typed, " ") && (typed == name || typed.find_first_of("./") != npos);
        return options || (options.failure().error == EACCES && looks_like_one) ? std::optional(path) : std::nullopt;
    };
    SubmittedCommand command = {parse_submit_line(submission.line, find_script)};
    const std::string script = command.line.script.empty() ? submission.script : absolute(command.line.script[0]);
    if (!script.empty()) command.script_options = options_of_script(script);
    return command;
}

} // namespace oomwhy
