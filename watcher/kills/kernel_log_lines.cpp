#include "kills/kernel_log_lines.h"

#include "base/text.h"
#include "cgroup/layout.h"

namespace oomwhy {
namespace {

// Removes `label` and the number after it from the end of `line`.
std::optional<std::uint64_t> take_last_number(std::string_view& line, std::string_view label) {
    const std::size_t at = line.rfind(label);
    if (at == npos) return std::nullopt;
    const auto number = parse_integer(line.substr(at + label.size()));
    line = line.substr(0, at);
    return number;
}

Shortage take_killed_prefix(std::string_view& line) {
    if (consume(line, "Memory cgroup out of memory: ")) return Shortage::cgroup;
    if (consume(line, "Out of memory: ") || consume(line, "Out of memory (oom_kill_allocating_task): ")) {
        return Shortage::node_or_numa;
    }
    return Shortage::unknown;
}

Shortage shortage_of(std::string_view constraint) {
    if (constraint == "CONSTRAINT_MEMCG") return Shortage::cgroup;
    if (constraint == "CONSTRAINT_NONE") return Shortage::node;
    if (constraint == "CONSTRAINT_CPUSET" || constraint == "CONSTRAINT_MEMORY_POLICY") return Shortage::numa;
    return Shortage::unknown;
}

} // namespace

std::optional<KernelRecord> parse_kernel_record(std::string_view record) {
    constexpr std::uint64_t levels_per_facility = 8;
    if (!contains(record, ";")) return std::nullopt;
    std::string_view header = take_until(record, ';');
    const auto priority = parse_integer(take_until(header, ','));
    const auto sequence = parse_integer(take_until(header, ','));
    const auto microseconds = parse_integer(take_until(header, ','));
    const std::string_view flag = take_until(header, ',');
    if (!priority || !sequence || !microseconds) return std::nullopt;
    return KernelRecord{*sequence, *microseconds, *priority < levels_per_facility, flag == "c" || flag == "+",
                        take_until(record, '\n')};
}

std::optional<Shortage> parse_chosen_line(std::string_view line) {
    const Shortage shortage = take_killed_prefix(line);
    return starts_with(line, "Kill process ") ? std::optional(shortage) : std::nullopt;
}

std::optional<KernelKill> parse_killed_line(std::string_view line) {
    const Shortage shortage = take_killed_prefix(line);
    if (!consume(line, "Killed process ")) return std::nullopt;
    const auto pid = parse_integer<pid_t>(take_until(line, ' '));
    if (!pid || *pid <= 0 || !consume(line, "(")) return std::nullopt;
    const std::size_t name_end = line.rfind(" total-vm:") == npos ? npos : line.rfind(')', line.rfind(" total-vm:"));
    if (name_end == npos) return std::nullopt;

    KernelKill kill;
    kill.pid = *pid;
    kill.shortage = shortage;
    kill.name = unescape_kernel_text(line.substr(0, name_end));
    line.remove_prefix(name_end);
    kill.address_space = kilobytes_after(line, "total-vm:");
    kill.mapped_files = kilobytes_after(line, "file-rss:");
    kill.held = kilobytes_after(line, "anon-rss:");
    kill.shared = kilobytes_after(line, "shmem-rss:");
    if (kill.shared && kill.held) kill.held = *kill.held + *kill.shared;
    return kill;
}

bool apply_summary_line(std::string_view line, KernelKill& kill) {
    if (!consume(line, "oom-kill:constraint=")) return false;
    Shortage shortage = shortage_of(take_until(line, ','));
    if (!take_last_number(line, ",uid=")) return false;
    if (take_last_number(line, ",pid=") != static_cast<std::uint64_t>(kill.pid)) return false;

    // The slash keeps the cpuset's name, which comes first, from posing as a field.
    constexpr std::string_view victim_label = ",task_memcg=/";
    constexpr std::string_view limit_label = ",oom_memcg=/";
    const std::size_t victim_at = line.find(victim_label);
    if (victim_at == npos) return false;
    std::string_view victim = line.substr(victim_at + victim_label.size() - 1);
    if (!contains(victim, ",task=")) return false;
    victim = victim.substr(0, victim.find(",task="));
    line = line.substr(0, victim_at);

    std::string_view limit;
    if (const std::size_t limit_at = line.find(limit_label); limit_at != npos) {
        limit = line.substr(limit_at + limit_label.size() - 1);
        if (!is_within(victim, limit)) return false;
        shortage = Shortage::cgroup; // Linux 5.0 to 5.2 say CONSTRAINT_NONE here.
    } else if (shortage == Shortage::cgroup || shortage == Shortage::unknown || !ends_with(line, ",global_oom")) {
        return false;
    }
    kill.shortage = shortage;
    kill.victim_cgroup = unescape_kernel_text(victim);
    kill.limit_cgroup = unescape_kernel_text(limit);
    return true;
}

bool apply_old_summary_line(std::string_view line, KernelKill& kill) {
    constexpr std::string_view middle = " killed as a result of limit of ";
    if (kill.shortage == Shortage::node_or_numa || !consume(line, "Task in ") || !contains(line, middle)) return false;
    const std::string_view victim = line.substr(0, line.find(middle));
    const std::string_view limit = line.substr(victim.size() + middle.size());
    if (!starts_with(limit, "/") || !is_within(victim, limit)) return false;
    kill.shortage = Shortage::cgroup;
    kill.victim_cgroup = unescape_kernel_text(victim);
    kill.limit_cgroup = unescape_kernel_text(limit);
    return true;
}

std::optional<pid_t> parse_running_thread(std::string_view line) {
    while (!line.empty() && take_word(line) != "PID:") {}
    return parse_integer<pid_t>(take_word(line));
}

std::optional<Bytes> kilobytes_after(std::string_view line, std::string_view label) {
    const std::size_t at = line.find(label);
    const std::size_t end = at == npos ? npos : line.find("kB", at + label.size());
    if (end == npos) return std::nullopt;
    const auto count = parse_integer(line.substr(at + label.size(), end - at - label.size()));
    return count ? std::optional(Bytes::kib(*count)) : std::nullopt;
}

std::string unescape_kernel_text(std::string_view text) {
    std::string plain;
    while (!text.empty()) {
        unsigned char byte = 0;
        if (starts_with(text, "\\x") && text.size() >= 4 &&
            std::from_chars(text.data() + 2, text.data() + 4, byte, 16).ptr == text.data() + 4) {
            plain += static_cast<char>(byte);
            text.remove_prefix(4);
        } else {
            plain += text.front();
            text.remove_prefix(1);
        }
    }
    return plain;
}

} // namespace oomwhy
