#include "loop.h"

#include "children/leftovers.h"

namespace oomwhy {
namespace {

enum Slot {
    plugin_slot = StepSensors::descriptor_count,
    caller_slot,
    output_slot,
    logs_slot,
    reader_slot,
    profile_slot,
    slot_count
};

} // namespace

Loop::Loop(const Step& step, Channel plugin, Channel stderr_socket, Reading<Descriptor> caller_program, Sources sources)
    : step_(step), plugin_(std::move(plugin)), sources_(std::move(sources)), caller_(step, std::move(caller_program)),
      output_(step, plugin_, std::move(stderr_socket)) {}

void Loop::run() {
    for (advance(); !decider_.is_finished(now()); advance()) sleep_and_wake();
    logs_.flush_all();
}

void Loop::advance() {
    if (sensors_ && !last_exit_) sensors_->advance(now());
    if (last_exit_ && !decider_.knows_tasks_ended()) end_tasks();
    if (counted_ && decider_.knows_tasks_ended())
        decider_.plugin_counted(*std::exchange(counted_, std::nullopt), std::time(nullptr), now());
    if (sensors_) sensors_->profile().end_overdue_child(now());
    decider_.advance(now());
    output_.end_overdue_writer(now());
    output_.flush();
    logs_.flush();
    if (!decider_.has_released_step()) return;
    // Nothing of the job is held from here on: its private /tmp and /dev/shm are freed with their last user.
    output_.release(now());
    sensors_.reset();
    sources_ = {};
    reader_.kill();
}

void Loop::end_tasks() {
    const auto ended = sensors_ ? sensors_->take_last_look(*last_exit_, now())
                                : StepEnd{last_exit_->clock - step_.clock_at_start, now()};
    if (!ended) return;
    if (sensors_ && step_.may_retry()) swap_limit_files_ = swap_limit_files(sensors_->cgroups());
    decider_.tasks_ended(*ended, now());
}

void Loop::sleep_and_wake() {
    std::array<pollfd, slot_count> polled{};
    polled.fill({-1, 0, 0});
    Timer wake = earliest({decider_.timer(), caller_.timer(), output_.timer()});
    const bool is_sensing = sensors_ && !decider_.knows_tasks_ended();
    if (is_sensing) {
        sensors_->add_descriptors(polled.data());
        wake = earliest({wake, last_exit_ ? Timer(now() + KillListener::victim_check) : sensors_->timer()});
    }
    if (sensors_) {
        polled[profile_slot] = {sensors_->profile().child_descriptor(), POLLIN, 0};
        wake = earliest({wake, sensors_->profile().timer()});
    }
    polled[plugin_slot] = {plugin_.descriptor(), POLLIN, 0};
    polled[caller_slot] = {caller_.descriptor(), POLLIN, 0};
    polled[output_slot] = {output_.descriptor(), POLLIN, 0};
    polled[logs_slot] = {logs_.descriptor(), POLLIN, 0};
    polled[reader_slot] = {reader_.descriptor(), POLLIN, 0};

    // After a sleep, what is ready has only just happened.
    const int longest = wake.is_set() ? static_cast<int>(std::max(*wake.due() - now(), Time()).count()) : -1;
    const bool has_slept = ::poll(polled.data(), polled.size(), 0) == 0 && longest != 0;
    if (has_slept && ::poll(polled.data(), polled.size(), longest) < 0 && errno != EINTR)
        throw std::system_error(errno, std::generic_category(), "poll");

    const auto is_ready = [&polled](Slot slot) { return polled[slot].revents != 0; };
    if (is_sensing && (!plugin_.is_open() || (polled[plugin_slot].revents & POLLHUP) != 0))
        sensors_->slurmstepd_ended();
    if (is_sensing) sensors_->wake(polled.data(), has_slept, now());
    if (is_ready(plugin_slot)) read_plugin();
    if (is_sensing) sensors_->read_ready(polled.data(), now());
    if (is_ready(profile_slot)) sensors_->profile().take_child_news();
    if (is_ready(output_slot)) output_.take_progress();
    if (is_ready(logs_slot)) logs_.take_progress();
    if (is_ready(reader_slot)) {
        const auto shows_signal = reader_.receive<bool>();
        decider_.output_was_read(shows_signal ? Reading<bool>(*shows_signal) : Failure(), now());
        reader_.dismiss();
    }
    if (const auto answer = caller_.take_answer(is_ready(caller_slot), now()))
        decider_.call_was_answered(*answer, now());
}

void Loop::read_plugin() {
    for (;;) {
        std::vector<Descriptor> descriptors;
        const auto message = plugin_.receive<PluginMessage>({}, &descriptors);
        if (!message) break;
        take(*message, std::move(descriptors));
    }
    if (plugin_.is_open()) return;
    if (!last_exit_) last_exit_ = LastTaskExit{0, clock_now()}; // It was killed.
    decider_.slurmstepd_ended(now());
}

void Loop::take(const PluginMessage& message, std::vector<Descriptor> descriptors) {
    if (const auto* task = std::get_if<TaskStart>(&message)) {
        if (!sensors_) {
            output_.set_path(task->job_stderr.path);
            sensors_.emplace(step_, *task, std::move(sources_), decider_, static_cast<Effects&>(*this), now());
            const CgroupReader& cgroups = sensors_->cgroups();
            if (cgroups.paths()) output_.set_job_cgroup(*cgroups.source(), cgroups.paths()->job);
        }
        sensors_->task_started(*task, now());
    } else if (const auto* ready = std::get_if<FirstTaskReady>(&message)) {
        if (sensors_) sensors_->first_task_is_ready(*ready, std::move(descriptors));
        if (ready->is_restart) decider_.script_waits(ready->clock - step_.clock_at_start, now());
    } else if (const auto* exit = std::get_if<TaskExit>(&message)) {
        if (sensors_) sensors_->task_exited(*exit, now());
    } else if (const auto* last_exit = std::get_if<LastTaskExit>(&message)) {
        last_exit_ = *last_exit;
    } else {
        counted_ = std::get<CountedKills>(message);
    }
}

void Loop::note_record(const Record& record) {
    if (sensors_) sensors_->note_record(record);
}

void Loop::raise_swap_limits(Bytes next_share, Bytes share) {
    oomwhy::raise_swap_limits(swap_limit_files_, next_share, share);
}

void Loop::remove_spooled_script() {
    Child().start("oomwhy-spool", {}, [this](const Channel& /*to_watcher*/) { oomwhy::remove_spooled_script(step_); });
}

} // namespace oomwhy
