// `oomwhy mark`
#include "base/json.h"
#include "commands/command.h"

#include <oomwhy/oomwhy.h>

namespace oomwhy {
namespace {

constexpr const char* mark_help = R"(Usage: oomwhy mark [--json] [--] TEXT

Says what this task is doing. If one of its processes is then killed for lack of memory, the report shows the
last mark. The first 120 bytes are kept, and an empty text clears the mark.

Examples:
  oomwhy mark "sorting $sample"

Exit status: 0 success, 2 bad usage, 5 not in a job, 7 the plugin is not taking marks.)";

Exit leave_mark(const Arguments& arguments) {
    const std::string& text = arguments.operands[0];
    require_library_success(oomwhy_mark(text.c_str()));
    if (arguments.has("json")) print_line(JsonObject().add("cut", text.size() > OOMWHY_MARK_MAX).text());
    return Exit::ok;
}

} // namespace

Command mark_command() {
    return {{}, {}, 1, 1, mark_help, leave_mark};
}

} // namespace oomwhy
