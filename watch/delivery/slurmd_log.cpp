#include "delivery/slurmd_log.h"

#include "base/format.h"
#include "base/text.h"

#include <syslog.h>
#include <unistd.h>

namespace oomwhy {

std::string local_time_text(std::time_t time) {
    std::tm local{};
    ::localtime_r(&time, &local);
    std::array<char, 32> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", &local)};
}

Reading<Descriptor> open_slurmd_log(const Step& step) {
    return Descriptor::open(step.log_path, O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK);
}

void write_to_slurmd_log(const Step& step, std::string_view text, std::chrono::system_clock::time_point time) {
    const auto milliseconds = std::chrono::duration_cast<Time>(time.time_since_epoch()).count();
    const auto file = open_slurmd_log(step);
    std::string lines;
    while (!text.empty()) {
        const std::string line = format("[{}.{}] {}", step.where.job, step.where.step, take_until(text, '\n'));
        lines += format("[{}.{:03}] {}\n", local_time_text(milliseconds / 1000), milliseconds % 1000, line);
        if (!file) ::syslog(LOG_DAEMON | LOG_INFO, "%s", line.c_str());
    }
    [[maybe_unused]] const bool is_written = file && ::write(file->number(), lines.data(), lines.size()) >= 0;
}

} // namespace oomwhy
