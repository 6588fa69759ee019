// oomwhy-call BUILD NODE JOB LOG: makes a watcher's calls to Slurm. Slurm's library has no time limits, prints its
// errors and can end its process, so it is kept out of the watcher. A healthy step never starts this.
#include "base/text.h"
#include "caller.h"
#include "releases.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

int main(int count, char** words) {
    using namespace oomwhy;
    constexpr unsigned longest_call_seconds = 120;
    if (count == 2 && std::string_view(words[1]) == "--version") return std::puts(OOMWHY_BUILD_NAME) < 0 ? 1 : 0;
    const auto job_id = count == 5 ? parse_integer<std::uint32_t>(words[3]) : std::nullopt;
    if (!job_id || std::string_view(words[1]) != OOMWHY_BUILD_NAME) {
        std::fputs("oomwhy-call: only oomwhy-watch " OOMWHY_BUILD_NAME " runs this\n", stderr);
        return 2;
    }
    ::prctl(PR_SET_NAME, "oomwhy-call"); // It was started by its descriptor.
    std::signal(SIGPIPE, SIG_IGN);
    ::alarm(longest_call_seconds);
    if (const auto log = Descriptor::open(words[4], O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK))
        ::dup2(log->number(), STDERR_FILENO); // For Slurm's own errors.
    slurm_init(nullptr);
    Channel watcher((Descriptor(Channel::inherited_descriptor)));
    Caller caller(words[2], *job_id);
    while (watcher.is_open()) {
        ::alarm(0);
        const auto call = watcher.receive<Call>(Time(-1));
        ::alarm(longest_call_seconds);
        if (call) watcher.send(answer_call(caller, *call));
    }
    std::_Exit(0);
}
