// `oomwhy log`
#include "base/format.h"
#include "base/text.h"
#include "commands/command.h"
#include "logs/recognize.h"
#include "logs/render.h"
#include "logs/scan.h"
#include "text/phrases.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace oomwhy {
namespace {

constexpr const char* log_help = R"(Usage: oomwhy log [--json] FILE|DIRECTORY... | --check [FILE...]

Says whether a log shows a program that ran out of memory, and what to change. It reads any log, on any machine.
A FILE may be compressed, or a Jupyter notebook; "-" is standard input. Give a DIRECTORY to sum up all the logs in it.

A site can teach it more programs' messages, in files named *.conf in /etc/oomwhy/messages.d or $OOMWHY_MESSAGES.
--check tests those files, or the FILEs, against their own examples.

Examples:
  oomwhy log slurm-4242.out
  oomwhy log train.log.gz analysis.ipynb
  oomwhy log work/
  dmesg | oomwhy log --json -

Exit status: 0 every file was read, whatever it shows; 1 --check found a mistake; 2 bad usage;
7 a file could not be read.)";

constexpr std::size_t longest_log_path = 4096;

std::string problem_text(const Failure& problem) {
    return format("{}: {}", printable(problem.source, longest_log_path), problem.reason);
}

// Logs of a directory that have the same findings. The first is shown for them all.
struct AlikeLogs {
    std::string findings, text;
    std::uint64_t count = 0;
    std::vector<std::string> next_files = {};
};

// One run of the command. Of a directory's logs, it keeps only the counts and one of each kind.
class LogRun {
public:
    explicit LogRun(bool is_json) : is_json_(is_json) {}

    void read_operand(const std::string& path) {
        struct stat status = {};
        if (path == "-") return take(scan_log_descriptor(STDIN_FILENO, "stdin"), false);
        if (::stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode))
            return take(scan_log_file(path, true), false);
        has_directory_ = true;
        const DirectoryLogs logs = logs_in(path);
        passed_over_ += logs.passed_over;
        for (const Failure& failure : logs.unread) take(failure, true);
        for (const std::string& file : logs.paths) take(scan_log_file(file), true);
    }

    Exit finish() {
        if (is_json_) {
            std::vector<JsonObject> causes;
            for (const auto& [code, count] : commonest_first())
                causes.push_back(JsonObject().add("code", code).add("count", count));
            JsonObject json;
            json.add("logs", logs_).add("unread", unread_).add("causes", causes);
            print_line(json.add("passed_over", passed_over_).text());
        } else if (has_directory_) {
            print_summary();
        } else if (clean_count_ > 0) {
            const std::string where =
                clean_count_ == 1 ? last_clean_
                                  : count_phrase(clean_count_, read_count_ > clean_count_ ? "other file" : "file");
            print_line(format("oomwhy: found no sign of memory trouble in {} ({})", where,
                              count_phrase(clean_lines_, "line")));
        }
        if (read_count_ > 0) {
            for (const Failure& problem : catalogue().problems()) warn("skipped " + problem_text(problem));
        }
        return unread_.empty() ? Exit::ok : Exit::unavailable;
    }

private:
    void take(const Reading<LogFindings>& log, bool is_in_directory) {
        if (!log) {
            const Failure& failure = log.failure();
            warn(format("cannot read {}: {}", in_quotes(failure.source, longest_log_path), failure.reason));
            unread_.push_back(JsonObject().add("file", failure.source).add("reason", failure.reason));
            return;
        }
        ++read_count_;
        if (const auto code = log->main_code()) ++counts_[codes.of(*code)];
        if (is_json_) {
            logs_.push_back(log_json(*log));
        } else if (log->empty()) {
            ++clean_count_;
            clean_lines_ += log->line_count;
            last_clean_ = in_quotes(log->file, longest_log_path);
        } else if (is_in_directory) {
            add_to_its_kind(*log);
        } else {
            print_line(log_text(*log));
        }
    }

    void add_to_its_kind(const LogFindings& log) {
        constexpr std::size_t most_named = 2;
        std::string findings(log.main_code() ? codes.of(*log.main_code()) : "");
        for (const LoggedFailure& failure : log.failures) {
            if (failure.kind.code == Code::sigkill) continue;
            findings += format("\n{}\n{}", failure_message({}, failure, {}).headline, failure.kind.cure);
        }
        const auto kind =
            std::find_if(kinds_.begin(), kinds_.end(), [&](const AlikeLogs& one) { return one.findings == findings; });
        if (kind == kinds_.end()) return kinds_.push_back({findings, log_text(log)});
        if (++kind->count <= most_named) kind->next_files.push_back(in_quotes(log.file, longest_log_path));
    }

    std::vector<std::pair<std::string_view, std::uint64_t>> commonest_first() const {
        std::vector<std::pair<std::string_view, std::uint64_t>> counts(counts_.begin(), counts_.end());
        std::stable_sort(counts.begin(), counts.end(),
                         [](const auto& a, const auto& b) { return a.second > b.second; });
        return counts;
    }

    void print_summary() {
        std::uint64_t total = 0;
        std::vector<std::string> causes;
        for (const auto& [code, count] : commonest_first()) {
            total += count;
            causes.push_back(format("{} {}", count, code));
        }
        const std::string logs = count_phrase(read_count_, "log");
        print_line(total == 0 ? "oomwhy: found no sign of memory trouble in " + logs
                              : format("oomwhy: found signs of memory trouble in {} of {}: {}", total, logs,
                                       join(causes, ", ")));
        std::stable_sort(kinds_.begin(), kinds_.end(), [](const auto& a, const auto& b) { return a.count > b.count; });
        for (const AlikeLogs& kind : kinds_) {
            print_line('\n' + kind.text);
            const std::uint64_t more = kind.count - kind.next_files.size();
            if (kind.count == 0) continue;
            print_line(format("oomwhy:   also in: {}{}", join(kind.next_files, ", "),
                              more > 0 ? format(" and {} more", more) : ""));
        }
        if (passed_over_ == 0) return;
        print_line(format("{}oomwhy: skipped {} with no name like a log's; to read one, run `oomwhy log FILE`",
                          kinds_.empty() ? "" : "\n", count_phrase(passed_over_, "file")));
    }

    bool is_json_, has_directory_ = false;
    std::vector<JsonObject> logs_, unread_;
    std::map<std::string_view, std::uint64_t> counts_; // By the code that best explains each log.
    std::vector<AlikeLogs> kinds_;
    std::uint64_t read_count_ = 0, passed_over_ = 0, clean_count_ = 0, clean_lines_ = 0;
    std::string last_clean_;
};

Exit check_messages(const Arguments& arguments) {
    const std::vector<std::string> files = arguments.operands.empty() ? site_message_files() : arguments.operands;
    const Catalogue known(files);
    std::uint64_t passed = 0;
    std::vector<Failure> problems;
    for (const Stanza& stanza : known.stanzas) {
        if (!stanza.is_sites) continue;
        const std::vector<Failure> failed = failed_examples(known, stanza);
        problems.insert(problems.end(), failed.begin(), failed.end());
        if (failed.empty()) ++passed;
    }
    const std::vector<Failure> skipped = known.problems();
    problems.insert(problems.begin(), skipped.begin(), skipped.end());

    if (arguments.has("json")) {
        std::vector<JsonObject> objects;
        objects.reserve(problems.size());
        for (const Failure& one : problems)
            objects.push_back(JsonObject().add("place", one.source).add("reason", one.reason));
        print_line(JsonObject().add("passed", passed).add("problems", objects).text());
    } else if (files.empty()) {
        print_line("oomwhy: nothing to check: there is no *.conf in " +
                   in_quotes(site_messages_directory(), longest_log_path));
    } else {
        print_line(format("oomwhy: found {} in {}; {} passed",
                          problems.empty() ? "no mistake" : count_phrase(problems.size(), "mistake"),
                          count_phrase(files.size(), "file"), count_phrase(passed, "stanza")));
        for (const Failure& problem : problems) print_line(problem_text(problem));
    }
    return problems.empty() ? Exit::ok : Exit::problems_found;
}

Exit explain_logs(const Arguments& arguments) {
    if (arguments.has("check")) return check_messages(arguments);
    if (arguments.operands.empty()) throw CommandError(Exit::usage, "name a log to read");
    LogRun run(arguments.has("json"));
    for (const std::string& path : arguments.operands) run.read_operand(path);
    return run.finish();
}

} // namespace

Command log_command() {
    return {{"check"}, {}, 0, SIZE_MAX, log_help, explain_logs};
}

} // namespace oomwhy
