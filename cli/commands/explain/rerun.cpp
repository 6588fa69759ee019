#include "commands/explain/rerun.h"

#include "base/format.h"
#include "command.h"
#include "model/tags.h"
#include "text/phrases.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr std::string_view memory_options = "--mem,--mem-per-cpu,--mem-per-gpu";

struct Cure {
    std::optional<MemoryOption> request;
    bool is_guess = false;
};

// What the run had, in the terms of one of sbatch's options.
std::optional<Bytes> size_in_terms_of(std::string_view option, const Run& run) {
    if (option == "mem") return run.memory_per_node();
    // By the request, since a job can be allocated threads of a core for which it gets no memory.
    const bool is_per_cpu = option == "mem-per-cpu";
    const auto memory = tres_memory(is_per_cpu ? run.requested_tres : run.alloc_tres);
    const auto count = is_per_cpu ? run.requested("cpu") : run.allocated("gres/gpu");
    return memory && count ? std::optional(*memory / *count) : std::nullopt;
}

// The largest, since each kill has a report. Those of earlier runs advise no more than the last run had.
std::optional<MemoryOption> tagged_request(const ExplainedJob& explained) {
    std::optional<MemoryOption> largest;
    const auto consider = [&](const std::optional<MemoryRequest>& tag) {
        if (!tag || (largest && tag->size <= largest->size)) return;
        const std::string option(request_options.of(tag->per));
        if (tag->size > size_in_terms_of(option, explained.job.last).value_or(Bytes()))
            largest = MemoryOption{option, tag->size};
    };
    for (const JobOutput& output : explained.outputs) {
        if (!output.log) continue;
        for (const LoggedReport& report : output.log->reports) {
            for (const std::string& line : report.lines) consider(read_request_tag(line));
        }
    }
    return largest;
}

// sbatch refuses a second kind of memory option, so this is in the kind that the job had.
std::optional<MemoryOption> doubled_request(const Run& run, const SbatchOptions& options) {
    std::string option = "mem";
    Bytes typed; // Above MaxMemPerCPU, Slurm has turned it into more CPUs.
    for (const SbatchOption& one : options) {
        if (!has_item(memory_options, one.name)) continue;
        option = one.name.substr(2);
        const std::string value = upper_case(one.value.value_or("")); // "4g" or "4GB"
        typed = parse_slurm_size(value.substr(0, value.find('B'))).value_or(Bytes());
    }
    const Bytes had =
        std::max(size_in_terms_of(option, run).value_or(Bytes()), option == "mem-per-cpu" ? typed : Bytes());
    return had > Bytes() ? std::optional(MemoryOption{option, had * 2}) : std::nullopt;
}

std::optional<Cure> cure_of(const ExplainedJob& explained, const SbatchOptions& options) {
    const Run& run = explained.job.last;
    const std::string code = explained.code();
    const bool came_through = has_item("stalled,near-limit", code) && run.state == "COMPLETED";
    if (!run.has_ended() || came_through || code.empty()) return std::nullopt;
    if (auto request = advised_after_kill(explained)) return Cure{request};
    const bool was_unlucky =
        run.record && (run.record->incident()->advice.hint == Hint::resubmit || code == "parent-limit");
    if (was_unlucky) return Cure();
    const bool has_only_tag = run.record && run.record->is_tag_alone && code == "job-limit";
    if (!has_only_tag && code != "undetermined" && code != "over-memory-kill") return std::nullopt;
    const auto doubled = doubled_request(run, options);
    return doubled ? std::optional(Cure{doubled, true}) : std::nullopt;
}

std::string option_words(const SbatchOption& option) {
    if (!option.value) return shell_word(option.name);
    const bool is_joined = option.name == "-k"; // Its value is optional.
    return shell_word(option.name) +
           (starts_with(option.name, "--") ? "="
            : is_joined                    ? ""
                                           : " ") +
           shell_word(*option.value);
}

// What a rerun keeps of the command, for the shell.
std::vector<std::string> kept_words(const SubmitLine& line, bool replaces_memory) {
    std::vector<std::string> words;
    for (const SbatchOption& option : line.options) {
        // The jobs that it waited for have ended, and Slurm refuses to wait for one that it has forgotten.
        const bool is_replaced = has_item("--array,--chdir,--dependency", option.name) ||
                                 (replaces_memory && has_item(memory_options, option.name));
        if (!is_replaced) words.push_back(option_words(option));
    }
    for (const std::string& word : line.script) words.push_back(shell_word(word));
    return words;
}

std::string new_options(const Rerun& rerun, const SbatchOptions& first) {
    std::vector<std::string> words;
    if (!rerun.indices.empty()) {
        const std::string* array = option_value(first, "--array");
        std::string_view most_at_once = array != nullptr ? *array : std::string_view();
        take_until(most_at_once, '%');
        words.push_back(format("--array={}{}{}", index_ranges(rerun.indices), parse_integer(most_at_once) ? "%" : "",
                               parse_integer(most_at_once) ? most_at_once : ""));
    }
    if (rerun.request) words.push_back(option_phrase(*rerun.request));
    return join(words, " ");
}

} // namespace

std::string shell_word(std::string_view text) {
    const auto is_plain = [](char c) { return is_word_character(c) || contains("/,:%@=", {&c, 1}); };
    if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain)) return std::string(text);
    std::string unquoted(text);
    std::replace_if(
        unquoted.begin(), unquoted.end(), [](char c) { return c == '"' || c == '\\'; }, ' ');
    const bool is_visible = printable(unquoted, std::string::npos) == unquoted;
    std::string word = is_visible ? "'" : "$'";
    for (const char c : text) {
        if (is_visible) {
            word += c == '\'' ? std::string("'\\''") : std::string(1, c);
        } else {
            word +=
                is_plain(c) || c == ' ' ? std::string(1, c) : format("\\x{:02x}", static_cast<unsigned char>(c) + 0U);
        }
    }
    return word + "'";
}

std::string option_phrase(const MemoryOption& option) {
    return format("--{}={}", option.name, slurm_size(option.size));
}

std::optional<MemoryOption> advised_after_kill(const ExplainedJob& explained) {
    const Run& run = explained.job.last;
    if (!cause_of(codes.find(explained.code()))) return std::nullopt;
    const auto recorded = run.advised_request();
    const auto tagged = tagged_request(explained);
    return tagged && (!recorded || (tagged->name == recorded->name && tagged->size > recorded->size)) ? tagged
                                                                                                      : recorded;
}

std::optional<Rerun> plan_rerun(const std::vector<const ExplainedJob*>& jobs, const SubmittedCommand& submitted) {
    std::optional<Rerun> rerun;
    for (const ExplainedJob* one : jobs) {
        const auto cure = cure_of(*one, submitted.all_options);
        if (!cure) continue;
        if (!rerun) rerun.emplace();
        const bool can_compare = rerun->request && cure->request;
        if (can_compare && cure->request->name != rerun->request->name) continue; // Changed with scontrol.
        if (const auto index = one->job.array_index()) rerun->indices.insert(*index);
        if (!cure->request || (can_compare && cure->request->size <= rerun->request->size)) continue;
        rerun->request = cure->request;
        rerun->is_guess = cure->is_guess;
    }
    if (!rerun) return std::nullopt;

    rerun->options = new_options(*rerun, submitted.all_options);
    if (!submitted.line.is_complete) return rerun->options.empty() ? std::nullopt : rerun;
    std::vector<std::string> words = kept_words(submitted.line, rerun->request.has_value());
    if (!rerun->options.empty()) words.insert(words.begin(), rerun->options);
    rerun->command =
        format("(cd {} && sbatch {})", shell_word(jobs.front()->job.submission.directory), join(words, " "));
    rerun->may_have_lost_quotes = submitted.line.script.size() > 2;
    const std::string* exported = option_value(submitted.all_options, "--export");
    rerun->exports_environment = exported == nullptr || !has_item("none,nil", lower_case(*exported));
    return rerun;
}

bool is_same_command(const SubmitLine& one, const SubmitLine& other) {
    return kept_words(one, true) == kept_words(other, true);
}

std::string rerun_phrase(const Rerun& rerun) {
    const char* request = !rerun.request             ? "with the same request"
                          : rerun.is_guess           ? "with twice the memory, which is a guess"
                          : rerun.indices.size() > 1 ? "with the largest request that their reports advise"
                                                     : "with the request that its report advises";
    const std::string text =
        rerun.indices.empty() ? request : format("{}, {}", count_phrase(rerun.indices.size()), request);
    if (!rerun.command) {
        return format("{}. Slurm keeps too little of the sbatch command, so add this to it{}:\n{}", text,
                      rerun.request ? ", in place of any other option for memory" : "", rerun.options);
    }
    return format(
        "{}{}{}:\n{}", text,
        rerun.exports_environment ? ". Its environment will be your shell's, so set any variable that it had" : "",
        rerun.may_have_lost_quotes ? ". Slurm keeps no quotes, so check the script's arguments" : "", *rerun.command);
}

JsonObject rerun_json(const Rerun& rerun) {
    JsonObject json;
    json.add("options", rerun.options).add("indices", std::vector(rerun.indices.begin(), rerun.indices.end()));
    return json.add("command", rerun.command);
}

} // namespace oomwhy
