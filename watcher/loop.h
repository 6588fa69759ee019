#pragma once

#include "children/caller_link.h"
#include "children/site_logs.h"
#include "children/user_output.h"
#include "step_sensors.h"

namespace oomwhy {

// Joins the Decider to the node: sleeps until the plugin, the kernel, a child or a timer has an event for it, and
// carries out its effects. It touches no files but the kernel's and those under /run.
class Loop : private Effects {
public:
    Loop(const Step& step, Channel plugin, Channel stderr_socket, Reading<Descriptor> caller_program, Sources sources);
    Loop(const Loop&) = delete;
    Loop& operator=(const Loop&) = delete;

    // Until the step has ended, and what is left for the controller is done.
    void run();

private:
    void call(Call call) override { caller_.send(std::move(call)); }
    void abandon_call() override { caller_.abandon(); }
    void read_output() override { output_.look_for_signal(reader_); }
    void tell_plugin(WatcherMessage message) override { plugin_.send(message); }
    void write_to_user(const std::string& text, bool reports_kill) override { output_.write({text, reports_kill}); }
    bool is_writing_to_user() const override {
        return output_.is_writing() || (sensors_ && sensors_->awaits_profile());
    }
    void log(const std::string& text) override { logs_.log(text); }
    void log_event(const Event& event) override { logs_.log_event(event); }
    void note_record(const Record& record) override;
    void raise_swap_limits(Bytes next_share, Bytes share) override;
    void remove_spooled_script() override;

    Time now() const { return clock_now() - step_.clock_at_start; }
    void advance();
    void end_tasks();
    void sleep_and_wake();
    void read_plugin();
    void take(const PluginMessage& message, std::vector<Descriptor> descriptors);

    const Step& step_;
    Channel plugin_;
    Sources sources_;
    CallerLink caller_;
    UserOutput output_;
    SiteLogs logs_{step_};
    Child reader_;
    Decider decider_{step_, *this};
    std::optional<StepSensors> sensors_;

    // From the plugin. They wait for the last look.
    std::optional<LastTaskExit> last_exit_;
    std::optional<CountedKills> counted_;
    std::vector<std::string> swap_limit_files_;
};

} // namespace oomwhy
