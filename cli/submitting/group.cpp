#include "submitting/group.h"

#include "base/format.h"
#include "base/text.h"
#include "jobs/gather.h"

namespace oomwhy {
namespace {

Group group_named(std::string name, const std::vector<std::string>& parts, bool is_of_workflow) {
    return {digest_text(join(parts, "\n")), std::move(name), is_of_workflow};
}

// "nf-ALIGN_(s17)" gives "ALIGN".
std::string_view nextflow_process(std::string_view name) {
    return consume(name, "nf-") && contains(name, "_(") ? name.substr(0, name.find("_(")) : std::string_view();
}

// Snakemake 7 writes no comment. Its output is ".snakemake/slurm_logs/rule_align/%j.log", and with --cluster its script
// is "snakejob.align.7.sh".
std::string rule_of(const SbatchCall& call) {
    const std::string comment = call.value("--comment").value_or("");
    if (const std::string_view rule = snakemake_rule(comment); !rule.empty()) return std::string(rule);
    const std::string output = call.value("--output").value_or("");
    constexpr std::string_view logs = ".snakemake/slurm_logs/";
    if (const std::size_t at = output.find(logs); at != npos) {
        std::string_view rest = std::string_view(output).substr(at + logs.size());
        if (consume(rest, "rule_") || starts_with(rest, "group_")) return std::string(take_until(rest, '/'));
    }
    std::string_view script = std::string_view(call.script_path).substr(call.script_path.rfind('/') + 1);
    return consume(script, "snakejob.") ? std::string(take_until(script, '.')) : "";
}

} // namespace

// FNV-1a
std::uint64_t digest_of(std::string_view text) {
    std::uint64_t digest = 0xcbf29ce484222325;
    for (const char c : text) digest = (digest ^ static_cast<unsigned char>(c)) * 0x100000001b3;
    return digest;
}

std::string digest_text(std::string_view text) {
    return format("{:016x}", digest_of(text));
}

// A chosen name stands for a whole workflow, whose rules and processes stay apart.
std::optional<Group> group_of(const JobNames& job) {
    if (!job.rule.empty())
        return group_named("rule " + job.rule, {"rule", job.rule, job.chosen.empty() ? job.directory : job.chosen},
                           true);
    std::string process(nextflow_process(job.name));
    if (process.empty() && starts_with(job.name, "nf-") && ends_with(job.script, "/.command.run"))
        process = job.name.substr(3);
    if (!process.empty()) return group_named(process, {"process", process, job.chosen}, true);
    if (!job.chosen.empty()) return group_named(job.chosen, {"chosen", job.chosen}, false);
    if (job.script.empty() && has_item("wrap,sbatch,stdin,0,", job.name)) return std::nullopt;
    return group_named(job.name, {"name", job.name, job.script}, false);
}

JobNames names_of(const SbatchCall& call, const std::string& chosen) {
    return {call.job_name(), call.script_path.empty() ? "" : real_path(call.script_path), rule_of(call),
            real_path(call.directory), chosen};
}

std::uint64_t sample_digest(std::string_view job_name, std::string_view own_comment) {
    return digest_of(format("{}\n{}", job_name, own_comment));
}

} // namespace oomwhy
