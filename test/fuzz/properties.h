// What must hold of each parser for any input. The seeded tests and the fuzzers both call these, which throw if not.
#pragma once

#include <stdexcept>
#include <string_view>

namespace oomwhy::test {

inline void expect(bool holds, const char* what) {
    if (!holds) throw std::logic_error(what);
}

void check_kernel_log(std::string_view input);
void check_cgroup_files(std::string_view input);
void check_alloc_tres(std::string_view input);
void check_comment(std::string_view input);

} // namespace oomwhy::test
