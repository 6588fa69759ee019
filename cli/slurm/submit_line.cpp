#include "slurm/submit_line.h"

#include "base/file.h"
#include "base/text.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace oomwhy {
namespace {

// sbatch's options that never take the next word.
constexpr std::string_view short_flags = "HhkOQsvWV";
constexpr std::string_view long_flags =
    "--consolidate-segments,--contiguous,--exclusive,--external,--get-user-env,--hold,--ignore-pbs,--nice,--no-kill,"
    "--no-requeue,--oom-kill-step,--overcommit,--oversubscribe,--parsable,--propagate,--quiet,--reboot,--requeue,"
    "--spread-job,--spread-segments,--stepmgr,--use-min-nodes,--verbose,--wait";

std::string long_name(char letter) {
    switch (letter) {
    case 'a': return "--array";
    case 'D': return "--chdir";
    case 'd': return "--dependency";
    case 'e': return "--error";
    case 'o': return "--output";
    default: return {'-', letter};
    }
}

// Reads the option that begins at words[at], and returns where the next begins.
std::size_t take_option(const std::vector<std::string>& words, std::size_t at, SbatchOptions& options) {
    std::string_view word = words[at++];
    const auto with_next_word = [&](std::string name) {
        options.push_back({std::move(name), at < words.size() ? words[at++] : ""});
    };
    if (contains(word, "=") && starts_with(word, "--")) {
        const std::string_view name = take_until(word, '=');
        options.push_back({std::string(name), std::string(word)});
    } else if (has_item(long_flags, word)) {
        options.push_back({std::string(word), std::nullopt});
    } else if (starts_with(word, "--")) {
        with_next_word(std::string(word));
    } else {
        for (word.remove_prefix(1); !word.empty() && contains(short_flags, word.substr(0, 1)); word.remove_prefix(1)) {
            options.push_back({long_name(word[0]), std::nullopt});
        }
        if (word.size() == 1) with_next_word(long_name(word[0]));
        if (word.size() > 1) options.push_back({long_name(word[0]), std::string(word.substr(1))});
    }
    return at;
}

bool is_option(std::string_view word) {
    return word.size() > 1 && word[0] == '-';
}

// An #SBATCH line does have its quotes.
std::vector<std::string> quoted_words(std::string_view line) {
    std::vector<std::string> words;
    char quote = 0;
    bool in_word = false;
    for (const char c : line) {
        if (quote == 0 && c == '#') break;
        if (quote == 0 && (c == ' ' || c == '\t')) {
            in_word = false;
            continue;
        }
        if (!std::exchange(in_word, true)) words.emplace_back();
        if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
            quote = quote == 0 ? c : '\0';
        } else {
            words.back() += c;
        }
    }
    return words;
}

// Empty unless it is a regular file that sbatch would take.
std::string start_of_script(const std::string& path) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
    const auto file = Descriptor::open(path, O_RDONLY | O_NONBLOCK);
    std::string text(1U << 16U, '\0');
    const ssize_t size = file ? ::read(file->number(), text.data(), text.size()) : 0;
    text.resize(size > 0 ? static_cast<std::size_t>(size) : 0);
    return starts_with(text, "#!") ? text : "";
}

} // namespace

SubmitLine parse_submit_line(std::string_view line,
                             const std::function<std::optional<std::string>(const std::string&)>& find_script) {
    constexpr std::size_t most_words_in_path = 8;
    SubmitLine parsed;
    std::vector<std::string> words;
    while (!line.empty()) words.emplace_back(take_until(line, ' '));
    if (words.empty() || !ends_with(words[0], "sbatch")) return parsed;
    for (std::size_t at = 1; at < words.size();) {
        if (is_option(words[at])) {
            at = take_option(words, at, parsed.options);
            if (parsed.options.back().name != "--wrap") continue;
            // What looks like an option after this may be sbatch's or the command's.
            parsed.is_complete = true;
            for (; at < words.size(); ++at) {
                parsed.options.back().value->append(" ").append(words[at]);
                if (is_option(words[at])) parsed.is_complete = false;
            }
            return parsed;
        }
        std::string path;
        for (std::size_t last = at; last < std::min(words.size(), at + most_words_in_path); ++last) {
            path.append(last == at ? "" : " ").append(words[last]);
            if (const auto script = find_script(path)) {
                parsed.script.assign(words.begin() + static_cast<std::ptrdiff_t>(last), words.end());
                parsed.script[0] = *script;
                parsed.is_complete = true;
                return parsed;
            }
        }
        // More of the last option's value, unless it is the script and that is gone.
        if (parsed.options.empty() || !parsed.options.back().value) break;
        const bool may_be_script =
            std::none_of(words.begin() + static_cast<std::ptrdiff_t>(at), words.end(), is_option);
        if (may_be_script && !has_item("-J,--job-name,--comment", parsed.options.back().name)) break;
        parsed.options.back().value->append(" ").append(words[at++]);
    }
    return parsed;
}

SbatchOptions parse_script_options(std::string_view script) {
    SbatchOptions options;
    while (!script.empty()) {
        std::string_view line = take_until(script, '\n');
        if (!trim(line).empty() && !starts_with(trim(line), "#")) break;
        if (!consume(line, "#SBATCH")) continue;
        const std::vector<std::string> words = quoted_words(line);
        for (std::size_t at = 0; at < words.size();) {
            if (!is_option(words[at])) return options; // "hetjob": the rest is another component's.
            at = take_option(words, at, options);
        }
    }
    return options;
}

const std::string* option_value(const SbatchOptions& options, std::string_view name) {
    const auto found = std::find_if(options.rbegin(), options.rend(),
                                    [name](const SbatchOption& option) { return option.name == name; });
    return found != options.rend() && found->value ? &*found->value : nullptr;
}

SubmittedCommand read_submitted_command(const Submission& submission) {
    const auto absolute = [&](const std::string& path) {
        return starts_with(path, "/") ? path : submission.directory + '/' + path;
    };
    // With --chdir, a relative path began elsewhere. Only the controller knows where.
    const auto find_script = [&](const std::string& path) -> std::optional<std::string> {
        if (submission.script != absolute(path) && ends_with(submission.script, '/' + path)) {
            return start_of_script(submission.script).empty() ? std::nullopt : std::optional(submission.script);
        }
        return start_of_script(absolute(path)).empty() ? std::nullopt : std::optional(path);
    };
    SubmittedCommand command = {parse_submit_line(submission.line, find_script), {}};
    const std::string script = command.line.script.empty() ? submission.script : absolute(command.line.script[0]);
    command.all_options = parse_script_options(start_of_script(script));
    command.all_options.insert(command.all_options.end(), command.line.options.begin(), command.line.options.end());
    return command;
}

} // namespace oomwhy
