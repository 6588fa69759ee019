#include "profiling/profile_request.h"

#include "base/format.h"
#include "base/text.h"
#include "calls/node_directory.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <ctime>

namespace oomwhy {
namespace {

constexpr std::string_view request_prefix = "profile-";
constexpr int waking_signal = SIGURG;

// Each is one byte of the file.
enum RequestLock { sampler_lock, writer_lock };

bool set_lock(int request, RequestLock which, short type, int command) {
    struct flock lock {};
    lock.l_type = type;
    lock.l_start = which;
    lock.l_len = 1;
    return ::fcntl(request, command, &lock) == 0 && (command != F_GETLK || lock.l_type == F_UNLCK);
}

// Only the batch step's node learns of a job's end.
void remove_unused_requests(const std::string& directory) {
    constexpr std::time_t longest_unused = 3600;
    for (const std::string& name : names_in_directory(directory)) {
        const std::string path = format("{}/{}", directory, name);
        struct stat status {};
        if (!starts_with(name, request_prefix) || ::stat(path.c_str(), &status) != 0 ||
            status.st_mtime > std::time(nullptr) - longest_unused)
            continue;
        const auto file = Descriptor::open(path);
        if (file && set_lock(file->number(), sampler_lock, F_WRLCK, F_GETLK)) ::unlink(path.c_str());
    }
}

} // namespace

ProfileRequest::ProfileRequest(const std::string& node_directory, const StepIdentity& where)
    : node_directory_(node_directory), path_(format("{}/{}{}", node_directory, request_prefix, where.job)),
      owner_(std::to_string(where.uid)) {}

// "1000 all /home/a/oomwhy-4242", to its first NUL.
std::optional<ProfileRequest::Content> ProfileRequest::read() const {
    const auto text = read_file(path_);
    std::string_view rest = text ? *text : std::string_view();
    if (take_until(rest, ' ') != owner_) return std::nullopt;
    const bool is_for_all_steps = take_until(rest, ' ') == "all";
    return Content{std::string(take_until(rest, '\0')), is_for_all_steps};
}

Reading<Descriptor> ProfileRequest::open(Content& wanted) const {
    if (const auto standing = read()) {
        wanted = {standing->directory, wanted.is_for_all_steps || standing->is_for_all_steps};
    } else {
        make_node_directory(node_directory_);
        remove_unused_requests(node_directory_);
    }
    Descriptor file(::open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
    const std::string text = format("{} {} {}", owner_, wanted.is_for_all_steps ? "all" : "own", wanted.directory);
    if (!file || ::write(file.number(), text.c_str(), text.size() + 1) < 0) return Failure::of_errno(path_, errno);
    return file;
}

void ProfileRequest::remove() const {
    ::unlink(path_.c_str());
}

bool try_to_become_sampler(int request) {
    return set_lock(request, sampler_lock, F_WRLCK, F_SETLK);
}

WritersTurn::WritersTurn(int request) : request_(request) {
    set_lock(request, writer_lock, F_WRLCK, F_SETLKW);
}

WritersTurn::~WritersTurn() {
    set_lock(request_, writer_lock, F_UNLCK, F_SETLK);
}

void wake_watchers() {
    for (const std::string& name : names_in_directory("/proc")) {
        const auto pid = parse_integer<pid_t>(name);
        struct stat process {};
        if (pid && ::stat(("/proc/" + name).c_str(), &process) == 0 && process.st_uid == ::getuid() &&
            read_file("/proc/" + name + "/comm").optional() == "oomwhy-watch\n")
            ::kill(*pid, waking_signal);
    }
}

Descriptor listen_for_waking() {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, waking_signal);
    ::sigprocmask(SIG_BLOCK, &signals, nullptr);
    return Descriptor(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

} // namespace oomwhy
