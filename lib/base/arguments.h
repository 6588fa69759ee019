#pragma once

#include <string>
#include <vector>

namespace oomwhy {

// The list that exec and posix_spawn take. It points into `words`.
inline std::vector<char*> pointers_to(std::vector<std::string>& words) {
    std::vector<char*> pointers(words.size() + 1);
    for (std::size_t index = 0; index < words.size(); ++index) pointers[index] = words[index].data();
    return pointers;
}

} // namespace oomwhy
