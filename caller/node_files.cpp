#include "node_files.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "calls/node_directory.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

namespace oomwhy {

NodeFiles::NodeFiles(const std::string& node)
    : directory_(node_directory(node)), boot_id_(read_file("/proc/sys/kernel/random/boot_id").optional().value_or("")) {
    for (const char* path : {"/proc/self/exe", static_cast<const char*>(std::getenv("SLURM_CONF"))}) {
        struct stat status {};
        if (path != nullptr && ::stat(path, &status) == 0)
            configuration_ += format("{}.{} ", status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    }
}

Descriptor NodeFiles::lock(const std::string& name) const {
    make_node_directory(directory_);
    const std::string path = directory_ + '/' + comment_word(name);
    Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
    ::flock(file.number(), LOCK_EX);
    return file;
}

std::string NodeFiles::seal_of(std::string_view bytes) const {
    return std::to_string(std::hash<std::string>()(boot_id_ + std::string(bytes)));
}

std::string NodeFiles::contents(const Descriptor& file) const {
    const std::string text = read_rest(file, "").optional().value_or("");
    std::string_view bytes = text;
    const std::string_view seal = take_until(bytes, '\n');
    return seal == seal_of(bytes) ? std::string(bytes) : "";
}

void NodeFiles::replace(const Descriptor& file, const std::string& bytes) const {
    const std::string text = seal_of(bytes) + '\n' + bytes;
    [[maybe_unused]] const bool is_written =
        ::ftruncate(file.number(), 0) == 0 && ::pwrite(file.number(), text.data(), text.size(), 0) >= 0;
}

void NodeFiles::change_budget(const std::function<void(Budget&)>& change) const {
    const Descriptor file = lock("budget-" OOMWHY_BUILD_NAME);
    Budget budget = Wire::decode<Budget>(contents(file)).value_or(Budget());
    change(budget);
    replace(file, Wire::encode(budget));
}

CallFailure NodeFiles::reserve(Urgency urgency, int count) {
    constexpr std::array<Time, 3> patience = {Time(1000), Time(45'000), Time(15'000)};
    // A report has not waited for a slow look-up, so its hint may be one that only the ceiling can correct.
    const Time latest = std::max(clock_now() + patience[static_cast<std::size_t>(urgency)], end_of_own_pause_);
    urgency_ = urgency;
    reserved_ = 0;
    if (count == 0) return std::nullopt;
    Time now;
    for (Time next;; std::this_thread::sleep_for(next - now)) {
        change_budget([&](Budget& budget) {
            now = clock_now();
            next = budget.next(now, urgency, count);
            if (next == now) budget.spend(now, urgency, count);
        });
        if (next == now) break;
        if (next > latest) return Failure{"slurmctld", "this node has used up its share of calls", ETIMEDOUT};
    }
    reserved_ = count;
    return std::nullopt;
}

CallFailure NodeFiles::call(const std::function<CallFailure()>& rpc) {
    if (auto failure = reserved_ == 0 ? reserve(urgency_, 1) : std::nullopt) return failure;
    --reserved_;
    const Time start = clock_now();
    CallFailure failure = rpc();
    if (clock_now() - start > Budget::slow_call || (failure && failure->error == ETIMEDOUT)) {
        change_budget([](Budget& budget) { budget.back_off(clock_now()); });
        end_of_own_pause_ = clock_now() + Budget::longest_pause;
    }
    return failure;
}

} // namespace oomwhy
