// The entry points that Slurm calls. Each returns success whatever happens: a failed hook can drain the node.
#include "slurm_api.h"
#include "spank_items.h"
#include "watcher.h"

#include "evidence/marks/format.h"

namespace oomwhy {
namespace {

// Never freed: a thread that is stuck in an RPC outlives the last hook.
struct Plugin {
    UserChoices options;
    std::shared_ptr<SlurmApi> slurm;
    std::unique_ptr<Watcher> watcher;
    bool is_batch_step = false;
};

Plugin& plugin() {
    static auto* const instance = new Plugin;
    return *instance;
}

template <typename Body> int guarded(const char* hook, Body body) noexcept {
    try {
        body();
    } catch (const std::exception& error) {
        slurm_info("oomwhy: %s failed, and the job goes on without it: %s", hook, error.what());
    } catch (...) {
        slurm_info("oomwhy: %s failed, and the job goes on without it", hook);
    }
    return ESPANK_SUCCESS;
}

template <typename Body> int with_watcher(const char* hook, Body body) noexcept {
    return guarded(hook, [&] {
        if (plugin().watcher) body(*plugin().watcher);
    });
}

enum Option { report_option, comment_option };

// A bad value is refused at submission. On the node nothing is.
int take_option(int option, const char* argument, int remote) {
    int status = ESPANK_SUCCESS;
    guarded("an option", [&] {
        const std::string value = argument != nullptr ? argument : "";
        const bool is_report = option == report_option;
        (is_report ? plugin().options.report : plugin().options.comment) = value;
        const auto problem = is_report ? problem_with_report_option(value) : problem_with_comment_option(value);
        if (!problem || remote != 0) return;
        slurm_error("--oomwhy%s: %s", is_report ? "" : "-comment", problem->c_str());
        status = -1;
    });
    return status;
}

void register_option(spank_t spank, Option option, const char* name, const char* values, const char* usage) {
    spank_option entry = {
        const_cast<char*>(name), const_cast<char*>(values), const_cast<char*>(usage), 1, option, take_option};
    spank_option_register(spank, &entry);
}

void start_watcher(spank_t spank, const std::vector<std::string>& arguments) {
    Step step = describe_step(spank);
    step.settings = parse_arguments(arguments);
    const UserChoices& options = plugin().options;
    apply_user_choices(step.settings, {options.report ? options.report : job_variable(spank, "OOMWHY_REPORT"),
                                       options.comment ? options.comment : job_variable(spank, "OOMWHY_COMMENT")});
    plugin().slurm = std::make_shared<SlurmApi>(step.where.job);
    for (const std::string& problem : step.settings.problems) plugin().slurm->log("oomwhy: " + problem);
    plugin().is_batch_step = step.where.step == "batch";
    // The log is opened here, as root: slurmstepd is about to take the user's id for a while, in every thread.
    plugin().watcher = std::make_unique<Watcher>(std::move(step), plugin().slurm, NodeFiles{open_kernel_log()});
}

// In the task's own process, before exec.
void prepare_task(spank_t spank, const Watcher& watcher) {
    // Only here does a requeued job show, short of asking the controller.
    if (plugin().is_batch_step && job_variable(spank, "SLURM_RESTART_COUNT").value_or("0") != "0") {
        watcher.announce_restart();
    }
    const auto channel = watcher.marks() ? watcher.marks()->hand_to_task(task_slot(spank)) : watcher.marks().failure();
    if (channel) {
        spank_setenv(spank, marks::variable, channel->c_str(), 1);
    } else {
        spank_unsetenv(spank, marks::variable); // It may be inherited from the batch step.
    }
}

} // namespace
} // namespace oomwhy

using namespace oomwhy;

extern "C" {

int slurm_spank_init(spank_t spank, int /*count*/, char** /*arguments*/) {
    return guarded("init", [&] {
        if (spank_context() == S_CTX_SLURMD || spank_context() == S_CTX_JOB_SCRIPT) return;
        register_option(spank, report_option, "oomwhy", "oom|always|off",
                        "Explain memory use on stderr: after a kill, at the end of every step, or never.");
        register_option(spank, comment_option, "oomwhy-comment", "append|if-empty|off",
                        "Whether the reason for a kill goes into the job's comment.");
    });
}

// Under contain_spank the later hooks run in clones, whose threads and descriptors end with them.
int slurm_spank_init_post_opt(spank_t spank, int count, char** arguments) {
    return guarded("init_post_opt", [&] {
        if (spank_context() == S_CTX_REMOTE) start_watcher(spank, {arguments, arguments + count});
    });
}

int slurm_spank_task_post_fork(spank_t spank, int /*count*/, char** /*arguments*/) {
    return with_watcher("task_post_fork", [&](Watcher& watcher) { watcher.task_started(describe_task_start(spank)); });
}

int slurm_spank_task_init(spank_t spank, int /*count*/, char** /*arguments*/) {
    return with_watcher("task_init", [&](Watcher& watcher) { prepare_task(spank, watcher); });
}

int slurm_spank_task_exit(spank_t spank, int /*count*/, char** /*arguments*/) {
    return with_watcher("task_exit", [&](Watcher& watcher) { watcher.task_exited(describe_task_exit(spank)); });
}

int slurm_spank_exit(spank_t /*spank*/, int /*count*/, char** /*arguments*/) {
    return with_watcher("exit", [](Watcher& watcher) {
        if (!watcher.finish())
            plugin().slurm->log("oomwhy: still busy at the end of the step, which goes on without it");
        plugin().slurm->close();
    });
}

} // extern "C"
