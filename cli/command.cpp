#include "command.h"

#include <cstdio>

namespace oomwhy {

void print_line(const std::string& text) {
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fputc('\n', stdout);
}

void warn(const std::string& text) {
    std::fprintf(stderr, "oomwhy: %s\n", text.c_str());
}

} // namespace oomwhy
