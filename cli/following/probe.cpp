#include "following/probe.h"

#include "base/escape.h"
#include "base/file.h"
#include "base/format.h"
#include "base/text.h"
#include "cgroup/memory.h"
#include "following/room.h"
#include "terminal/output.h"

#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace oomwhy {
namespace {

constexpr int milliseconds_between_checks = 100;

// The cgroup of a job, which has all of its steps on this node, or that of a step's tasks.
class ProbedCgroup {
public:
    static Reading<ProbedCgroup> of_own_job() {
        const auto step = find_step(read_file("/proc/self/cgroup"), read_file("/proc/self/mountinfo"));
        if (!step) return step.failure();
        return ProbedCgroup({step->cgroups.version, step->mount}, step->cgroups.job);
    }

    // A job's, by name.
    std::map<std::string, ProbedCgroup> steps() const {
        std::map<std::string, ProbedCgroup> found;
        for (const std::string& child : source_.children(path_)) {
            if (const auto step = locate_step({source_.version(), child})) {
                found.emplace(child.substr(child.rfind('_') + 1), ProbedCgroup(source_, step->tasks));
            }
        }
        return found;
    }
    // Cheap, but with file cache.
    Reading<Bytes> charged() const { return read_size(source_, path_, memory_files(source_.version()).usage); }
    Reading<Bytes> used() const {
        const auto all = charged();
        const auto stat = read_stat(source_, path_);
        if (!all || !stat) return all ? stat.failure() : all.failure();
        const auto without_cache = stat->less_cache(*all);
        return without_cache ? Reading(*without_cache) : Failure{"memory.stat", "it has no figure for file cache"};
    }
    Reading<Bytes> limit() const {
        const auto hard = read_limit(source_, path_);
        const auto throttle = read_throttle(source_, path_);
        return hard && throttle ? Reading(std::min(*hard, *throttle)) : hard;
    }

private:
    ProbedCgroup(const CgroupSource& source, std::string path) : source_(source), path_(std::move(path)) {}

    CgroupSource source_;
    std::string path_;
};

void print_tighter_steps(const ProbedCgroup& job, Bytes job_limit, const std::string& node) {
    for (const auto& [name, step] : job.steps()) {
        const auto limit = step.limit();
        const auto used = limit && *limit < job_limit ? step.used() : Reading<Bytes>();
        if (used) print_line(format("use {} {} {} {}", node, used->count(), limit->count(), name));
    }
}

// Returns why it leaves, or nothing if it was told to.
std::optional<std::string> answer_requests(const ProbedCgroup& job, const std::string& node) {
    for (;;) {
        pollfd input = {STDIN_FILENO, POLLIN, 0};
        const bool is_asked = ::poll(&input, 1, milliseconds_between_checks) > 0;
        std::array<char, 256> requests{};
        if (is_asked && ::read(STDIN_FILENO, requests.data(), requests.size()) <= 0) return std::nullopt;
        const auto limit = job.limit();
        if (!limit) return limit.failure().text();
        if (const auto charged = job.charged(); !is_asked && charged && has_room_to_stay(*charged, *limit)) continue;
        const auto used = job.used();
        if (!used) return used.failure().text();
        if (!has_room_to_stay(*used, *limit)) return "the job came near its limit";
        if (!is_asked) continue;
        print_tighter_steps(job, *limit, node);
        print_line(format("use {} {} {}", node, used->count(), limit->count()));
        if (std::fflush(stdout) != 0) return std::nullopt;
    }
}

} // namespace

void run_probe() {
    // Signals that are meant for the job's own steps reach this one too.
    for (const int number : {SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM, SIGXCPU}) std::signal(number, SIG_IGN);
    for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGQUIT}) std::signal(number, [](int) { ::_exit(0); });
    const char* name = std::getenv("SLURMD_NODENAME");
    const std::string node = name != nullptr ? name : "?";
    const auto job = ProbedCgroup::of_own_job();
    const auto why = job ? answer_requests(*job, node) : job.failure().text();
    if (why) print_line(format("left {} {}", node, *why));
    std::fflush(stdout);
    ::_exit(0);
}

std::optional<ProbeAnswer> parse_probe_answer(std::string_view line) {
    const std::string_view kind = take_word(line);
    const std::string node(take_word(line));
    if (kind == "left")
        return ProbeAnswer{std::nullopt, format("on {}, {}", printable(node), printable(trim(line), 200))};
    const auto used = parse_integer(take_word(line));
    const auto limit = parse_integer(take_word(line));
    if (kind != "use" || !used || !limit) return std::nullopt;
    const auto finite = Bytes(*limit).is_unlimited() ? std::nullopt : std::optional(Bytes(*limit));
    const std::string step(take_word(line));
    return ProbeAnswer{
        MemoryUse{step.empty() ? MemoryUse::Of::node : MemoryUse::Of::step, node, Bytes(*used), finite, step}, {}};
}

} // namespace oomwhy
