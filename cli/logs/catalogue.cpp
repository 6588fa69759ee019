#include "logs/catalogue.h"

#include "logs/catalogue/parts.h"

namespace oomwhy {

namespace {

template <typename Row> std::vector<Row> joined(std::initializer_list<std::initializer_list<Row>> parts) {
    std::vector<Row> rows;
    for (const auto& part : parts) rows.insert(rows.end(), part.begin(), part.end());
    return rows;
}

} // namespace

const std::vector<Wording>& catalogue() {
    static const std::vector<Wording> all = joined(
        {slurm_wordings, stated_kill_wordings, science_wordings, data_engine_wordings, heap_wordings, gpu_wordings,
         general_kill_wordings, system_limit_wordings, allocation_wordings, general_wordings, sigkill_wordings});
    return all;
}

const std::vector<Clue>& clues() {
    static const std::vector<Clue> all =
        joined({gpu_clues, system_limit_clues, heap_clues, science_clues, general_clues});
    return all;
}

} // namespace oomwhy
