// Runs Slurm's commands, without a shell.
#pragma once

#include "base/file.h"

#include <chrono>
#include <functional>
#include <stdexcept>

namespace oomwhy {

struct SlurmError : std::runtime_error {
    enum class Kind { other, too_slow, bad_start, bad_end, start_after_end, span_too_long };

    explicit SlurmError(const std::string& message, Kind kind_ = Kind::other) : runtime_error(message), kind(kind_) {}
    Kind kind;
};

// A program that has been started, in an environment without the variables that restyle Slurm's output.
class Program {
public:
    // A dialogue's stdin is its `socket` too. It also stays clear of the terminal's signals, and of the variables of
    // a job that this process is in, which srun would take for options.
    enum class Mode { answer, dialogue };
    Program(std::vector<std::string> command, Mode mode);
    Program(const Program&) = delete;
    Program& operator=(const Program&) = delete;
    // Ends it, unless it has been waited for.
    ~Program();

    int socket() const { return socket_.number(); }
    // The next piece of its output, which is empty at the end. Nothing if the deadline came first.
    std::optional<std::string_view> read(std::optional<std::chrono::steady_clock::time_point> deadline);
    // For its end. Whether it succeeded.
    bool wait();
    // Its stderr, or why it did not start.
    std::string errors() const;

private:
    Descriptor socket_, errors_;
    pid_t pid_ = 0;
    std::string failure_;
    std::vector<char> buffer_ = std::vector<char>(1U << 16U);
};

struct Outcome {
    bool succeeded = false;
    std::string errors, output = {};
};

// From now on, all programs together have this long. One that is still running then is ended, with a SlurmError.
void limit_time_of_programs(std::chrono::seconds limit);
// The output is kept unless `on_output` takes it.
Outcome run_program(const std::vector<std::string>& command,
                    const std::function<void(std::string_view)>& on_output = nullptr);
// Throws a SlurmError that quotes the program's own complaint.
void require_success(const std::string& program, const Outcome& outcome);
std::string output_of(const std::vector<std::string>& command);
// Escaped.
std::string last_line_of(std::string_view errors);

} // namespace oomwhy
