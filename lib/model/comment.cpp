#include "model/comment.h"

#include "base/escape.h"
#include "base/text.h"

#include <algorithm>
#include <cstring>

namespace oomwhy {
namespace {

constexpr std::size_t longest_comment = 1024;
constexpr std::size_t usual_field_count = 16;
// A record in a comment with less room than this may have had to leave its next key out.
constexpr std::size_t longest_field = 90;
constexpr std::string_view tag_start = "[oomwhy ";
constexpr std::string_view ok_code = "ok";

bool is_word(std::string_view text) {
    return !text.empty() && std::all_of(text.begin(), text.end(), [](char c) { return is_word_character(c); });
}

bool is_key(std::string_view text) {
    return is_word(text) && std::none_of(text.begin(), text.end(), [](char c) { return c >= 'A' && c <= 'Z'; });
}

// rfind would go a byte at a time.
std::size_t last_bracket(std::string_view text) {
    const auto* found = text.empty() ? nullptr : static_cast<const char*>(::memrchr(text.data(), '[', text.size()));
    return found == nullptr ? npos : static_cast<std::size_t>(found - text.data());
}

std::string_view value_of(const RecordText& record, std::string_view key) {
    const auto& keys = record.keys;
    const auto found = std::find_if(keys.begin(), keys.end(), [key](const auto& pair) { return pair.first == key; });
    return found == keys.end() ? std::string_view() : found->second;
}

// Takes " reason; node=n17 step=0" off `rest`, or nothing if what follows the tag is the user's.
void take_keys(std::string_view& rest, RecordText& record, bool takes_later_keys) {
    std::string_view text = rest;
    if (!consume(text, " ")) return;
    const auto* reason_end =
        std::find_if(text.begin(), text.end(), [](char c) { return c != ' ' && !is_word_character(c); });
    text.remove_prefix(static_cast<std::size_t>(reason_end - text.begin()));
    if (!consume(text, ";")) return;
    record.keys.reserve(usual_field_count);
    std::string_view after = text;
    while (consume(text, " ")) {
        std::string_view value = text.substr(0, text.find(' '));
        text.remove_prefix(value.size());
        const std::string_view key = take_until(value, '=');
        if (!is_key(key) || !is_word(value) || !value_of(record, key).empty()) break;
        if (!takes_later_keys && !is_record_key(key)) break;
        record.keys.emplace_back(key, value);
        after = text;
    }
    if (record.keys.size() < 2 || record.keys[0].first != "node" || record.keys[1].first != "step")
        return record.keys.clear();
    rest = after;
}

struct Candidate {
    RecordText record;
    std::string_view job, before, after;

    bool is_of_job(std::uint32_t id) const { return parse_integer<std::uint32_t>(job) == id; }
};

// The last text in the form of a record that starts before `end`, which moves to its start.
std::optional<Candidate> previous_candidate(std::string_view comment, std::size_t& end, bool takes_later_keys) {
    while ((end = last_bracket(comment.substr(0, end))) != npos) {
        std::string_view rest = comment.substr(end);
        if (!consume(rest, tag_start) || (end > 0 && comment[end - 1] != ' ') || !contains(rest, "]")) continue;
        const std::string_view code = take_until(rest, ']');
        RecordText record = {cause_of(codes.find(code)), {}};
        if (!record.cause && code != ok_code) continue;
        take_keys(rest, record, takes_later_keys);
        const std::string_view job = value_of(record, "job");
        if (!record.cause && (job.empty() || !parse_slurm_size(value_of(record, "peak")))) continue;
        if (!record.keys.empty() || rest.empty())
            return Candidate{std::move(record), job, comment.substr(0, end), rest};
    }
    return std::nullopt;
}

bool was_cut_short(const Candidate& candidate, std::string_view comment) {
    constexpr std::size_t longest_opening = 140; // The reason, and the keys that come before any other.
    const std::size_t left_out = candidate.record.keys.empty() ? longest_opening : longest_field;
    return candidate.after.empty() && candidate.job.empty() && comment.size() + left_out > longest_comment;
}

} // namespace

std::optional<RecordText> find_record(std::string_view comment, std::uint32_t job_id, bool succeeded) {
    std::optional<RecordText> without_job; // As the first release wrote them.
    std::size_t end = comment.size();
    while (auto candidate = previous_candidate(comment, end, true)) {
        if (candidate->is_of_job(job_id)) return std::move(candidate->record);
        const bool is_credible = !candidate->record.keys.empty() || !succeeded || was_cut_short(*candidate, comment);
        if (!without_job && candidate->job.empty() && is_credible) without_job = std::move(candidate->record);
    }
    return without_job;
}

std::optional<Record> read_record(std::string_view comment, std::uint32_t job_id, bool succeeded) {
    const auto text = find_record(comment, job_id, succeeded);
    return text ? std::optional(decode_record(*text)) : std::nullopt;
}

SplitComment split_comment(std::string_view comment, std::uint32_t job_id) {
    std::size_t end = comment.size();
    while (auto candidate = previous_candidate(comment, end, false)) {
        if (!candidate->is_of_job(job_id) && !was_cut_short(*candidate, comment)) continue;
        std::string_view before = candidate->before;
        before.empty() ? static_cast<void>(consume(candidate->after, " ")) : before.remove_suffix(1);
        return {decode_record(candidate->record), std::string(before).append(candidate->after)};
    }
    return {std::nullopt, std::string(comment)};
}

bool keeps_record(const SplitComment& comment, CommentMode mode) {
    return mode != CommentMode::off && (mode != CommentMode::if_empty || comment.own_text.empty());
}

CommentChange change_record(std::string_view comment, std::uint32_t job_id, const std::optional<Record>& record,
                            CommentMode mode) {
    const SplitComment split = split_comment(comment, job_id);
    if (mode == CommentMode::off ||
        (record && split.record ? are_alike(*record, *split.record) : !record && !split.record))
        return {};
    const bool is_wanted = record && keeps_record(split, mode);
    const std::string before = split.own_text.empty() ? "" : split.own_text + ' ';
    const std::string ours =
        is_wanted ? encode_record(*record, longest_comment - std::min(before.size(), longest_comment)) : "";
    // A record of this run stays rather than none.
    const bool stays = ours.empty() && (!split.record || (record && split.record->run >= record->run));
    const std::string text = ours.empty() ? split.own_text : before + ours;
    return {stays || text == comment ? std::nullopt : std::optional(text), is_wanted && ours.empty()};
}

} // namespace oomwhy
