// profile_simulation DIRECTORY NODES DAYS: writes the profile of a restless job of that size and length. It prints the
// largest that a node's file ever was, that node's writes, and its true peak.
#include "base/format.h"
#include "bench/simulated_profile.h"

#include <fstream>
#include <iostream>

int main(int argc, char** argv) {
    using namespace oomwhy;
    if (argc != 4) return 2;
    ProfileHeader header = {4242, 0, static_cast<std::uint32_t>(std::stoul(argv[2])), "restless", "n1"};
    const auto file =
        test::simulate_profile(header, std::chrono::hours(24) * std::stoi(argv[3]), test::restless_job(1));
    // The other nodes get copies, as the file was at its fullest: the most that there can be to draw.
    const std::string entries = file.fullest_text.substr(file.fullest_text.find('\n') + 1);
    std::ofstream(format("{}/{}", argv[1], profile_file_name(header))) << file.text;
    for (std::uint32_t node = 2; node <= header.node_count; ++node) {
        header.node = format("n{}", node);
        std::ofstream(format("{}/{}", argv[1], profile_file_name(header))) << encode_profile_header(header) << entries;
    }
    std::cout << file.fullest_text.size() << ' ' << file.writes << ' ' << file.true_peak.count() << '\n';
}
