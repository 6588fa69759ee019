// oomwhy-mail, a MailProg. slurmctld runs 64 at most and waits for each, so nothing here outlives its mail.
#include "base/arguments.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/format.h"
#include "base/text.h"
#include "base/timing.h"
#include "mail/job_mail.h"
#include "mail/mailer.h"
#include "terminal/output.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace oomwhy {
namespace {

constexpr const char* mail_help = R"(Usage: oomwhy-mail -s SUBJECT ADDRESS

A MailProg for slurm.conf. It adds why a job was short of memory, and what to ask for, to Slurm's own mail. It then
becomes `mail`, or the program that OOMWHY_MAIL_PROGRAM names, with that text as its input. See oomwhy-mail(8).)";

Time time_for_text() {
    constexpr double usual = 1.7, most = 100; // slurmctld ends a MailProg after 120 s.
    const std::string_view given = trim(variable("OOMWHY_MAIL_TIMEOUT"));
    auto seconds = given.empty() ? usual : parse_decimal(given);
    if (!(seconds > 0 && seconds <= most)) {
        warn(format("ignoring OOMWHY_MAIL_TIMEOUT: {} is not above 0 and up to {} seconds", in_quotes(given), most));
        seconds = usual;
    }
    return std::chrono::duration_cast<Time>(std::chrono::duration<double>(*seconds));
}

[[noreturn]] void write_text_and_exit(const MailedRun& run, const Descriptor& file) {
    try {
        const std::string body = mail_body(job_mail_text(run), locale_is_utf8());
        ::_exit(::pwrite(file.number(), body.data(), body.size(), 0) == static_cast<ssize_t>(body.size()) ? 0 : 1);
    } catch (const std::exception& error) {
        warn(error.what());
        ::_exit(1);
    }
}

// A child does the work, so that neither a crash nor a query that hangs can hold up the mail.
bool write_text(const MailedRun& run, const Descriptor& file) {
    const Time::rep milliseconds = time_for_text().count();
    const timespec longest = {milliseconds / 1000, milliseconds % 1000 * 1'000'000};
    sigset_t child_ended, before;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    std::signal(SIGCHLD, SIG_DFL);
    ::sigprocmask(SIG_BLOCK, &child_ended, &before);
    int status = -1;
    if (const pid_t child = ::fork(); child == 0) {
        ::setpgid(0, 0);
        write_text_and_exit(run, file);
    } else if (child > 0) {
        ::setpgid(child, child);
        if (::sigtimedwait(&child_ended, nullptr, &longest) < 0) warn("Slurm did not answer in time");
        ::kill(-child, SIGKILL);
        ::waitpid(child, &status, 0);
    }
    ::sigprocmask(SIG_SETMASK, &before, nullptr);
    return status == 0;
}

void put_text_on_input(std::string_view subject) {
    const auto run = parse_subject(subject);
    if (!run) return;
    const Descriptor file(::memfd_create("mail", MFD_CLOEXEC));
    if (!file || !write_text(*run, file) || ::dup2(file.number(), STDIN_FILENO) < 0)
        warn("the mail goes without a word on memory");
}

// --mail-user takes any text, and the mail program runs as Slurm's user.
std::optional<std::string> safe_address(const std::string& given) {
    if (is_plain_address(given)) return given;
    const std::string owner(variable("SLURM_JOB_USER"));
    const bool has_owner = is_plain_address(owner);
    warn(format("{} is no plain address, so the mail {}", in_quotes(given),
                has_owner ? "goes to " + printable(owner) : "is not sent"));
    return has_owner ? std::optional(owner) : std::nullopt;
}

// Returns only if it cannot.
void become(const std::string& program, std::vector<std::string> words) {
    words.insert(words.begin(), program);
    ::execvp(program.c_str(), pointers_to(words).data());
    warn("cannot run " + Failure::of_errno(printable(program, 400), errno).text());
}

int pass_on_mail(std::vector<std::string> words) {
    if (words.empty() || words[0] == "--help" || words[0] == "--version") {
        print_line(!words.empty() && words[0] == "--version" ? "oomwhy-mail " OOMWHY_VERSION : mail_help);
        return words.empty() ? 2 : 0;
    }
    if (words.size() == 3 && words[0] == "-s") {
        const auto address = safe_address(words[2]);
        if (!address) return 2;
        put_text_on_input(words[1]);
        words = {"-s", mail_subject(words[1]), *address};
    }
    const std::string program = mail_program();
    ::unsetenv(mail_program_variable); // It may name this very program.
    become(program, words);
    if (program != usual_mail_program) become(usual_mail_program, words);
    return 7;
}

} // namespace
} // namespace oomwhy

int main(int count, char** words) {
    return oomwhy::pass_on_mail({words + 1, words + count});
}
