#include "model/tags.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"

namespace oomwhy {
namespace {

constexpr std::string_view job_lead = "job ", step_lead = "step ";

// What follows `key` in the brackets at the end of the line.
std::string_view tag_value(std::string_view line, std::string_view key) {
    const std::size_t start = line.rfind(" [");
    std::string_view value = start == npos ? "" : trim(line.substr(start + 2));
    return ends_with(value, "]") && consume(value, key) ? value.substr(0, value.size() - 1) : std::string_view();
}

} // namespace

std::string code_tag(Code code) {
    return format(" [{}]", codes.of(code));
}

std::optional<Code> read_code_tag(std::string_view line) {
    return codes.find(tag_value(line, ""));
}

std::string request_tag(const MemoryRequest& request) {
    return format(" [try={}:{}]", request_options.of(request.per), slurm_size(request.size));
}

std::optional<MemoryRequest> read_request_tag(std::string_view line) {
    std::string_view value = tag_value(line, "try=");
    const auto per = request_options.find(take_until(value, ':'));
    const auto size = parse_slurm_size(value);
    if (!per || size < Bytes::mib(1)) return std::nullopt; // To sbatch, 0 is all of a node.
    return MemoryRequest{*per, *size};
}

std::string profile_tag(const std::string& directory) {
    return format(" [profile={}]", directory);
}

std::optional<std::string> read_profile_tag(std::string_view line) {
    if (!consume(line, " [profile=") || !ends_with(line, "]")) return std::nullopt;
    return std::string(line.substr(0, line.size() - 1));
}

std::string peak_tag(const Peak& peak) {
    return format(" [peak={} by={}]", slurm_size(up_to_mib(peak.size)), peak.is_sampled ? "samples" : "kernel");
}

std::optional<Peak> read_peak_tag(std::string_view line) {
    std::string_view value = tag_value(line, "peak=");
    const auto size = parse_slurm_size(take_until(value, ' '));
    if (!size || (value != "by=kernel" && value != "by=samples")) return std::nullopt;
    return Peak{*size, value == "by=samples"};
}

std::string job_phrase(const StepIdentity& where) {
    if (!where.array_job || !where.array_task) return format("{}{}", job_lead, where.job);
    return format("{}{}_{} (id {})", job_lead, *where.array_job, *where.array_task, where.job);
}

std::string step_phrase(const StepIdentity& where) {
    return where.step.empty() ? "a step" : format("{}{}.{}", step_lead, where.job, printable(where.step));
}

std::optional<NamedJob> read_named_job(std::string_view line) {
    for (const std::string_view lead : {job_lead, step_lead}) {
        for (std::size_t at = 0; (at = line.find(lead, at)) != npos;) {
            at += lead.size();
            std::string_view step = line.substr(at, line.find_first_of(" ,:;)", at) - at);
            const auto id = JobId::parse(take_until(step, '.'));
            if (id && (lead == job_lead || !step.empty())) return NamedJob{*id, step};
        }
    }
    return std::nullopt;
}

} // namespace oomwhy
