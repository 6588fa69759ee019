#include "commands/size/printed_peak.h"

#include "base/file.h"
#include "base/format.h"
#include "base/text.h"
#include "commands/size/node_use.h"
#include "model/tags.h"
#include "slurm/output_path.h"

#include <sys/stat.h>
#include <unistd.h>

namespace oomwhy {
namespace {

// Empty unless it is a regular file that can be read.
std::string end_of_file(const std::string& path, std::size_t most) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
    const auto file = Descriptor::open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    std::string text(std::min(most, static_cast<std::size_t>(status.st_size)), '\0');
    const off_t start = status.st_size - static_cast<off_t>(text.size());
    const ssize_t size = file ? ::pread(file->number(), text.data(), text.size(), start) : 0;
    text.resize(size > 0 ? static_cast<std::size_t>(size) : 0);
    return text;
}

} // namespace

std::optional<Peak> peak_printed_in(std::string_view output, const Job& job) {
    struct Printed {
        Bytes largest;
        std::uint64_t lines = 0;
    };
    std::map<std::string_view, Printed> steps;
    bool is_sampled = false;
    const std::string lead = format("oomwhy: step {}.", job.raw_id);
    for (std::size_t at = 0; (at = output.find(lead)) != npos;) {
        output.remove_prefix(at + lead.size());
        std::string_view line = take_until(output, '\n');
        const auto peak = read_peak_tag(line);
        if (!peak) continue;
        Printed& step = steps[take_word(line)];
        step = {std::max(step.largest, peak->size), step.lines + 1};
        is_sampled = is_sampled || peak->is_sampled;
    }
    if (steps.empty()) return std::nullopt;
    const auto most = most_at_once(job.last, [&](const JobStep& step) -> std::optional<Bytes> {
        const Printed& printed = steps[step.name];
        if (printed.lines >= step.node_count) return printed.largest;
        // It prints nothing, and holds only what was started by logging in to the node.
        constexpr Bytes empty_extern_step = Bytes::mib(8);
        if (step.name == "extern") return step.max_rss > empty_extern_step ? *step.max_rss : Bytes();
        return std::nullopt;
    });
    return most ? std::optional(Peak{*most, is_sampled}) : std::nullopt;
}

std::optional<Peak> read_printed_peak(const Job& job, const SbatchOptions& options) {
    if (!job.submission.is_batch) return std::nullopt;
    const std::vector<OutputPath> places = output_paths(job, options);
    if (places.empty()) return std::nullopt;
    // The batch step's line comes last, so a short look tells whether a long one is worth it.
    constexpr std::size_t short_look = 16U << 10U;
    constexpr std::size_t long_look = 16U << 20U;
    const std::string& path = places.front().path;
    const std::string end = end_of_file(path, short_look);
    if (!contains(end, format("oomwhy: step {}.batch ", job.raw_id))) return std::nullopt;
    const auto peak = peak_printed_in(end, job);
    return peak || end.size() < short_look ? peak : peak_printed_in(end_of_file(path, long_look), job);
}

} // namespace oomwhy
