#pragma once

#include "base/json.h"
#include "logs/findings.h"

#include <map>
#include <set>

namespace oomwhy {

// Counts many logs by the code that best explains each.
class CauseSummary {
public:
    // Whether the log has a kind of finding that none before it had, and so is worth showing in full.
    bool add(const LogFindings& log);

    // A line for each code, the commonest first.
    std::vector<std::string> lines() const;
    // {"code", "count"} for each, in the same order.
    std::vector<JsonObject> json() const;
    std::uint64_t explained_count() const;

private:
    struct Group {
        std::string code;
        std::uint64_t count = 0;
        std::vector<std::string> first_files = {};
    };

    std::vector<Group> commonest_first() const;

    std::map<std::string, Group> groups_;
    std::set<std::string> seen_;
};

} // namespace oomwhy
