#include "slurm/program.h"

#include "base/arguments.h"
#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"

#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

namespace oomwhy {
namespace {

std::optional<std::chrono::steady_clock::time_point> programs_deadline;

// Times are to be Unix times, and an array's ranges uncut.
std::vector<char*> environment_for(Program::Mode mode) {
    std::vector<char*> kept = {const_cast<char*>("SLURM_TIME_FORMAT=%s"), const_cast<char*>("SLURM_BITSTR_LEN=0")};
    for (char** entry = environ; *entry != nullptr; ++entry) {
        std::string_view rest = *entry;
        const std::string_view name = take_until(rest, '=');
        const bool restyles = starts_with(name, "SQUEUE_") || starts_with(name, "SACCT_") ||
                              has_item("SLURM_TIME_FORMAT,SLURM_JSON,SLURM_YAML,SLURM_BITSTR_LEN", name);
        const bool is_jobs =
            (starts_with(name, "SLURM_") || starts_with(name, "SRUN_") || starts_with(name, "_SLURM_")) &&
            !has_item("SLURM_CONF,SLURM_CONF_SERVER,SLURM_CLUSTERS,SLURM_JWT", name);
        if (!restyles && !(is_jobs && mode == Program::Mode::dialogue)) kept.push_back(*entry);
    }
    kept.push_back(nullptr);
    return kept;
}

int spawn(pid_t& pid, std::vector<std::string>& command, Program::Mode mode, int socket, int errors) {
    const std::vector<char*> words = pointers_to(command);
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO);
    ::posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    if (mode == Program::Mode::dialogue) ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    const int error = ::posix_spawnp(&pid, words[0], &actions, &attributes, words.data(), environment_for(mode).data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    return error;
}

} // namespace

Program::Program(std::vector<std::string> command, Mode mode) : errors_(::memfd_create("stderr", MFD_CLOEXEC)) {
    std::array<int, 2> ends{};
    if (!errors_ || ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw std::system_error(errno, std::generic_category(), "cannot run " + command[0]);
    socket_ = Descriptor(ends[0]);
    if (mode == Mode::answer) ::shutdown(socket(), SHUT_WR);
    const int error = spawn(pid_, command, mode, Descriptor(ends[1]).number(), errors_.number());
    if (error == 0) return;
    pid_ = 0;
    failure_ = error == ENOENT && !contains(command[0], "/") ? "it is not on the PATH" : std::strerror(error);
}

Program::~Program() {
    if (pid_ != 0) ::kill(pid_, SIGKILL);
    wait();
}

std::optional<std::string_view> Program::read(std::optional<std::chrono::steady_clock::time_point> deadline) {
    if (deadline) {
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(*deadline - std::chrono::steady_clock::now());
        pollfd readable = {socket(), POLLIN, 0};
        if (left.count() <= 0 || ::poll(&readable, 1, static_cast<int>(left.count())) <= 0) return std::nullopt;
    }
    const ssize_t size = ::read(socket(), buffer_.data(), buffer_.size());
    return std::string_view(buffer_.data(), size > 0 ? static_cast<std::size_t>(size) : 0);
}

bool Program::wait() {
    int status = 0;
    if (pid_ == 0 || ::waitpid(std::exchange(pid_, 0), &status, 0) < 0) return false;
    if (WIFSIGNALED(status)) failure_ = format("\nit was ended by signal {}", WTERMSIG(status));
    return status == 0;
}

std::string Program::errors() const {
    std::string text(buffer_.size(), '\0');
    text.resize(static_cast<std::size_t>(std::max<ssize_t>(::pread(errors_.number(), text.data(), text.size(), 0), 0)));
    return text + failure_;
}

void limit_time_of_programs(std::chrono::seconds limit) {
    programs_deadline = std::chrono::steady_clock::now() + limit;
}

Outcome run_program(const std::vector<std::string>& command, const std::function<void(std::string_view)>& on_output) {
    Program program(command, Program::Mode::answer);
    std::string output;
    while (const auto piece = program.read(programs_deadline)) {
        if (piece->empty()) return {program.wait(), program.errors(), std::move(output)};
        on_output ? on_output(*piece) : static_cast<void>(output += *piece);
    }
    throw SlurmError(command[0] + " did not finish in time", SlurmError::Kind::too_slow);
}

std::string last_line_of(std::string_view errors) {
    errors = trim(errors);
    return errors.empty() ? "it gave no reason" : printable(errors.substr(errors.rfind('\n') + 1), 300);
}

void require_success(const std::string& program, const Outcome& outcome) {
    if (!outcome.succeeded) throw SlurmError(format("{} failed: {}", program, last_line_of(outcome.errors)));
}

std::string output_of(const std::vector<std::string>& command) {
    Outcome outcome = run_program(command);
    require_success(command[0], outcome);
    return std::move(outcome.output);
}

} // namespace oomwhy
