#include "logs/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <ctime>
#include <stdexcept>

namespace oomwhy {
namespace {

// A search that backtracks longer finds nothing. An expression can lower this, but not raise it.
pcre2_match_context* limited_context() {
    static const std::unique_ptr<pcre2_match_context, decltype(&pcre2_match_context_free)> context(
        pcre2_match_context_create(nullptr), pcre2_match_context_free);
    if (!context) throw std::bad_alloc();
    pcre2_set_match_limit(context.get(), 100'000);
    return context.get();
}

} // namespace

struct Regex::Compiled {
    std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> code{nullptr, pcre2_code_free};
    std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match{nullptr, pcre2_match_data_free};
    pcre2_match_context* context = limited_context();
    std::string_view text;
    std::optional<std::clock_t> slow_time; // Kept only if it is distrusted.

    std::string_view part(int number) const {
        const PCRE2_SIZE* const ends = pcre2_get_ovector_pointer(match.get()) + std::ptrdiff_t{2} * number;
        return ends[0] == PCRE2_UNSET ? std::string_view() : text.substr(ends[0], ends[1] - ends[0]);
    }
};

Regex::Compiled& Regex::compiled() const {
    if (compiled_) return *compiled_;
    auto made = std::make_shared<Compiled>();
    int error = 0;
    PCRE2_SIZE offset = 0;
    made->code.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(expression_.data()), expression_.size(),
                                   PCRE2_CASELESS | PCRE2_NO_AUTO_CAPTURE | PCRE2_NEVER_UTF, &error, &offset, nullptr));
    if (constexpr int heap_failed = 121; !made->code && error != heap_failed) {
        char reason[128] = {};
        pcre2_get_error_message(error, reinterpret_cast<PCRE2_UCHAR*>(reason), sizeof reason);
        throw std::invalid_argument(std::string("the pattern is wrong: ") + reason);
    }
    if (made->code) made->match.reset(pcre2_match_data_create_from_pattern(made->code.get(), nullptr));
    if (!made->match) throw std::bad_alloc();
    pcre2_jit_compile(made->code.get(), PCRE2_JIT_COMPLETE); // Where that fails, PCRE2 interprets it.
    return *(compiled_ = made);
}

void Regex::distrust() const {
    compiled().slow_time = 0;
}

bool Regex::was_given_up() const {
    return compiled_ && compiled_->slow_time > CLOCKS_PER_SEC;
}

std::optional<std::string_view> Regex::find(std::string_view text, std::size_t from) const {
    constexpr std::clock_t slow = CLOCKS_PER_SEC / 20'000; // Tens of times what a line usually takes.
    if (was_given_up()) return std::nullopt;
    Compiled& regex = compiled();
    regex.text = text.data() != nullptr ? text : "";
    const std::clock_t start = regex.slow_time ? std::clock() : 0;
    const int result = pcre2_match(regex.code.get(), reinterpret_cast<PCRE2_SPTR>(regex.text.data()), text.size(), from,
                                   0, regex.match.get(), regex.context);
    if (const std::clock_t taken = regex.slow_time ? std::clock() - start : 0; taken > slow) *regex.slow_time += taken;
    if (result == PCRE2_ERROR_NOMEMORY) throw std::bad_alloc();
    return result > 0 ? std::optional(regex.part(0)) : std::nullopt;
}

std::string_view Regex::group(const char* name) const {
    const int number = pcre2_substring_number_from_name(compiled().code.get(), reinterpret_cast<PCRE2_SPTR>(name));
    return number > 0 ? compiled().part(number) : std::string_view();
}

} // namespace oomwhy
