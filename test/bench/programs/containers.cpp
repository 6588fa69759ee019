// containers vector|push_back|map|leak: a few hundred MiB in one of the standard containers.
#include <unistd.h>

#include <list>
#include <string>
#include <unordered_map>
#include <vector>

int main(int argc, char** argv) {
    const std::string kind = argc > 1 ? argv[1] : "";
    std::vector<double> numbers;
    std::unordered_map<int, std::string> map;
    std::list<std::string> leaked;
    if (kind == "vector") numbers.assign(70'000'000, 1.0);
    for (int index = 0; kind == "push_back" && index < 45'000'000; ++index) numbers.push_back(index);
    for (int key = 0; kind == "map" && key < 700'000; ++key) map[key].assign(400, 'x');
    for (; kind == "leak" && leaked.size() < 300; usleep(100'000)) leaked.emplace_back(1U << 20U, 'x');
    return numbers.empty() && map.empty() && leaked.empty() ? 2 : 0;
}
