#include "children/site_logs.h"

#include "base/file.h"
#include "base/format.h"
#include "base/text.h"

#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

namespace oomwhy {
namespace {

Reading<Descriptor> open_without_links(const std::string& path) {
    constexpr mode_t owner_only = 0600; // It tells of every user's jobs.
    auto current = Descriptor::open("/", O_PATH);
    for (std::string_view rest = path; current && !rest.empty();) {
        const std::string name(take_until(rest, '/'));
        if (name.empty()) continue;
        const int flags = rest.empty() ? O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY : O_PATH | O_DIRECTORY;
        Descriptor next(::openat(current->number(), name.c_str(), flags | O_NOFOLLOW | O_CLOEXEC, owner_only));
        if (!next) {
            const int error = errno;
            struct stat status {};
            const bool is_link = ::fstatat(current->number(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                                 S_ISLNK(status.st_mode);
            return is_link ? Failure{path, name + " is a symbolic link", error} : Failure::of_errno(path, error);
        }
        current = std::move(next);
    }
    return current;
}

} // namespace

std::string local_time_text(std::time_t time) {
    std::tm local{};
    ::localtime_r(&time, &local);
    std::array<char, 32> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", &local)};
}

void write_to_slurmd_log(const Step& step, std::string_view text, std::chrono::system_clock::time_point time) {
    const auto milliseconds = std::chrono::duration_cast<Time>(time.time_since_epoch()).count();
    // Anew each time, so that the file can be rotated.
    const auto file = Descriptor::open(step.log_path, O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK);
    std::string lines;
    while (!text.empty()) {
        const std::string line = format("[{}.{}] {}", step.where.job, step.where.step, take_until(text, '\n'));
        lines += format("[{}.{:03}] {}\n", local_time_text(milliseconds / 1000), milliseconds % 1000, line);
        if (!file) ::syslog(LOG_DAEMON | LOG_INFO, "%s", line.c_str());
    }
    [[maybe_unused]] const bool is_written = file && ::write(file->number(), lines.data(), lines.size()) >= 0;
}

std::optional<Failure> append_to_event_log(const std::string& path, std::string_view line) {
    const auto file = open_without_links(path);
    if (!file) return file.failure();
    struct stat status {};
    if (::fstat(file->number(), &status) != 0) return Failure::of_errno(path, errno);
    if (!S_ISREG(status.st_mode)) return Failure{path, "not a regular file"};
    // In a directory that others can write to, either would show every user's jobs to one of them, or spoil a file.
    if (status.st_uid != ::geteuid()) return Failure{path, "another user owns it"};
    if (status.st_nlink > 1) return Failure{path, "it has another hard link"};

    const ssize_t written = ::write(file->number(), line.data(), line.size());
    if (written < 0) return Failure::of_errno(path, errno);
    if (static_cast<std::size_t>(written) == line.size()) return std::nullopt;
    // The disk is full, so that no other step's line can be following this part of one.
    const off_t end = ::lseek(file->number(), 0, SEEK_CUR);
    const bool undone = ::lseek(file->number(), 0, SEEK_END) == end && ::ftruncate(file->number(), end - written) == 0;
    return undone ? Failure::of_errno(path, ENOSPC) : Failure{path, "only a part of the line was written"};
}

void SiteLogs::add(std::string text, bool is_event) {
    constexpr std::size_t most_waiting = 4096;
    if (waiting_.size() < most_waiting)
        waiting_.push_back({std::move(text), std::chrono::system_clock::now(), is_event});
}

void SiteLogs::log_event(const Event& event) {
    const StepIdentity& where = event.incident ? event.incident->where : step_.where;
    if (!step_.settings.log_path.empty()) add(to_json_line(event, where, std::time(nullptr)), true);
}

void SiteLogs::write(const Entry& entry) const {
    if (!entry.is_event) return write_to_slurmd_log(step_, entry.text, entry.time);
    if (const auto failure = append_to_event_log(step_.settings.log_path, entry.text))
        write_to_slurmd_log(step_, "oomwhy: an event was not logged: " + failure->text());
}

void SiteLogs::flush() {
    if (waiting_.empty() || writer_.is_running()) return;
    writer_.start("oomwhy-log", {}, [this](const Channel& /*to_watcher*/) {
        for (const Entry& entry : waiting_) write(entry);
    });
    if (writer_.is_running()) waiting_.clear();
}

void SiteLogs::flush_all() {
    writer_.dismiss();
    flush();
}

} // namespace oomwhy
