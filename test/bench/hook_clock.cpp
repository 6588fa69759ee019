// A SPANK plugin that adds up the times at which its hooks are called. With one copy listed before oomwhy and one
// after it, the difference of their sums is the time spent in oomwhy's hooks.
#include <slurm/slurm.h>
extern "C" {
#include <slurm/spank.h>
}

#include <ctime>

#ifndef SIDE
#define SIDE "before"
#endif

namespace {

long long microseconds = 0;

int add_time() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    microseconds += now.tv_sec * 1'000'000LL + now.tv_nsec / 1000;
    return 0;
}

} // namespace

extern "C" {

extern const char plugin_name[] = "clock_" SIDE;
extern const char plugin_type[] = "spank";
extern const unsigned int plugin_version = SLURM_VERSION_NUMBER;

int slurm_spank_init_post_opt(spank_t /*spank*/, int /*count*/, char** /*arguments*/) {
    return add_time();
}
int slurm_spank_task_post_fork(spank_t /*spank*/, int /*count*/, char** /*arguments*/) {
    return add_time();
}
int slurm_spank_task_exit(spank_t /*spank*/, int /*count*/, char** /*arguments*/) {
    return add_time();
}
int slurm_spank_exit(spank_t spank, int /*count*/, char** /*arguments*/) {
    if (spank_remote(spank) == 1) slurm_info("%s=%lld", plugin_name, microseconds);
    return 0;
}
}
