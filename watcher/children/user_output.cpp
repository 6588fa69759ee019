#include "children/user_output.h"

#include "children/site_logs.h"
#include "policy/retry.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>

namespace oomwhy {
namespace {

// Nothing but a regular file is opened, since opening a device or a pipe can act on it.
Descriptor reopen_file(const Descriptor& file, int flags) {
    struct stat status {};
    if (::fstat(file.number(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
    auto opened = Descriptor::open("/proc/self/fd/" + std::to_string(file.number()), flags);
    return opened ? std::move(*opened) : Descriptor();
}

// The name may have been of the job's private /tmp, and here be another's.
Descriptor open_own_file(const std::string& path) {
    const auto file = Descriptor::open(path, O_PATH | O_NOFOLLOW);
    struct stat status {};
    const bool is_own = file && ::fstat(file->number(), &status) == 0 && status.st_uid == ::getuid();
    return is_own ? reopen_file(*file, O_WRONLY | O_APPEND) : Descriptor();
}

// Nothing once the plugin has taken it away.
Descriptor borrow_when_writable(const Channel& stderr_socket) {
    constexpr int check_milliseconds = 250;
    for (;;) {
        Descriptor user = stderr_socket.peek_descriptor();
        pollfd polled = {user.number(), POLLOUT, 0};
        if (!user || ::poll(&polled, 1, check_milliseconds) > 0) return user;
    }
}

// slurmstepd's socket to srun is charged to the job. If it sends as a victim dies, Linux 7.2 kills another process.
void wait_for_room(const CgroupSource& source, const std::string& job) {
    constexpr Time longest_wait{250}, pause{10};
    const auto limit = read_limit(source, job);
    if (!limit || source.version() == CgroupVersion::v1) return; // v1 counts sockets apart.
    const auto usage = [&] { return read_size(source, job, memory_files(source.version()).usage).optional(); };
    for (Time waited{}; waited < longest_wait && usage() > limit->percent(75); waited += pause)
        std::this_thread::sleep_for(pause);
}

void write_text(const UserOutput::Text& text, const Channel& stderr_socket, const Channel& plugin,
                const std::string& path) {
    Descriptor user = borrow_when_writable(stderr_socket);
    if (!user && !text.reports_kill) user = open_own_file(path);
    if (!user) return;
    // The plugin takes the stderr away and then stops listening, before it speaks alone. So just one of the two tells
    // of a kill. If the stderr is still there and nobody listens, slurmstepd has died.
    if (text.reports_kill && !plugin.send(WatcherMessage::reported) && !stderr_socket.peek_descriptor()) return;
    const std::string lines = text.lines + '\n';
    [[maybe_unused]] const ssize_t written = ::write(user.number(), lines.data(), lines.size());
}

std::string read_end_of_file(const Descriptor& user) {
    constexpr off_t most = 256 << 10;
    const Descriptor file = reopen_file(user, O_RDONLY);
    const off_t size = ::lseek(file.number(), 0, SEEK_END);
    if (size < 0 || ::lseek(file.number(), std::max<off_t>(size - most, 0), SEEK_SET) < 0) return {};
    return read_rest(file, "the job's output").optional().value_or("");
}

} // namespace

void UserOutput::set_job_cgroup(const CgroupSource& source, std::string cgroup) {
    source_.emplace(source.version(), source.mount());
    job_cgroup_ = std::move(cgroup);
}

void UserOutput::write(Text text) {
    constexpr std::size_t most_waiting = 32;
    if (step_.settings.report == ReportMode::off) {
        if (text.reports_kill) plugin_.send(WatcherMessage::reported);
    } else if (waiting_.size() < most_waiting && step_.where.step != "extern") {
        waiting_.push_back(std::move(text));
    }
}

void UserOutput::flush() {
    if (waiting_.empty() || writer_.is_running()) return;
    writer_.start_as_user(step_, "oomwhy-write", {stderr_socket_.descriptor(), plugin_.descriptor()},
                          [this](const Channel& /*to_watcher*/) {
                              for (const Text& text : waiting_) {
                                  if (text.reports_kill && !step_.is_batch() && source_)
                                      wait_for_room(*source_, job_cgroup_);
                                  write_text(text, stderr_socket_, plugin_, path_);
                              }
                          });
    if (writer_.is_running()) waiting_.clear();
}

void UserOutput::look_for_signal(Child& reader) const {
    reader.start_as_user(step_, "oomwhy-read", {stderr_socket_.descriptor()}, [this](const Channel& to_watcher) {
        to_watcher.send(output_shows_signal(read_end_of_file(stderr_socket_.peek_descriptor()), step_.where.job,
                                            local_time_text(step_.start_time)));
    });
}

void UserOutput::release(Time now) {
    constexpr Time longest_write{10'000};
    if (!stderr_socket_.is_open()) return;
    stderr_socket_ = {};
    if (writer_.is_running() && path_.empty()) writer_deadline_.set(now + longest_write);
}

void UserOutput::end_overdue_writer(Time now) {
    if (writer_deadline_.take_if_due(now)) writer_.kill();
}

} // namespace oomwhy
