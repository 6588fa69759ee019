// Sizes each task of a trace from the earlier ones of its name, with the product's own policy. traces.py runs this.
// A line of stdin is "NAME_NUMBER REQUESTED_BYTES PEAK_BYTES", and each gets a line with the request in bytes.
#include "policy/sizing.h"

#include <iostream>
#include <map>

int main() {
    using namespace oomwhy;
    std::map<std::uint64_t, std::vector<RunNeed>> runs_of_name;
    for (std::uint64_t name = 0, requested = 0, peak = 0; std::cin >> name >> requested >> peak;) {
        std::vector<RunNeed>& runs = runs_of_name[name];
        const auto sizing = size_request(runs);
        Bytes had = sizing ? sizing->request : Bytes(requested);
        std::cout << had.count() << '\n';
        while (had < Bytes(peak)) had = had * 2;
        runs.push_back({RunNeed::Kind::peak, Bytes(peak), had});
    }
}
