#include "logs/regex.h"

#include "base/format.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <stdexcept>

namespace oomwhy {

struct Regex::Compiled {
    std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> code{nullptr, pcre2_code_free};
    std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match{nullptr, pcre2_match_data_free};
    std::string_view text;

    std::string_view part(int number) const {
        const PCRE2_SIZE* const ends = pcre2_get_ovector_pointer(match.get()) + std::ptrdiff_t{2} * number;
        return ends[0] == PCRE2_UNSET ? std::string_view() : text.substr(ends[0], ends[1] - ends[0]);
    }
};

Regex::Regex(std::string_view expression) : compiled_(std::make_unique<Compiled>()) {
    // The limit ends a search that backtracks too long, which then finds nothing.
    const std::string limited = format("(*LIMIT_MATCH=100000){}", expression);
    int error = 0;
    PCRE2_SIZE offset = 0;
    compiled_->code.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(limited.data()), limited.size(),
                                        PCRE2_CASELESS | PCRE2_NO_AUTO_CAPTURE, &error, &offset, nullptr));
    if (!compiled_->code) throw std::logic_error(format("PCRE2's error {} at {} in {}", error, offset, limited));
    pcre2_jit_compile(compiled_->code.get(), PCRE2_JIT_COMPLETE); // Where that fails, PCRE2 interprets it.
    compiled_->match.reset(pcre2_match_data_create_from_pattern(compiled_->code.get(), nullptr));
    if (!compiled_->match) throw std::bad_alloc();
}

Regex::~Regex() = default;

std::optional<std::string_view> Regex::find(std::string_view text, std::size_t from) const {
    compiled_->text = text.data() != nullptr ? text : "";
    const int result = pcre2_match(compiled_->code.get(), reinterpret_cast<PCRE2_SPTR>(compiled_->text.data()),
                                   text.size(), from, 0, compiled_->match.get(), nullptr);
    return result > 0 ? std::optional(compiled_->part(0)) : std::nullopt;
}

std::string_view Regex::group(const char* name) const {
    const int number = pcre2_substring_number_from_name(compiled_->code.get(), reinterpret_cast<PCRE2_SPTR>(name));
    return number > 0 ? compiled_->part(number) : std::string_view();
}

std::string_view after_match(const Regex& regex, std::string_view text) {
    const auto match = text.empty() ? std::nullopt : regex.find(text);
    return match ? text.substr(static_cast<std::size_t>(match->data() - text.data()) + match->size()) : text;
}

} // namespace oomwhy
