#include "node/job_notes.h"

#include "base/file.h"
#include "base/format.h"
#include "base/text.h"
#include "calls/node_directory.h"
#include "model/tags.h"
#include "policy/merge.h"

#include <sys/stat.h>
#include <unistd.h>

namespace oomwhy {
namespace {

constexpr std::size_t longest_note = 2048;
constexpr std::string_view notes_prefix = "notes-";

std::optional<Record> merge_notes(std::optional<Record> standing, const Record& added) {
    if (standing && standing->cause() != Cause::job_limit && added.cause() == Cause::job_limit) standing.reset();
    return merge_records(standing, added);
}

// Each line begins with the job's cgroup.
void remove_notes_of_ended_jobs(const std::string& directory) {
    for (const std::string& name : names_in_directory(directory)) {
        if (!starts_with(name, notes_prefix)) continue;
        const std::string path = format("{}/{}", directory, name);
        HeldFile::Buffer buffer;
        std::string_view text = HeldFile(path).read(buffer);
        if (!text.empty() && ::access(std::string(take_until(text, '\t')).c_str(), F_OK) != 0) ::unlink(path.c_str());
    }
}

std::string warning_key(const Warning& warning) {
    return format("{}:{}", warning.percent, warning.signal);
}

} // namespace

// The inode tells one run's cgroup from the next one's.
JobNotes::JobNotes(const std::string& node_directory, std::string job_cgroup, std::uint32_t job)
    : directory_(node_directory), job_cgroup_(std::move(job_cgroup)), job_(job) {
    struct stat cgroup {};
    if (::stat(job_cgroup_.c_str(), &cgroup) == 0)
        path_ = format("{}/{}{}-{}", node_directory, notes_prefix, job, cgroup.st_ino);
}

std::vector<std::string> JobNotes::read(std::string_view kind) const {
    std::vector<std::string> values;
    const std::string text = read_file(path_).optional().value_or("");
    for (std::string_view rest = text; contains(rest, "\n");) {
        std::string_view line = take_until(rest, '\n');
        if (take_until(line, '\t') == job_cgroup_ && take_until(line, '\t') == kind) values.emplace_back(line);
    }
    return values;
}

JobNotes::Outcome JobNotes::append(std::string_view kind, const std::string& value) const {
    if (path_.empty()) return std::nullopt;
    if (::access(path_.c_str(), F_OK) != 0) {
        make_node_directory(directory_);
        remove_notes_of_ended_jobs(directory_);
    }
    const std::string line = format("{}\t{}\t{}\n", job_cgroup_, kind, value);
    const Descriptor file(
        ::open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
    const ssize_t written = file ? ::write(file.number(), line.data(), line.size()) : -1;
    if (written == static_cast<ssize_t>(line.size())) return std::nullopt;
    return Failure::of_errno(path_, written < 0 ? errno : ENOSPC);
}

void JobNotes::clear() const {
    ::unlink(path_.c_str());
}

std::optional<Record> JobNotes::record() const {
    std::optional<Record> merged;
    for (const std::string& note : read("record")) {
        if (const auto record = split_comment(note, job_).record) merged = merge_notes(merged, *record);
    }
    return merged;
}

JobNotes::Outcome JobNotes::add_record(const Record& record) const {
    const auto standing = this->record();
    const bool adds_nothing = standing && are_alike(*merge_notes(standing, record), *standing);
    if (record.cause() == Cause::stalled || adds_nothing) return std::nullopt;
    return append("record", encode_record(record, longest_note));
}

std::optional<Peak> JobNotes::peak() const {
    std::optional<Peak> largest;
    for (const std::string& note : read("peak")) {
        if (const auto peak = read_peak_tag(note); peak && (!largest || peak->size > largest->size)) largest = peak;
    }
    return largest;
}

JobNotes::Outcome JobNotes::add_peak(const Peak& peak) const {
    return append("peak", peak_tag(peak));
}

LargestProcess JobNotes::largest_process() const {
    LargestProcess largest;
    for (const std::string& note : read("process")) {
        std::string_view rest = note;
        const Bytes size(parse_integer(take_until(rest, ' ')).value_or(0));
        if (size > largest.size) largest = {size, std::string(rest)};
    }
    return largest;
}

JobNotes::Outcome JobNotes::add_largest_process(const LargestProcess& process) const {
    return append("process", format("{} {}", process.size.count(), comment_word(process.name)));
}

bool JobNotes::has_warning(const Warning& warning) const {
    const std::vector<std::string> keys = read("warning");
    return std::count(keys.begin(), keys.end(), warning_key(warning)) != 0;
}

JobNotes::Outcome JobNotes::add_warning(const Warning& warning) const {
    return append("warning", warning_key(warning));
}

} // namespace oomwhy
