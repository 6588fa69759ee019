// The commands for job scripts: `limit` and `mark`.
#include "base/format.h"
#include "base/names.h"
#include "command.h"
#include "report/json.h"

#include <oomwhy/oomwhy.h>

#include <cstring>

namespace oomwhy {
namespace {

constexpr const char* limit_help = R"(Usage: oomwhy limit [--available] [--percent N] [--unit K|M|G] [--json]

Prints the tightest memory limit over this process, on this node, as one whole number, rounded down.

  --available   print what can still be allocated instead; file cache counts as available
  --percent N   print N% of it, from 0 to 100
  --unit U      in KiB, MiB or GiB instead of bytes
  --json        print the number as "value", with the limit, usage and peak in bytes

Examples:
  oomwhy limit --unit M
  buffer=$(oomwhy limit --percent 50 --unit M) && sort -S "${buffer}M" input

Exit status: 0 success, 2 bad usage, 5 not in a job, 6 no memory limit, 7 the cgroup cannot be read.
Nothing is printed on stdout unless it is 0.)";

constexpr const char* mark_help = R"(Usage: oomwhy mark [--json] [--] TEXT

Says what this task is doing. If one of its processes is then killed for lack of memory, the report shows the
last mark. The first 120 bytes are kept, and an empty text clears the mark.

Examples:
  oomwhy mark "sorting $sample"

Exit status: 0 success, 2 bad usage, 5 not in a job, 7 the plugin is not taking marks.)";

void require_success(int status) {
    const int error = errno;
    if (status == OOMWHY_OK) return;
    const std::string message = oomwhy_strerror(status);
    if (status == OOMWHY_NOT_IN_JOB) throw CommandError(Exit::not_in_job, message);
    if (status == OOMWHY_NO_LIMIT) throw CommandError(Exit::no_limit, message);
    throw CommandError(Exit::unavailable,
                       status == OOMWHY_UNREADABLE ? message + ": " + std::strerror(error) : message);
}

Bytes unit_of(const std::optional<std::string>& name) {
    if (!name) return Bytes(1);
    const std::string unit = lower_case(*name);
    if (unit == "k") return Bytes::kib(1);
    if (unit == "m") return Bytes::mib(1);
    if (unit == "g") return Bytes::gib(1);
    throw CommandError(Exit::usage, format("--unit is K, M or G, not {}", in_quotes(*name)));
}

Exit print_limit(const Arguments& arguments) {
    constexpr Names<std::uint32_t, 6> owners = {{"", "job", "step", "nested", "parent", "unknown"}};
    const Bytes unit = unit_of(arguments.value("unit"));
    const std::string typed_percent = arguments.value("percent").value_or("100");
    const auto percent = parse_decimal(typed_percent);
    if (!percent || *percent > 100) {
        throw CommandError(Exit::usage,
                           format("--percent is a number from 0 to 100, not {}", in_quotes(typed_percent)));
    }
    oomwhy_memory_info memory{};
    require_success(oomwhy_memory(&memory, sizeof memory));
    const Bytes whole(arguments.has("available") ? memory.available : memory.limit);
    const std::uint64_t value = whole.percent(*percent).count() / unit.count();
    JsonObject json;
    json.add("value", value).add("limit_bytes", memory.limit).add("owner", owners.of(memory.owner));
    json.add("used_bytes", memory.used).add("available_bytes", memory.available).add("peak_bytes", Bytes(memory.peak));
    print_line(arguments.has("json") ? json.text() : std::to_string(value));
    return Exit::ok;
}

Exit leave_mark(const Arguments& arguments) {
    require_success(oomwhy_mark(arguments.operands[0].c_str()));
    if (arguments.has("json"))
        print_line(JsonObject().add("cut", arguments.operands[0].size() > OOMWHY_MARK_MAX).text());
    return Exit::ok;
}

} // namespace

Command limit_command() {
    return {{"available"}, {"percent", "unit"}, 0, 0, limit_help, print_limit};
}

Command mark_command() {
    return {{}, {}, 1, 1, mark_help, leave_mark};
}

} // namespace oomwhy
