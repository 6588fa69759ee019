#include "profiling/script_names.h"

#include "base/text.h"
#include "node/proc.h"
#include "policy/program_name.h"
#include "profiling/program_sampler.h"

namespace oomwhy {

// The answer waits in its socket until it is needed, so it costs no wake-up.
void ScriptNames::take_answer() {
    if (!reader_.is_running()) return;
    const auto answer = reader_.receive<Names>();
    if (!answer) return;
    for (const auto& [pid, name] : *answer) names_[pid] = name;
    reader_.dismiss();
}

void ScriptNames::follow(const std::vector<pid_t>& largest, Time now) {
    constexpr std::size_t most_names = 32;
    const auto is_new = [this](pid_t pid) { return names_.count(pid) == 0; };
    if (std::none_of(largest.begin(), largest.end(), is_new)) return;
    take_answer();
    if (reader_.is_running() || readers_.next(now) > now) return;
    for (auto entry = names_.begin(); names_.size() > most_names && entry != names_.end();)
        entry = std::count(largest.begin(), largest.end(), entry->first) == 0 ? names_.erase(entry) : std::next(entry);
    Names wanted;
    for (const pid_t pid : largest) {
        if (is_new(pid) && is_named_by_argument(names_[pid] = read_process_name(pid))) wanted[pid] = names_[pid];
    }
    if (wanted.empty()) return;
    readers_.spend(now);
    reader_.start_as_user(step_, "oomwhy-read", {}, [&wanted](const Channel& to_watcher) {
        for (auto& [pid, name] : wanted) name = read_program_name(pid, name);
        to_watcher.send(wanted);
    });
}

std::string ScriptNames::name_of(const Victim& victim) {
    take_answer();
    const auto found = names_.find(victim.pid.value_or(0));
    return found != names_.end() && starts_with(found->second, victim.name + ' ') ? found->second : victim.name;
}

} // namespace oomwhy
