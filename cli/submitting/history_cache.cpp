#include "submitting/history_cache.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "slurm/program.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <thread>

namespace oomwhy {
namespace {

// Someone who has waited for a job wants the next one to know of it. Submissions that follow each other closely can
// share an answer, four times a minute.
constexpr Time pause_between_submissions{1500};
constexpr Time life_in_stream{16'000};
// For the site's settings and the runs' steps, once the runs themselves are known.
constexpr Time longest_wait_for_extras{900};
constexpr Time life_of_site_facts = std::chrono::hours(24);
constexpr std::chrono::seconds longest_refresh{600};
constexpr std::time_t accounting_lag_seconds = 300;
constexpr std::size_t file_count = 32;

// Each sample has one place in a file of these, which another may take.
struct LoweredSample {
    std::uint64_t sample;
    std::int64_t time;
};
off_t place_of_sample(std::uint64_t sample) {
    constexpr std::uint64_t places = 1U << 18U;
    return static_cast<off_t>(sample % places * sizeof(LoweredSample));
}

std::size_t file_number_of(const std::string& group) {
    return digest_of(group) % file_count;
}

// A home is shared between clusters, and only Slurm knows which one a host is on.
std::string name_of_host() {
    utsname system{};
    ::uname(&system);
    const std::string setting =
        format("{} {} {}", variable("SLURM_CONF"), variable("SLURM_CONF_SERVER"), variable("SLURM_CLUSTERS"));
    return format("host-{}-{}", comment_word(system.nodename), digest_text(setting).substr(0, 6));
}

// Gives the time before.
Time touch(const Descriptor& file) {
    struct stat status {};
    ::fstat(file.number(), &status);
    const Time now = wall_clock_now(); // A file server has a clock of its own.
    const timespec time = {now.count() / 1000, now.count() % 1000 * 1'000'000};
    const std::array<timespec, 2> times = {time, time};
    ::futimens(file.number(), times.data());
    return Time(status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000);
}

} // namespace

bool is_recent_enough(const Refresh& refresh, Time last_use, Time now) {
    if (!refresh.answered || refresh.began > now + life_in_stream) return false; // The clock can be set back.
    const Time life = now - last_use < pause_between_submissions ? life_in_stream : Time();
    return now - *refresh.answered <= life || refresh.queries.next(now) > now;
}

HistoryCache::HistoryCache() : host_(name_of_host()) {}

std::string HistoryCache::cluster_file(const std::string& name) const {
    return format("{}.{}", comment_word(refresh_.site.value().cluster), name);
}

std::string HistoryCache::file_of(std::size_t number) const {
    return cluster_file(format("runs-{:02}", number));
}

std::optional<GroupRuns> HistoryCache::read_file_of(const std::string& group) const {
    return refresh_.site ? directory_.read<GroupRuns>(file_of(file_number_of(group))) : std::nullopt;
}

Reading<std::vector<PastRun>> HistoryCache::runs_of(const std::string& group, Time deadline) {
    const Descriptor used = directory_.open(host_ + ".used");
    auto runs = wait_for_runs(group, touch(used), deadline);
    touch(used); // The wait was no pause.
    return runs;
}

Reading<std::vector<PastRun>> HistoryCache::wait_for_runs(const std::string& group, Time last_use, Time deadline) {
    const Time now = wall_clock_now();
    const Time end_of_patience = std::min(clock_now() + longest_wait_for_extras, deadline);
    const auto unknown = [](const std::string& reason) { return Failure{"the earlier runs cannot be read", reason}; };
    for (bool has_asked = false;; std::this_thread::sleep_for(Time(10))) {
        const Descriptor lock = directory_.open(host_ + ".lock");
        const bool is_free = ::flock(lock.number(), LOCK_EX | LOCK_NB) == 0;
        if (!is_free && errno != EWOULDBLOCK) return Failure::of_errno("the cache cannot be locked", errno);
        refresh_ = directory_.read<Refresh>(host_).value_or(Refresh());
        const bool has_enough = clock_now() >= end_of_patience && now < refresh_.site_read + life_of_site_facts;
        const bool is_recent = is_recent_enough(refresh_, last_use, now) && (refresh_.has_ended || has_enough);
        if (is_recent && !refresh_.failure.empty()) return unknown(refresh_.failure);
        if (is_recent) ::flock(lock.number(), LOCK_UN);
        if (auto groups = is_recent ? read_file_of(group) : std::nullopt) {
            merge_runs(*groups, {}, std::time(nullptr));
            std::vector<PastRun>& runs = (*groups)[group];
            const bool awaits_steps = !runs.empty() && runs.back().needs_steps && !runs.back().has_steps;
            if (awaits_steps && !is_free && clock_now() < deadline) continue;
            return std::move(runs);
        }
        // Another submission has already waited for this in vain.
        const bool is_overdue =
            !is_free && !refresh_.answered && refresh_.began != Time() && now > refresh_.began + longest_sizing;
        if (is_overdue || clock_now() > deadline) return unknown("Slurm has not answered in time");
        if (!is_free || ::flock(lock.number(), LOCK_EX | LOCK_NB) != 0) continue;
        if (std::exchange(has_asked, true)) return unknown("the cache was lost");
        start_refresh(lock, group, now - last_use >= pause_between_submissions);
    }
}

// The child keeps the lock.
void HistoryCache::start_refresh(const Descriptor& lock, const std::string& group, bool follows_pause) {
    refresh_ = {wall_clock_now(), std::nullopt, false, {}, refresh_.site, refresh_.site_read, refresh_.queries};
    refresh_.queries.spend(refresh_.began);
    directory_.write(host_, refresh_);
    if (::fork() != 0) return;
    ::setsid(); // Its parent has already let go of sbatch's input and output.
    close_all_descriptors_but({lock.number()});
    ::alarm(2 * longest_refresh.count());
    try {
        refresh(group, follows_pause);
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): the lock goes, and the next one tries again.
    }
    std::_Exit(0);
}

// The runs come first, since a submission can go by settings that it has from before.
void HistoryCache::refresh(const std::string& group, bool follows_pause) {
    limit_time_of_programs(longest_refresh);
    const auto read_runs = [&] {
        read_accounting(group);
        refresh_.answered = wall_clock_now();
        directory_.write(host_, refresh_);
    };
    try {
        const std::string cluster = refresh_.site ? refresh_.site->cluster : "";
        if (refresh_.site) read_runs();
        const SlurmConfig config = SlurmConfig::load();
        refresh_.site = read_site_facts(config);
        refresh_.site_read = wall_clock_now();
        if (refresh_.site->cluster != cluster) refresh_.answered.reset();
        directory_.write(host_, refresh_);
        if (!refresh_.answered) read_runs();
        if (follows_pause) add_steps(config, group);
    } catch (const std::exception& error) {
        refresh_.failure = error.what();
    }
    refresh_.answered = refresh_.answered.value_or(wall_clock_now());
    refresh_.has_ended = true;
    directory_.write(host_, refresh_);
}

// Other hosts write the same files.
Descriptor HistoryCache::lock_cluster() const {
    Descriptor lock = directory_.open(cluster_file("lock"));
    ::flock(lock.number(), LOCK_EX);
    return lock;
}

void HistoryCache::read_accounting(const std::string& group) {
    const Descriptor lock = lock_cluster();
    const auto columns = of_last_minutes<std::size_t>("columns", [] { return sacct_column_count(Detail::submission); });
    const std::string last_read = cluster_file("read");
    const std::time_t now = std::time(nullptr);
    const auto before = directory_.read<std::time_t>(last_read);
    const bool is_whole = !before || *before > now + accounting_lag_seconds || !read_file_of(group);
    std::time_t seconds =
        is_whole ? history_seconds : std::min(now - *before + accounting_lag_seconds, history_seconds);
    std::array<GroupRuns, file_count> added;
    for (;; seconds /= 2) {
        try {
            for (auto& [digest, runs] : read_past_runs(seconds, columns))
                added[file_number_of(digest)][digest] = std::move(runs);
            break;
        } catch (const SlurmError& error) {
            if (error.kind != SlurmError::Kind::span_too_long || seconds < accounting_lag_seconds) throw;
        }
    }
    for (std::size_t number = 0; number < file_count; ++number) {
        if (!is_whole && added[number].empty()) continue;
        auto groups = is_whole ? GroupRuns() : directory_.read<GroupRuns>(file_of(number));
        if (!groups) continue; // Whoever needs it has all read again.
        merge_runs(*groups, added[number], now);
        directory_.write(file_of(number), *std::move(groups));
    }
    directory_.write(last_read, now);
}

void HistoryCache::add_steps(const SlurmConfig& config, const std::string& group) {
    const Descriptor lock = lock_cluster();
    auto groups = read_file_of(group);
    if (!groups) return;
    std::vector<PastRun> read = read_steps((*groups)[group], [&](const std::string& partition) {
        return of_last_minutes<Measurement>("measurement-" + digest_text(partition),
                                            [&] { return measurement_of(config, read_nodes(), partition); });
    });
    if (read.empty()) return;
    merge_runs(*groups, {{group, std::move(read)}}, std::time(nullptr));
    directory_.write(file_of(file_number_of(group)), *std::move(groups));
}

std::optional<std::time_t> HistoryCache::lowered_at(std::uint64_t sample) const {
    LoweredSample found = {};
    const bool is_read =
        ::pread(directory_.open("lowered").number(), &found, sizeof found, place_of_sample(sample)) > 0;
    return is_read && found.sample == sample ? std::optional<std::time_t>(found.time) : std::nullopt;
}

void HistoryCache::note_lowered(std::uint64_t sample) const {
    const LoweredSample noted = {sample, std::time(nullptr)};
    if (::pwrite(directory_.open("lowered").number(), &noted, sizeof noted, place_of_sample(sample)) < 0)
        throw std::system_error(errno, std::generic_category(), "cannot write the cache");
}

} // namespace oomwhy
