#include "kills/kernel_log_parser.h"

#include "base/text.h"
#include "kills/kernel_log_lines.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr std::size_t most_groups = 64;
constexpr std::size_t longest_summary = 8192;
constexpr std::size_t longest_escaped_name = 60;
constexpr std::uint64_t group_kill_microseconds = 1'000'000;
constexpr std::int64_t slurmstepd_score = -999; // Slurm shields its daemon with -999 or -1000.

bool holds_less(const ProcessGroup& a, const ProcessGroup& b) {
    return a.total < b.total;
}

// When there is no room for another name, the smallest group goes: totals can be too low, never too high.
void add_process(std::vector<ProcessGroup>& groups, std::string name, Bytes size, Bytes address_space) {
    auto group = std::find_if(groups.begin(), groups.end(), [&](const auto& known) { return known.name == name; });
    if (group != groups.end()) {
        ++group->count;
        group->total = group->total + size;
        group->address_space = group->address_space + address_space;
        group->second_largest = std::max(group->second_largest, std::min(group->largest, size));
        group->largest = std::max(group->largest, size);
    } else if (groups.size() < most_groups) {
        groups.push_back({std::move(name), 1, size, size, Bytes(), address_space});
    } else if (group = std::min_element(groups.begin(), groups.end(), holds_less); group->total < size) {
        *group = {std::move(name), 1, size, size, Bytes(), address_space};
    }
}

} // namespace

KernelLogParser::KernelLogParser(Bytes page_size) : page_size_(page_size) {}

std::optional<KernelKill> KernelLogParser::add_record(std::string_view record) {
    const auto parsed = parse_kernel_record(record);
    if (!parsed) return std::nullopt;
    if (last_sequence_ && parsed->sequence != *last_sequence_ + 1) discard_report();
    last_sequence_ = parsed->sequence;
    if (!parsed->from_kernel) return std::nullopt;

    std::string_view line = parsed->text;
    constexpr std::string_view group_ending = " are going to be killed due to memory.oom.group set";
    if (auto kill = parse_killed_line(line)) {
        complete(*kill, parsed->microseconds);
        return kill;
    }
    if (starts_with(line, "oom-kill:constraint=")) {
        summary_line_ = line.substr(0, longest_summary);
        columns_.reset();
    } else if (starts_with(line, "Task in ")) {
        discard_report();
        old_summary_line_ = line.substr(0, longest_summary);
    } else if (parsed->continues && (!summary_line_.empty() || (awaits_victim() && !snapshot_))) {
        std::string& begun = summary_line_.empty() ? old_summary_line_ : summary_line_;
        begun += line.substr(0, longest_summary - begun.size());
    } else if (const auto shortage = parse_chosen_line(line)) {
        chosen_for_ = shortage;
    } else if (ends_with(line, group_ending) && consume(line, "Tasks in ")) {
        group_ =
            Group{unescape_kernel_text(line.substr(0, line.rfind(group_ending))), last_victim_, parsed->microseconds};
    } else if (contains(line, " invoked oom-killer: gfp_mask=")) {
        discard_report();
    } else if (starts_with(line, "CPU: ")) {
        allocating_thread_ = parse_running_thread(line);
    } else {
        add_snapshot_line(line);
    }
    return std::nullopt;
}

void KernelLogParser::discard_report() {
    snapshot_.reset();
    stat_ = {};
    columns_.reset();
    summary_line_.clear();
    old_summary_line_.clear();
    chosen_for_.reset();
    group_.reset();
}

void KernelLogParser::add_snapshot_line(std::string_view line) {
    if (starts_with(line, "memory: usage ")) {
        std::string begun = snapshot_ ? "" : std::move(old_summary_line_);
        discard_report();
        old_summary_line_ = std::move(begun);
        const auto usage = kilobytes_after(line, "usage ");
        const auto limit = kilobytes_after(line, "limit ");
        if (usage && limit) snapshot_ = KernelSnapshot{*usage, *limit, {}, {}, {}};
    } else if (!snapshot_) {
        return; // A node-wide report, whose table is mostly other people's.
    } else if (starts_with(line, "swap: usage ")) {
        snapshot_->swap = kilobytes_after(line, "usage ");
    } else if (starts_with(line, "memory+swap: usage ")) {
        if (const auto both = kilobytes_after(line, "usage ")) snapshot_->swap = *both - snapshot_->usage;
    } else if (starts_with(line, "kmem: usage ")) {
        snapshot_->v1_kernel = kilobytes_after(line, "usage ");
    } else if (consume(line, "[")) {
        const std::string_view pid = trim(take_until(line, ']'));
        pid == "pid" ? add_table_header(line) : add_table_row(pid, line);
    } else if (ends_with(line, "KB") && contains(line, ":")) {
        const bool is_whole = starts_with(line, "Memory cgroup stats for ") && contains(line, ": cache:");
        stat_.add_one_cgroup(is_whole ? line.substr(line.rfind(" cache:")) : "");
    } else if (constexpr std::string_view newline = "\\x0a"; contains(line, newline)) {
        // Up to Linux 6.1 the statistics are one record, cut off anywhere: its last piece is not to be trusted.
        for (std::size_t end = 0; (end = line.find(newline)) != std::string_view::npos;) {
            stat_.add_line(line.substr(0, end));
            line.remove_prefix(end + newline.size());
        }
    } else {
        stat_.add_line(line);
    }
}

// "[  pid  ]   uid  tgid total_vm      rss pgtables_bytes swapents oom_score_adj name"
void KernelLogParser::add_table_header(std::string_view header) {
    for (Columns columns; !header.empty(); ++columns.count) {
        const std::string_view title = take_word(header);
        if (title == "total_vm") columns.address_space = columns.count;
        if (title == "rss") columns.resident = columns.count;
        if (title == "rss_file") columns.mapped_files = columns.count; // From Linux 6.8.
        if (title == "oom_score_adj") columns.score_adjustment = columns.count;
        if (title == "name" && columns.resident) columns_ = columns;
    }
}

// "[   1063]  1000  1063     5243     4616    86016        0             0 hog"
void KernelLogParser::add_table_row(std::string_view pid, std::string_view row) {
    if (!columns_ || !snapshot_) return;
    if (allocating_thread_ && parse_integer<pid_t>(pid) == allocating_thread_) snapshot_->main_thread_allocated = true;
    Bytes size;
    Bytes address_space;
    for (std::size_t column = 0; column < columns_->count; ++column) {
        const auto value = parse_integer<std::int64_t>(take_word(row));
        if (!value) return;
        if (column == columns_->score_adjustment && *value <= slurmstepd_score) return;
        const Bytes pages = page_size_ * static_cast<std::uint64_t>(std::max<std::int64_t>(*value, 0));
        if (column == columns_->address_space) address_space = pages;
        if (column == columns_->resident) size = pages;
        if (column == columns_->mapped_files) size = size - pages;
    }
    if (consume(row, " "))
        add_process(snapshot_->groups, unescape_kernel_text(row.substr(0, longest_escaped_name)), size, address_space);
}

void KernelLogParser::complete(KernelKill& kill, std::uint64_t microseconds) {
    if (group_ && !awaits_victim() && microseconds - group_->microseconds < group_kill_microseconds) {
        group_->microseconds = microseconds;
        kill.group_cgroup = group_->cgroup;
        kill.repeat = kill.pid == group_->first_victim;
        return;
    }
    if (kill.shortage == Shortage::unknown) kill.shortage = chosen_for_.value_or(Shortage::unknown);
    const bool is_placed = apply_summary_line(summary_line_, kill) || apply_old_summary_line(old_summary_line_, kill);
    if (is_placed && kill.shortage == Shortage::cgroup && snapshot_) {
        snapshot_->stat = stat_.result();
        if (snapshot_->stat && snapshot_->v1_kernel > Bytes()) snapshot_->stat->kernel = snapshot_->v1_kernel;
        std::sort(snapshot_->groups.rbegin(), snapshot_->groups.rend(), holds_less);
        kill.snapshot = std::move(snapshot_);
    }
    last_victim_ = kill.pid;
    discard_report();
}

} // namespace oomwhy
