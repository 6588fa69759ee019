#include "command.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"

#include <oomwhy/oomwhy.h>

#include <cstdio>
#include <cstring>

namespace oomwhy {

std::optional<Bytes> unit_option(const Arguments& arguments) {
    const auto name = arguments.value("unit");
    if (!name) return std::nullopt;
    const std::string unit = lower_case(*name);
    if (unit == "k") return Bytes::kib(1);
    if (unit == "m") return Bytes::mib(1);
    if (unit == "g") return Bytes::gib(1);
    throw CommandError(Exit::usage, format("--unit is K, M or G, not {}", in_quotes(*name)));
}

void require_library_success(int status) {
    const int error = errno;
    if (status == OOMWHY_OK) return;
    const std::string message = oomwhy_strerror(status);
    if (status == OOMWHY_NOT_IN_JOB) throw CommandError(Exit::not_in_job, message);
    if (status == OOMWHY_NO_LIMIT) throw CommandError(Exit::no_limit, message);
    throw CommandError(Exit::unavailable,
                       status == OOMWHY_UNREADABLE ? message + ": " + std::strerror(error) : message);
}

void print_line(const std::string& text) {
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fputc('\n', stdout);
}

void warn(const std::string& text) {
    std::fprintf(stderr, "oomwhy: %s\n", text.c_str());
}

} // namespace oomwhy
