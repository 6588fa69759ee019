#include "model/size_plan.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"

namespace oomwhy {
namespace {

// "mem-per-cpu:2G"
std::optional<MemoryRequest> request_in_plan(std::string_view text) {
    const auto per = request_options.find(take_until(text, ':'));
    const auto size = parse_slurm_size(text);
    return per && size > Bytes() ? std::optional(MemoryRequest{*per, *size}) : std::nullopt;
}

Indices learners_in(std::string_view list) {
    Indices learners;
    while (!list.empty() && learners.size() < most_learners) {
        if (const auto index = parse_integer<std::uint32_t>(take_until(list, ','))) learners.insert(*index);
    }
    return learners;
}

} // namespace

std::string encode_size_plan(const SizePlan& plan) {
    const SizeKeys& keys = plan.keys;
    std::vector<std::string> words = {"layout=" + keys.layout};
    if (!keys.group.empty()) words.push_back("group=" + keys.group);
    if (const auto& own = keys.requested)
        words.push_back(format("requested={}:{}", request_options.of(own->per), slurm_size(own->size)));
    if (keys.input) words.push_back("input=" + input_text(*keys.input));
    if (plan.learners.empty()) return join(words, " ");
    std::vector<std::string> learners;
    for (const std::uint32_t index : plan.learners) learners.push_back(std::to_string(index));
    words.push_back(format("learners={} least={}", join(learners, ","), slurm_size(plan.least)));
    if (plan.largest_input) words.push_back("largest_input=" + input_text(*plan.largest_input));
    return join(words, " ");
}

SizePlan decode_size_plan(std::string_view text) {
    constexpr std::size_t longest_word = 24;
    SizePlan plan;
    while (!trim(text).empty()) {
        std::string_view value = take_word(text);
        const std::string_view key = take_until(value, '=');
        const std::string word = value.empty() ? "" : comment_word(value.substr(0, longest_word));
        if (key == "group") plan.keys.group = word;
        if (key == "layout") plan.keys.layout = word;
        if (key == "requested") plan.keys.requested = request_in_plan(value);
        if (key == "input") plan.keys.input = parse_input_size(value);
        if (key == "learners") plan.learners = learners_in(value);
        if (key == "least") plan.least = parse_slurm_size(value).value_or(Bytes::unlimited());
        if (key == "largest_input") plan.largest_input = parse_input_size(value);
    }
    return plan;
}

std::string input_text(Bytes size) {
    std::uint64_t count = size.count();
    std::string_view units = "BKMG";
    for (; count != 0 && count % 1024 == 0 && units.size() > 1; count /= 1024) units.remove_prefix(1);
    return format("{}{}", count, units[0]);
}

std::optional<Bytes> parse_input_size(std::string_view text) {
    if (!ends_with(text, "B")) return parse_slurm_size(text);
    const auto count = parse_integer(text.substr(0, text.size() - 1));
    return count ? std::optional(Bytes(*count)) : std::nullopt;
}

} // namespace oomwhy
