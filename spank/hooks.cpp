// The entry points that Slurm calls. Each returns success whatever happens: a failed hook can drain the node.
#include "auto_size.h"
#include "options.h"
#include "step_hooks.h"

#include <slurm/slurm.h>

namespace oomwhy {
namespace {

// Only in slurmstepd. It is never freed: the watcher learns of slurmstepd's end when the socket closes.
StepHooks* step_hooks = nullptr;

template <typename Body> int guarded(const char* hook, Body body) noexcept {
    try {
        body();
    } catch (const std::exception& error) {
        slurm_info("oomwhy: %s failed, and the job goes on without it: %s", hook, error.what());
    }
    return ESPANK_SUCCESS;
}

int in_step(const char* hook, void (StepHooks::*act)(spank_t), spank_t spank) noexcept {
    return step_hooks == nullptr ? ESPANK_SUCCESS : guarded(hook, [&] { (step_hooks->*act)(spank); });
}

} // namespace
} // namespace oomwhy

using namespace oomwhy;

extern "C" {

// SPANK_PLUGIN's symbols, spelled out: 20.11's macro leaves out the release, which `oomwhy doctor` reads.
extern const char plugin_name[] = "oomwhy";
extern const char plugin_type[] = "spank";
extern const unsigned int plugin_version = SLURM_VERSION_NUMBER;
extern const unsigned int spank_plugin_version = 1;
// For `oomwhy doctor` too.
extern const char oomwhy_watcher_path[] = OOMWHY_WATCHER_PATH;
extern const char oomwhy_build_name[] = OOMWHY_BUILD_NAME;

int slurm_spank_init(spank_t spank, int count, char** arguments) {
    return guarded("init", [&] {
        if (spank_context() != S_CTX_SLURMD && spank_context() != S_CTX_JOB_SCRIPT) register_options(spank);
        if (spank_context() != S_CTX_ALLOCATOR) return;
        forget_options_of_parent_job();
        size_job_if_asked(parse_arguments({arguments, arguments + count}));
    });
}

// Under contain_spank the later hooks run in clones, whose descriptors end with them.
int slurm_spank_init_post_opt(spank_t spank, int count, char** arguments) {
    return guarded("init_post_opt", [&] {
        if (spank_context() == S_CTX_REMOTE) step_hooks = new StepHooks(spank, {arguments, arguments + count});
        if (spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR) warn_of_useless_options();
        if (spank_context() != S_CTX_ALLOCATOR) return;
        finish_sizing(typed_choices().auto_size);
        pass_on_lists();
    });
}

int slurm_spank_task_post_fork(spank_t spank, int /*count*/, char** /*arguments*/) {
    return in_step("task_post_fork", &StepHooks::task_forked, spank);
}

int slurm_spank_task_init(spank_t spank, int /*count*/, char** /*arguments*/) {
    return in_step("task_init", &StepHooks::prepare_task, spank);
}

int slurm_spank_task_exit(spank_t spank, int /*count*/, char** /*arguments*/) {
    return in_step("task_exit", &StepHooks::task_exited, spank);
}

int slurm_spank_exit(spank_t spank, int /*count*/, char** /*arguments*/) {
    return in_step("exit", &StepHooks::end, spank);
}

} // extern "C"
