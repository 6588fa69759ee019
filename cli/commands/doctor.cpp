// `oomwhy doctor`
#include "base/json.h"
#include "commands/command.h"
#include "doctor/check_result.h"
#include "terminal/table.h"
#include "text/phrases.h"

#include <algorithm>
#include <cstdlib>

namespace oomwhy {
namespace {

constexpr const char* doctor_help = R"(Usage: oomwhy doctor [--live] [--json]

Checks the plugin on this host and Slurm's memory settings, and gives a fix for each problem. It changes nothing.
Some checks need a compute node.

  --live   also run a 64 MiB job that overruns its limit, and check its message and its comment

Examples:
  oomwhy doctor --live
  srun -w n17 oomwhy doctor

Exit status: 0 no problem, 1 at least one, 2 bad usage, 4 a Slurm command failed.)";

constexpr Names<CheckResult::Status, 3> status_names = {{"ok", "problem", "skipped"}};

JsonObject check_json(const CheckResult& finding) {
    JsonObject json;
    json.add("check", finding.check).add("status", status_names.of(finding.status)).add("text", finding.text);
    return json.add("fix", or_null(finding.fix));
}

Exit examine(const Arguments& arguments) {
    ::unsetenv("SLURM_CLUSTERS"); // This host's files are to be compared with its own cluster's settings.
    const SlurmConfig config = SlurmConfig::load();
    CheckResults findings;
    for (const CheckResults& part : {check_plugin(config), check_settings(config), check_node(config),
                                     arguments.has("live") ? check_live() : CheckResults()}) {
        findings.insert(findings.end(), part.begin(), part.end());
    }
    const auto is_problem = [](const CheckResult& finding) { return finding.status == CheckResult::Status::problem; };
    const auto problems = std::count_if(findings.begin(), findings.end(), is_problem);

    if (arguments.has("json")) {
        print_line(JsonObject().add("findings", mapped(findings, check_json)).add("problems", problems).text());
    } else {
        Table table({"STATUS", "CHECK", "FINDING"});
        for (const CheckResult& finding : findings) {
            table.add({std::string(status_names.of(finding.status)), finding.check, finding.text});
            if (is_problem(finding)) table.add({"", "", "fix: " + finding.fix});
        }
        table.print();
        print_line(count_phrase(static_cast<std::uint64_t>(problems), "problem"));
    }
    return problems == 0 ? Exit::ok : Exit::problems_found;
}

} // namespace

Command doctor_command() {
    return {{"live"}, {}, 0, 0, doctor_help, examine};
}

} // namespace oomwhy
