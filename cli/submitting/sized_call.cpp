#include "submitting/sized_call.h"

#include "base/channel.h"
#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "policy/array_size.h"
#include "slurm/program.h"
#include "submitting/input_size.h"
#include "submitting/request_bounds.h"
#include "submitting/size_choice.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace oomwhy {
namespace {

// From the start. Each leaves the next a moment to say why it gave up.
constexpr Time longest_measuring{1000};
constexpr Time longest_wait_for_history{1550};
constexpr Time longest_decision{1700};
// Slurm makes a record for each task that gets a size of its own, and each size is an update.
constexpr std::size_t most_tasks_sized_singly = 1000;
constexpr std::size_t most_task_sizes = 8;

class Sizer {
public:
    Sizer(const SbatchCall& call, UserChoices choices, const Route& route)
        : call_(call), route_(route), choices_(std::move(choices)), tasks_(tasks_of(call)) {
        apply_user_choices(settings_, choices_);
        if (settings_.auto_group) {
            if (!choices_.comment) choices_.comment = implied_comment;
            if (!choices_.retry) choices_.retry = implied_retries;
            apply_user_choices(settings_, choices_);
        }
        group_ = group_of(names_of(call, settings_.auto_group.value_or("")));
        plan_.keys = {group_ ? group_->digest : "", layout_of(call).text()};
    }

    bool is_asked() const { return settings_.auto_group || !settings_.input.empty(); }

    SizedCall as_written(const std::string& reason) const {
        const auto written = written_request(call_);
        const auto own = plan_.keys.requested ? plan_.keys.requested : written ? *written : std::nullopt;
        SizedCall sized = {{}, {}, {}, variables()};
        if (settings_.auto_group)
            sized.line =
                format("oomwhy: keeping {}: {}{}", own ? request_phrase(*own) : "the request", reason,
                       plan_.learners.empty() ? "" : "; the tasks that wait will be sized by the first to end");
        return sized;
    }

    SizedCall decide() {
        const std::optional<Failure> unmeasured = measure_inputs();
        const std::string no_input = unmeasured ? format("its input cannot be measured ({}: {})",
                                                         printable(unmeasured->source, 200), unmeasured->reason)
                                                : "";
        if (!settings_.auto_group) return {unmeasured ? "oomwhy: " + no_input : "", {}, {}, variables()};
        if (const auto written = written_request(call_); !written) return as_written(written.failure().reason);
        const std::string no_group = "it has no name or script of its own: give it -J NAME, or --oomwhy-auto=GROUP";
        if (!group_ && tasks_.empty()) return as_written(no_group);
        if (const auto cluster = call_.value("--clusters")) {
            if (contains(*cluster, ",") || *cluster == "all") return as_written("it may go to any of several clusters");
            ::setenv("SLURM_CLUSTERS", cluster->c_str(), 1);
        }
        HistoryCache cache;
        auto runs = cache.runs_of(plan_.keys.group, start_ + longest_wait_for_history);
        if (!cache.site()) return as_written(runs.failure().text());
        SiteFacts site = *cache.site();
        if (route_.site_allows_retry && !call_.has("--clusters")) site.allows_retry = route_.site_allows_retry;
        const auto own = own_request(call_, site);
        if (!own) return as_written(own.failure().reason);
        if (unmeasured) return as_written(no_input);

        const auto held = reason_not_to_lower(call_, settings_, site);
        plan_.keys.requested = *own;
        if (!held && (!tasks_.empty() || (runs && !runs->empty())))
            plan_.least = find_submission_floor(call_, cache, *own);
        if (!held && settings_.retries > 0 && site.stores_comments && settings_.comment == CommentMode::always)
            plan_.learners = learners_among(tasks_);
        if (!group_) return as_written(no_group);
        if (!runs) return as_written(runs.failure().text());
        if (route_.is_plugin && memory_request_in(call_.typed.options))
            return as_written("only `oomwhy sbatch` can change a size on the command line");
        return by_history(cache, site, question_for(*own, site, std::move(*runs), held));
    }

private:
    std::optional<Failure> measure_inputs() {
        if (settings_.input.empty()) return std::nullopt;
        const auto path_of = [this](std::optional<std::uint32_t> task) {
            return expand_input(settings_.input, task, call_.script_arguments());
        };
        const auto measure = [this](const Reading<std::string>& path) -> Reading<Bytes> {
            return path ? measure_input(*path, call_.directory, start_ + longest_measuring) : path.failure();
        };
        if (const auto path = path_of(std::nullopt); path || tasks_.empty()) {
            const auto size = measure(path);
            plan_.keys.input = size.optional();
            return size ? std::nullopt : std::optional(size.failure());
        }
        for (const std::uint32_t task : tasks_) {
            const auto size = measure(path_of(task));
            if (!size) return size.failure();
            inputs_[task] = *size;
            plan_.largest_input = std::max(plan_.largest_input, size.optional());
        }
        if (encode_task_inputs(inputs_).size() < longest_inputs) return std::nullopt;
        inputs_.clear();
        return Failure{settings_.input, "the array has too many tasks"};
    }

    bool can_size_singly(const MemoryRequest& own) const {
        return !route_.is_plugin && inputs_.size() > 1 && inputs_.size() <= most_tasks_sized_singly &&
               own.per != MemoryRequest::Per::gpu && !call_.has("--quiet") && !call_.has("--begin");
    }

    SizeQuestion question_for(const MemoryRequest& own, const SiteFacts& site, std::vector<PastRun> runs,
                              const std::optional<std::string>& held) const {
        std::vector<std::string> partitions;
        for (const PartitionFacts& partition : partitions_of(call_, site)) partitions.push_back(partition.name);
        SizeQuestion question = {own,
                                 layout_of(call_),
                                 group_->name,
                                 {},
                                 std::move(runs),
                                 join(partitions, ","),
                                 sample_digest(call_.job_name(), call_.value("--comment").value_or("")),
                                 held};
        question.floor = plan_.least;
        question.needs_proof_of_retry = !site.allows_retry && !settings_.workflow_retries;
        if (can_size_singly(own)) {
            for (const auto& [task, size] : inputs_) question.inputs.emplace_back(size);
        } else {
            question.inputs = {inputs_.empty() ? plan_.keys.input : plan_.largest_input};
        }
        return question;
    }

    SizedCall by_history(const HistoryCache& cache, const SiteFacts& site, SizeQuestion question) {
        const MemoryRequest own = question.own;
        if (settings_.workflow_retries) question.sample_lowered_at = cache.lowered_at(question.sample);
        SizeChoice choice = choose_size(question, [&](Bytes wanted, Bytes proven) {
            return find_submission_ceiling(call_, cache, {own.per, wanted}, proven);
        });
        if (question.runs.empty() && !site.stores_comments) choice.reason += ", and accounting here keeps no peaks";
        auto classes = classes_of_tasks(choice.sizes.size() > 1 ? tasks_ : Indices{0}, choice.sizes, most_task_sizes);
        const Bytes least = classes.begin()->first, most = classes.rbegin()->first;
        if (least == own.size && most == own.size) return as_written(choice.reason);
        if (least < own.size && settings_.workflow_retries && !call_.has("--test-only"))
            cache.note_lowered(question.sample);

        if (inputs_.size() > 1 && choice.sizes.size() == 1) choice.reason += ", going by its largest task";
        plan_.least = most; // A few tasks know no better than all the earlier runs.
        if (least < most) plan_.learners.clear();
        SizedCall sized = {{}, MemoryRequest{own.per, most}, {}, variables()};
        classes.erase(most);
        for (const auto& [size, tasks] : classes) sized.smaller_tasks.emplace_back(size, index_ranges(tasks));
        sized.line = format("oomwhy: asking for {}{} in place of {}: {}", request_phrase({own.per, least}),
                            least < most ? format(" to {}, by task,", slurm_size(most)) : "", slurm_size(own.size),
                            choice.reason);
        return sized;
    }

    // The choices go along, since --export can keep a variable from the job.
    Variables variables() const {
        std::string plan = encode_size_plan(plan_);
        if (settings_.auto_group)
            plan += format(" comment={} retry={}", comment_modes.of(settings_.comment), settings_.retries);
        Variables variables = {{plan_variable, plan}};
        if (!inputs_.empty()) variables[inputs_variable] = encode_task_inputs(inputs_);
        return variables;
    }

    const Time start_ = clock_now();
    const SbatchCall& call_;
    const Route& route_;
    UserChoices choices_;
    Settings settings_;
    Indices tasks_;
    std::optional<Group> group_;
    SizePlan plan_;
    std::map<std::uint32_t, Bytes> inputs_; // By task, where each has its own.
};

[[noreturn]] void decide_in_child(Sizer& sizer, const Channel& parent) {
    ::setpgid(0, 0);
    // A file server can keep it from dying, and it must not hold sbatch's output open then.
    const int nothing = ::open("/dev/null", O_RDWR);
    for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(nothing, number);
    try {
        parent.send(sizer.decide());
    } catch (const std::exception& error) {
        parent.send(sizer.as_written(error.what()));
    }
    std::_Exit(0);
}

SizedCall decide_in_time(Sizer& sizer, Time deadline) {
    auto [ours, theirs] = Channel::make_pair();
    const pid_t child = ::fork();
    if (child == 0) decide_in_child(sizer, theirs);
    theirs = {};
    auto sized = ours.receive<SizedCall>(std::max(deadline - clock_now(), Time()));
    if (child > 0 && !sized) ::kill(-child, SIGKILL);
    if (child > 0) ::waitpid(child, nullptr, sized ? 0 : WNOHANG);
    return sized ? *std::move(sized) : sizer.as_written("Slurm or a file server has not answered in time");
}

} // namespace

SizedCall size_call(const SbatchCall& call, const UserChoices& choices, const Route& route) {
    const Time deadline = clock_now() + longest_decision;
    Sizer sizer(call, choices, route);
    if (!sizer.is_asked() || call.only_asks_for_help()) return {};
    if (const auto reason = reason_to_stay_out(call)) return {sizer.as_written(*reason).line, {}, {}, {}};
    try {
        return decide_in_time(sizer, deadline);
    } catch (const std::system_error& error) {
        return sizer.as_written(error.what());
    }
}

} // namespace oomwhy
