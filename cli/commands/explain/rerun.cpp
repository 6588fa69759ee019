#include "commands/explain/rerun.h"

#include "base/format.h"

#include <algorithm>

namespace oomwhy {
namespace {

struct Cure {
    std::optional<MemoryOption> request;
    bool is_guess = false;
};

// "oomwhy:   hint:    it needs more than this: try --mem=150M", for a job whose comment has no record.
std::optional<MemoryOption> printed_request(const ExplainedJob& task) {
    for (const JobOutput& output : task.outputs) {
        if (!output.log) continue;
        for (auto report = output.log->reports.rbegin(); report != output.log->reports.rend(); ++report) {
            for (std::string_view line : report->lines) {
                if (!starts_with(line, "oomwhy:   hint:") || !contains(line, "try --mem")) continue;
                line.remove_prefix(line.rfind("try --mem") + std::string_view("try --").size());
                const std::string name(take_until(line, '='));
                const auto size = parse_slurm_size(line.substr(0, line.find_first_not_of("0123456789MG")));
                if (size && has_item("mem,mem-per-cpu,mem-per-gpu", name)) return MemoryOption{name, *size};
            }
        }
    }
    return std::nullopt;
}

// sbatch refuses a second kind of memory option, so this is in the kind that the job had.
std::optional<MemoryOption> doubled_request(const Run& run, const SbatchOptions& options) {
    for (const auto& [name, resource] : {std::pair("mem-per-cpu", "cpu"), std::pair("mem-per-gpu", "gres/gpu")}) {
        if (option_value(options, format("--{}", name)) == nullptr) continue;
        const auto memory = parse_tres_memory(run.alloc_tres);
        const auto count = run.allocated(resource);
        return memory && count ? std::optional(MemoryOption{name, Bytes(memory->count() / *count) * 2}) : std::nullopt;
    }
    const auto memory = run.memory_per_node();
    return memory ? std::optional(MemoryOption{"mem", *memory * 2}) : std::nullopt;
}

std::optional<Cure> cure_of(const ExplainedJob& task, const SbatchOptions& options) {
    const Run& run = task.job.last;
    const std::string code = task.code();
    const bool only_stalled = code == "stalled" && run.state == "COMPLETED";
    if (!run.has_ended() || only_stalled) return std::nullopt;
    if (auto request = run.record ? run.advised_request() : printed_request(task); request && !code.empty()) {
        return Cure{request};
    }
    const bool was_unlucky = run.record && (run.record->field("hint") == "resubmit" || code == "parent-limit");
    if (was_unlucky) return Cure();
    const bool has_only_tag = run.record && run.record->fields.empty() && code == "job-limit";
    if (!has_only_tag && code != "undetermined" && code != "over-memory-kill") return std::nullopt;
    const auto doubled = doubled_request(run, options);
    return doubled ? std::optional(Cure{doubled, true}) : std::nullopt;
}

std::string option_words(const SbatchOption& option) {
    if (!option.value) return shell_word(option.name);
    return shell_word(option.name) + (starts_with(option.name, "--") ? "=" : " ") + shell_word(*option.value);
}

std::string command_for(const Rerun& rerun, const SubmitLine& line, const std::string& directory) {
    std::vector<std::string> words = {"sbatch", rerun.options};
    for (const SbatchOption& option : line.options) {
        // The jobs that it waited for have ended, and Slurm refuses to wait for one that it has forgotten.
        const bool is_replaced = has_item("--array,--chdir,--dependency", option.name) ||
                                 (rerun.request && has_item("--mem,--mem-per-cpu,--mem-per-gpu", option.name));
        if (!is_replaced) words.push_back(option_words(option));
    }
    for (const std::string& word : line.script) words.push_back(shell_word(word));
    return format("(cd {} && {})", shell_word(directory), join(words, " "));
}

} // namespace

std::string index_ranges(const Indices& indices) {
    std::vector<std::string> ranges;
    for (auto next = indices.begin(); next != indices.end();) {
        const std::uint32_t first = *next;
        std::uint32_t last = first;
        while (++next != indices.end() && *next == last + 1) ++last;
        ranges.push_back(last == first ? format("{}", first)
                                       : format("{}{}{}", first, last == first + 1 ? ',' : '-', last));
    }
    return join(ranges, ",");
}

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

std::optional<Rerun> plan_rerun(const std::vector<ExplainedJob>& tasks, const SubmittedCommand& submitted) {
    Rerun rerun;
    for (const ExplainedJob& task : tasks) {
        const auto index = task.job.array_index();
        const auto cure = index ? cure_of(task, submitted.all_options) : std::nullopt;
        if (!cure) continue;
        const bool can_compare = rerun.request && cure->request;
        if (can_compare && cure->request->name != rerun.request->name) continue; // Changed with scontrol.
        rerun.indices.insert(*index);
        if (!cure->request || (can_compare && cure->request->size <= rerun.request->size)) continue;
        rerun.request = cure->request;
        rerun.is_guess = cure->is_guess;
    }
    if (rerun.indices.empty()) return std::nullopt;

    rerun.options = "--array=" + index_ranges(rerun.indices);
    if (const std::string* array = option_value(submitted.all_options, "--array"); array != nullptr) {
        std::string_view most_at_once = *array;
        take_until(most_at_once, '%');
        if (parse_integer(most_at_once)) rerun.options += format("%{}", most_at_once);
    }
    if (rerun.request) rerun.options += format(" --{}={}", rerun.request->name, slurm_size(rerun.request->size));
    if (submitted.line.is_complete) {
        rerun.command = command_for(rerun, submitted.line, tasks.front().job.submission.directory);
        rerun.may_have_lost_quotes = submitted.line.script.size() > 2;
    }
    return rerun;
}

} // namespace oomwhy
