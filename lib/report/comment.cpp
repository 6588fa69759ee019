#include "report/comment.h"

#include "base/text.h"
#include "report/escape.h"

#include <algorithm>
#include <cstring>

namespace oomwhy {
namespace {

constexpr std::size_t longest_comment = 1024;
constexpr std::size_t usual_field_count = 12;
constexpr std::string_view tag_start = "[oomwhy ";
constexpr auto npos = std::string_view::npos;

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

// Without these a record could be misread: it shrinks to the tag before it loses one.
bool is_essential(std::string_view key) {
    return has_item("node,step,run,certain", key);
}

// Takes " reason; node=n17 step=0" off `rest`, or nothing if what follows the tag is the user's.
void take_details(std::string_view& rest, CommentRecord& record) {
    std::string_view text = rest;
    if (!consume(text, " ")) return;
    const auto* reason_end =
        std::find_if(text.begin(), text.end(), [](char c) { return c != ' ' && !is_word_character(c); });
    const std::string_view reason = text.substr(0, static_cast<std::size_t>(reason_end - text.begin()));
    text.remove_prefix(reason.size());
    if (!consume(text, ";")) return;
    record.fields.reserve(usual_field_count);
    while (consume(text, " ")) {
        std::string_view value = text.substr(0, text.find(' '));
        text.remove_prefix(value.size());
        const std::string_view key = take_until(value, '=');
        if (!is_key(key) || !is_word(value)) break;
        record.fields.emplace_back(key, value);
        rest = text;
    }
    if (!record.fields.empty()) record.reason = reason;
}

} // namespace

std::string_view CommentRecord::field(std::string_view key) const {
    const auto found =
        std::find_if(fields.begin(), fields.end(), [key](const auto& pair) { return pair.first == key; });
    return found == fields.end() ? std::string_view() : found->second;
}

std::uint32_t CommentRecord::run() const {
    return parse_integer<std::uint32_t>(field("run")).value_or(0);
}

// Ours is appended, so the last tag is the one.
ParsedComment parse_comment(std::string_view comment) {
    for (std::size_t at = comment.size(); (at = last_bracket(comment.substr(0, at))) != npos;) {
        std::string_view rest = comment.substr(at);
        if (!consume(rest, tag_start) || (at > 0 && comment[at - 1] != ' ') || !contains(rest, "]")) continue;
        const auto cause = cause_codes.find(take_until(rest, ']'));
        if (!cause || (!rest.empty() && rest.front() != ' ')) continue;
        CommentRecord record;
        record.cause = *cause;
        take_details(rest, record);
        if (at == 0) consume(rest, " ");
        return {std::move(record), std::string(comment.substr(0, at == 0 ? 0 : at - 1)).append(rest)};
    }
    return {std::nullopt, std::string(comment)};
}

std::optional<CommentRecord> read_record(std::string_view comment, std::uint32_t /*job_id*/, bool /*succeeded*/) {
    return parse_comment(comment).record;
}

std::string render_record(const CommentRecord& record, std::size_t most) {
    const std::string tag = std::string(tag_start).append(cause_codes.of(record.cause)) + ']';
    std::string text = tag + ' ' + record.reason + ';';
    bool has_details = false;
    for (const auto& [key, value] : record.fields) {
        if (text.size() + key.size() + value.size() + 2 > most) {
            has_details = has_details && !is_essential(key);
            break;
        }
        text.append(" ").append(key).append("=").append(value);
        has_details = true;
    }
    if (has_details) return text;
    return tag.size() <= most ? tag : "";
}

// Later kills are often the first one's consequence.
bool record_stands(const ParsedComment& comment, Cause cause, std::uint32_t run) {
    if (!comment.record || comment.record->run() != run) return false;
    return comment.record->cause != Cause::stalled || cause == Cause::stalled;
}

CommentChange add_record(std::string_view comment, const CommentRecord& record, CommentMode mode) {
    const ParsedComment parsed = parse_comment(comment);
    if (mode == CommentMode::off || record_stands(parsed, record.cause, record.run())) return {};
    if (mode == CommentMode::if_empty && !parsed.own_text.empty()) return remove_earlier_run(comment, record.run());
    const std::string before = parsed.own_text.empty() ? "" : parsed.own_text + ' ';
    const std::string ours = render_record(record, longest_comment - std::min(before.size(), longest_comment));
    if (ours.empty()) return {remove_earlier_run(comment, record.run()).text, true};
    return {before + ours};
}

CommentChange remove_earlier_run(std::string_view comment, std::uint32_t run) {
    ParsedComment parsed = parse_comment(comment);
    if (!parsed.record || parsed.record->run() >= run) return {};
    return {std::move(parsed.own_text)};
}

} // namespace oomwhy
