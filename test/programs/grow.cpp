// grow MIB [SECONDS [PAUSE]]: as hog, but allocates a MiB at a time, so that nothing shows how much it will take.
// PAUSE is in milliseconds, after each MiB.
#include <unistd.h>

#include <cstdlib>
#include <vector>

int main(int argc, char** argv) {
    const auto number = [&](int index) {
        return index < argc ? static_cast<unsigned>(std::strtoul(argv[index], nullptr, 10)) : 0;
    };
    std::vector<std::vector<char>> held;
    while (held.size() < number(1)) {
        held.emplace_back(1U << 20U, 1);
        if (number(3) != 0) usleep(number(3) * 1000);
    }
    sleep(number(2));
    return held.empty() ? 2 : held.back().back() - 1;
}
