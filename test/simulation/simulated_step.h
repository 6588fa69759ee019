#pragma once

#include "decisions/decider.h"
#include "simulated_slurm.h"

namespace oomwhy::test {

// The real Decider and the real sequences of requests, with the plugin, the kernel and the disk played from a scenario.
class SimulatedStep : private Effects {
public:
    explicit SimulatedStep(const Scenario& scenario);
    // Plays it to the end, and says what went wrong.
    std::vector<std::string> run();
    const SimulatedSlurm& slurm() const { return slurm_; }
    bool plugin_spoke() const { return plugin_spoke_; }

private:
    void call(Call call) override;
    void abandon_call() override { ++call_number_; }
    void read_output() override;
    void tell_plugin(WatcherMessage message) override;
    void write_to_user(const std::string& text, bool reports_kill) override;
    bool is_writing_to_user() const override { return writes_ > 0; }
    void log(const std::string& text) override { log_ += text + '\n'; }
    void log_event(const Event& /*event*/) override {}
    void note_record(const Record& /*record*/) override {}
    void raise_swap_limits(Bytes next_share, Bytes share) override;
    void remove_spooled_script() override {}

    Time now() const { return timeline_.now(); }
    bool watcher_lives() const {
        return !has_finished_ && (!scenario_.watcher_dies || now() < *scenario_.watcher_dies);
    }
    // As soon as the watcher gets to run.
    void deliver(const std::function<void()>& event);
    void advance();
    void kill();
    void end_tasks();
    void end_step();
    void check_words();
    void check_record();
    void check_job();
    void expect(bool holds, const char* fault);

    const Scenario& scenario_;
    Step step_;
    Timeline timeline_;
    std::vector<std::string> faults_;
    SimulatedSlurm slurm_{scenario_, timeline_, faults_};
    Decider decider_{step_, *this};

    int call_number_ = 0, wake_number_ = 0, wakes_ = 0, writes_ = 0, reports_ = 0;
    bool caller_is_busy_ = false, has_finished_ = false;
    bool plugin_heard_of_report_ = false, plugin_spoke_ = false, step_has_ended_ = false;
    Time writer_is_free_{};
    std::vector<Time> found_kills_;
    std::string output_, log_;
};

} // namespace oomwhy::test
