// OOMWHY_SEEDS=FIRST-LAST plays other scenarios than the usual ones.
#include "simulated_step.h"
#include "unit/support.h"

using namespace oomwhy;
using namespace oomwhy::test;

TEST_CASE("whatever is slow, dead or late, nothing is lost or done wrongly, and every wait ends") {
    const char* chosen = std::getenv("OOMWHY_SEEDS");
    std::string_view range = chosen != nullptr ? chosen : "1-10000";
    const unsigned first = parse_integer<unsigned>(take_until(range, '-')).value();
    const unsigned last = parse_integer<unsigned>(range).value_or(first);
    int requeues = 0;
    int cancels = 0;
    int told_by_plugin = 0;
    for (unsigned seed = first; seed <= last; ++seed) {
        const Scenario scenario(seed);
        SimulatedStep step(scenario);
        if (const auto faults = step.run(); !faults.empty()) FAIL("seed " << seed << ": " << join(faults, "; "));
        requeues += step.slurm().requeues;
        cancels += step.slurm().cancels;
        told_by_plugin += step.plugin_spoke() ? 1 : 0;
    }
    if (chosen == nullptr) CHECK((requeues > 500 && cancels > 100 && told_by_plugin > 300));
}
