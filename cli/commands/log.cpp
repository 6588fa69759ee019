// `oomwhy log`
#include "base/format.h"
#include "command.h"
#include "logs/cause_summary.h"
#include "logs/directory.h"
#include "logs/render.h"
#include "logs/scan.h"

#include <sys/stat.h>
#include <unistd.h>

namespace oomwhy {
namespace {

constexpr const char* log_help = R"(Usage: oomwhy log [--json] FILE|DIRECTORY...

Explains the memory failures in any log, with no Slurm at hand: the plugin's reports, and the messages of Slurm, the
kernel, languages, GPUs and applications. Each finding has a [code], the line that shows it, and a cure.
A FILE may be a Jupyter notebook, or compressed by gzip, xz, zstd or bzip2; "-" is standard input. Of the logs in a
DIRECTORY, at any depth, it shows one for each kind of failure, and then counts them by cause.

Examples:
  oomwhy log slurm-4242.out
  oomwhy log train.log.gz analysis.ipynb
  oomwhy log work/
  dmesg | oomwhy log --json -

Exit status: 0 every file was read, with or without findings; 2 bad usage; 7 a file could not be read.)";

std::string count_of(std::uint64_t count, std::string_view thing) {
    return format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

// One run of the command. It prints each log's findings as it goes, and keeps only the counts.
class LogRun {
public:
    explicit LogRun(bool is_json) : is_json_(is_json) {}

    void read_operand(const std::string& path) {
        struct stat status = {};
        if (path == "-") return take(scan_log_descriptor(STDIN_FILENO, "stdin"), false);
        if (::stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) {
            return take(scan_log_file_or_pipe(path), false);
        }
        has_directory_ = true;
        const DirectoryLogs logs = logs_in(path);
        passed_over_ += logs.passed_over;
        for (const Failure& failure : logs.unread) take(failure, true);
        for (const std::string& file : logs.paths) take(scan_log_file(file), true);
    }

    Exit finish() const {
        if (is_json_) {
            JsonObject json;
            json.add("logs", logs_).add("unread", unread_).add("causes", causes_.json());
            print_line(json.add("passed_over", passed_over_).text());
        } else if (has_directory_) {
            print_summary();
        } else if (clean_count_ > 0) {
            const std::string where = clean_count_ == 1 ? in_quotes(last_clean_, 4096) : count_of(clean_count_, "file");
            print_line(
                format("oomwhy: no known message about memory in {} ({})", where, count_of(clean_lines_, "line")));
        }
        return unread_.empty() ? Exit::ok : Exit::unavailable;
    }

private:
    void take(const Reading<LogFindings>& log, bool is_in_directory) {
        if (!log) {
            const Failure& failure = log.failure();
            warn(format("cannot read {}: {}", in_quotes(failure.source, 4096), failure.reason));
            unread_.push_back(JsonObject().add("file", failure.source).add("reason", failure.reason));
            return;
        }
        ++read_count_;
        const bool is_new_kind = causes_.add(*log);
        if (is_json_) {
            logs_.push_back(log_json(*log));
        } else if (log->empty()) {
            ++clean_count_;
            clean_lines_ += log->line_count;
            last_clean_ = log->file;
        } else if (is_new_kind || !is_in_directory) {
            print_line(log_text(*log));
        }
    }

    void print_summary() const {
        const std::string logs = count_of(read_count_, "log");
        if (causes_.explained_count() == 0) {
            print_line(format("oomwhy: no known failure for lack of memory in {}", logs));
        } else {
            print_line(format("oomwhy: findings in {} of {}, by cause:", causes_.explained_count(), logs));
        }
        for (const std::string& line : causes_.lines()) print_line(line);
        if (passed_over_ == 0) return;
        print_line(format("oomwhy: passed over {} not named as a log; name one to have it read",
                          count_of(passed_over_, "file")));
    }

    bool is_json_, has_directory_ = false;
    std::vector<JsonObject> logs_, unread_;
    CauseSummary causes_;
    std::uint64_t read_count_ = 0, passed_over_ = 0, clean_count_ = 0, clean_lines_ = 0;
    std::string last_clean_;
};

Exit explain_logs(const Arguments& arguments) {
    LogRun run(arguments.has("json"));
    for (const std::string& path : arguments.operands) run.read_operand(path);
    return run.finish();
}

} // namespace

Command log_command() {
    return {{}, {}, 1, SIZE_MAX, log_help, explain_logs};
}

} // namespace oomwhy
