// What `oomwhy waste` says.
#pragma once

#include "base/json.h"
#include "jobs/unused.h"
#include "slurm/period.h"

namespace oomwhy {

// One user's jobs of one name, or all those of a user, an account or a partition.
struct WasteRow {
    std::string key;
    UseTotals totals;
    // The jobs of one name in it, on which a change would save the most.
    std::string user, name;
    const Work* work = nullptr;
    Waste waste;
    UseTotals before = {}; // In the period before.
};

struct WasteReport {
    std::string by;    // "name", "user", "account" or "partition"
    std::string scope; // Whose jobs they are.
    bool shows_users = false;
    UseTotals totals;
    std::optional<Period> period_before; // Nothing if its jobs are unknown.
    UseTotals before;
    std::vector<WasteRow> rows;
    std::size_t rows_left_out = 0;
};

void print_waste_table(const WasteReport& report, bool is_verbose);
void print_waste_json(const WasteReport& report);
void print_waste_csv(const WasteReport& report);

} // namespace oomwhy
