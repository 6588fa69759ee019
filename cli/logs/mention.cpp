#include "logs/mention.h"

#include "base/format.h"
#include "base/text.h"

namespace oomwhy {
namespace {

// Paths and dotted names are one word, so that "/home/test/run" is not the word "test". Words inside double quotes are
// names, as of a thread, and do not count.
std::string any_word(std::string_view words) {
    return format(R"("[^"]*+"(*SKIP)(*FAIL)|(?<![\w./'-])({})(?!\.*[\w/'-]))", words);
}

// On either side of a message, these say that the program went on or that a test passed. "Try reducing" is advice.
bool says_it_went_on(std::string_view text) {
    static const Regex words(any_word(
        "retrying|ignored|ignoring|continuing|falling|fallback|recovered|recovering|handled|skipping|skipped|halving|"
        "expected|expecting|simulated|simulating|injected|injecting|harmless|non-fatal|passed|ok|xfail|trying again|"
        "will retry|(?<!try |consider |by |perhaps |or |and |suggest |recommend )reducing"));
    return words.is_in(text);
}

// Before a message, these make it code, advice or a test's name. "May 15" is a date.
bool has_prose_word(std::string_view text) {
    static const Regex words(any_word(
        "raises?|throws?|catch|except|rescue|assert|expect|(?-i:return)(?! (code|value|status))|echo|printf|grep|if|"
        R"(should|may(?!\s+\d)|might|avoids?|prevents?|fix|fixes|fixed|handles?|e\.g|example|)"
        "tip|hint|see|symptom|faq|known|todo|test|testing|pass(?! \\d)"));
    return words.is_in(text);
}

// Prose has these, and so has an error that explains itself: "Error: you asked for 9 GB, which would exceed ..."
bool has_explaining_word(std::string_view text) {
    static const Regex words(any_word("you|would"));
    return words.is_in(text);
}

// "0 jobs were killed for lack of memory", "memory use did not exceed the limit"
bool is_denied(const PatternMatch& match) {
    static const Regex none(R"((^|\s)(0|no)\s[a-z]+s\s(were\s)?$)");
    static const Regex within(R"((\bnot|n't|\bnever)\s(been\s)?(exceed|reach))");
    return none.is_in(match.before) || within.is_in(match.message);
}

// "W0317" is glog's.
bool has_warning_word(std::string_view text) {
    static const Regex words(any_word(R"(note|warn|w|w\d{4}|[\w.]*warning)"));
    static const Regex level(R"("warn(ing)?")");
    return words.is_in(text) || level.is_in(text);
}

// "ERROR", "error:", "Error in", "[E::sort]", "ValueError:", "failed"
bool has_error_label(std::string_view text) {
    static const Regex label(
        R"((?<![\w/.-])((?-i:ERROR|FATAL|CRITICAL|SEVERE|ABORT\w*|STOP|EXITING|E\d{4}|E::\w+)\b|failed\b|)"
        R"((error|err|fatal|critical|exception|abort(ed|ing)?|panic|failure)\s*[:\]!~>*=|-]|)"
        R"((?-i:Error|Exception|Fatal|Aborting|Exiting)\b|panicked at|fatal error|uncaught exception|what\(\):|ERR!|)"
        R"(error\s(#?\d|(in|while|during|at|on|from|code)\b)|err(or)?_?code\b|(?-i:[EF])\s\S+\.cc:\d+\]|(?-i:ORA)-\d))"
        R"(|\w(?-i:Error|Exception)(:|\s-)|\[(?-i:E)\])");
    return label.is_in(text);
}

bool is_code(std::string_view before_quote) {
    static const Regex code(R"(\w\(\s*[rfb]?$|\s=\s*[rfb]?$|<<\s*$|^\s*[rfb]?$|\b(print|puts|echo|raise|throw)\b)");
    return code.is_in(before_quote);
}

// Where the quotation that is still open at the end of `text` begins. An apostrophe opens none.
std::optional<std::size_t> open_quote(std::string_view text) {
    static const Regex quote(
        R"(\\.(*SKIP)(*FAIL)|)"
        R"(("(\\.|[^"\\])*+"|`[^`']*+[`']|(?<![a-z]{2})'(\\.|[^'\\])*+'|“.*?”|‘.*?’)(*SKIP)(*FAIL)|)"
        R"(["`]|(?<![a-z]{2})'|“|‘)");
    const auto found = text.empty() ? std::nullopt : quote.find(text);
    return found ? std::optional(static_cast<std::size_t>(found->data() - text.data())) : std::nullopt;
}

// Structured logs and workflow tools put real messages in quotes. `lead` is what comes before the quote:
//   {"level":"error","message":      "stderr":      level=error msg=      Trial 3 failed with error: RuntimeError(
// So does a wrapper that prints what its child wrote, in R after "[5] " and in Python as bytes.
bool quotes_a_message(std::string_view lead) {
    static const Regex field(
        R"(^(?!\s{4}).*\{".*":\s*\[?$|level=.*=$|)"
        R"((message|msg|error|err|errors|reason|exception|cause|traceback|trace|stack|)"
        R"(details?|log|output|stdout|value))"
        R"((["']\s*:\s*\[?\s*|=|:\s+)b?$|(\.\sMessage|what\(\) ->|(?<![^\s:\]])\[\d+\])\s$|\s-\sb$)");
    static const Regex repr(R"(\S.*\s[\w.]*(Error|Exception)\($)");
    return field.is_in(lead) || (has_error_label(lead) && (repr.is_in(lead) || !is_code(lead)));
}

bool is_comment_or_list(const PatternMatch& match, std::string_view before) {
    // A longer run of "#" is a progress bar.
    static const Regex start(
        R"(^\s*(\d\d?\.|[-*%]|--)\s(?!.*\b(?-i:ERROR|FATAL)\b)|^\s*\*\*(\w[^*]*(\*\*\s*)?)?$|(^|\s|:)#{1,3}\s|)"
        R"((^|\s)(//|/\*)[^\s:,]*(\s|$)|<(code|pre|li|p|td|span|b|h\d)\b[^>]*>|^=item\s)");
    static const Regex statement(R"(^["')]*\).*;\s*$)");
    const bool is_table = starts_with(trim(before), "| ") && contains(match.after, "|");
    return start.is_in(before) || is_table || statement.is_in(match.after);
}

// A real message follows a label, a timestamp or a colon. A mention follows a word or an operator.
bool continues_a_sentence(std::string_view before) {
    static const Regex link(R"((rror|fatal|stderr|stdout|exception is|failed with|due to)\s*$)");
    static const Regex word(R"(([,=(\[<]|(^|[\s=])(?=[a-z_]*(?-i:[a-z]))[a-z_]{1,40})\s*$)");
    return word.is_in(before) && !link.is_in(before);
}

bool sentence_goes_on(std::string_view after) {
    static const Regex word(R"(^(\?|\s(?!of memory|(at|in|for|when|while|during|on)\s)(?-i:[a-z])\S{0,39}(\s|$)))");
    return word.is_in(after);
}

// "This leads to torch.OutOfMemoryError: " becomes "This leads to ".
std::string_view without_exception_name(std::string_view before) {
    static const Regex name(R"((?<![\w.])[\w.]+Error: $)");
    if (!ends_with(before, ": ")) return before;
    return before.substr(0, before.size() - name.find(before).value_or("").size());
}

// What follows the first match, or all of `text`.
std::string_view after_match(const Regex& regex, std::string_view text) {
    const auto match = text.empty() ? std::nullopt : regex.find(text);
    return match ? text.substr(static_cast<std::size_t>(match->data() - text.data()) + match->size()) : text;
}

// These come before an error, whatever their words:
//   Testing:  45%|####5     | 45/100 [00:10<00:12, 4.5it/s]      NCCL WARN      WARN TaskSetManager: Lost task 3.0
//   R's "Error in if (test) x : "      knitr's "## " or "#> "      Canu's "-- "
std::string_view without_known_lead(std::string_view before, std::string_view message) {
    static const Regex bar(R"(^.*%\|[^\]]*\])"), tool(R"(NCCL WARN|(?=Lost (task|executor) \d))");
    static const Regex margin(
        R"(^\s*(##|#>)(?=\s(Error|!|\s))|(?<![^\s\]])--(?=\s(?-i:Failed|Not enough|Cannot|Could not)))");
    static const Regex r_call(R"(^[^#]*Error in\b(?=.*:\s$).*(?=:\s$))");
    const std::string_view line(before.data(), before.size() + message.size());
    before.remove_prefix(std::min(before.size(), line.size() - after_match(margin, line).size()));
    return after_match(r_call, after_match(tool, after_match(bar, before)));
}

// "worker got signal 9, so it probably ran out of memory" shows no more than the signal does.
bool guesses_why_killed(const PatternMatch& match) {
    static const Regex guess(R"(\b(probabl[ey]|likely|maybe|usually|often|typically|suspected)\b)");
    static const Regex kill(R"(SIGKILL|signal\W{0,3}9\b|(code|status)\W{0,3}(137|-9)\b)");
    return guess.is_in(match.before) && (kill.is_in(match.before) || kill.is_in(match.after));
}

// "# java.lang.OutOfMemoryError: Metaspace" looks like a comment. The JVM's next line tells it from one.
bool is_in_jvm_banner(const PatternMatch& match, std::string_view below) {
    return ends_with(match.before, "# ") && contains(below, "# -XX:OnOutOfMemoryError=");
}

std::string_view last_line(std::string_view text) {
    text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
    return text.substr(text.find_last_of("\r\n") + 1);
}

} // namespace

bool introduces_mention(std::string_view start) {
    const auto quote = open_quote(start);
    const std::string_view lead = start.substr(0, quote.value_or(0));
    return quote && (has_warning_word(lead) || (is_code(lead) && !quotes_a_message(lead)));
}

bool is_mention(const PatternMatch& match, std::string_view above, std::string_view below) {
    if (is_in_jvm_banner(match, below)) return false;
    const std::string_view whole_before = without_known_lead(match.before, match.message);
    std::string_view before = whole_before;
    if (!match.counts_in_warning) {
        if (has_warning_word(before) || says_it_went_on(before) || says_it_went_on(match.after)) return true;
        if (ends_with(trim(above), "Warning message:")) return true;
    }
    if (has_prose_word(before) || is_denied(match) || is_comment_or_list(match, before)) return true;
    // An error's own words may lead up to the message, and go on after it.
    const bool is_error = has_error_label(without_exception_name(before)) || contains(match.before, "Error in ");
    if (const auto quote = open_quote(before)) {
        const std::string_view lead = before.substr(0, *quote), sign = before.substr(*quote, 1);
        before.remove_prefix(*quote + 1);
        // One that is never closed may be part of a drawing, as in RELION's progress bar.
        const bool is_stray =
            !contains(match.after, sign) && !is_code(lead) && has_error_label(without_exception_name(before));
        if (!is_stray && !quotes_a_message(lead)) return true;
    }
    if (starts_with(match.after, "?")) return true;
    if (is_error) return false;
    if (has_explaining_word(whole_before)) return true;
    if (!match.words_may_follow && sentence_goes_on(match.after)) return true;
    if (match.words_may_precede) return false;
    // Prose that names an error seldom gives a size.
    if (match.size) return !ends_with(before, ", ") && continues_a_sentence(before);
    return continues_a_sentence(without_exception_name(before));
}

bool reports_failure(const PatternMatch& match, std::string_view above, std::string_view below) {
    static const Regex doubt(R"(\b(no|not|never|without|zero|when|whether|unless|in case|risk|possibl[ey]|perhaps|)"
                             R"(could|can|will|or(?! more)|on|upon|about|check(ing|s)? for)\s+(\w+\s+){0,2}$|)"
                             R"(pattern|regex|keyword|(?-i:\bE(?!RROR)[A-Z]+)\s+\d+\s+$)");
    static const Regex goes_on(R"(^\w*(\s\w+){0,2}\s*[:=]\s*(0|no|none|false|off|true|on)\b(?![.x]\w|\s\w)|)"
                               R"(\b(instead|switch(ing|ed)|revert(ing|ed)|(,|;|so|-)\s(using|will|doing|trying))\b|)"
                               R"([.:]\s+(using|will)\b|\bwill be (used|slow|done|stored|written|recomputed))");
    static const Regex calm(R"(\b(?-i:INFO|DEBUG|TRACE|NOTICE)\b(?!\()|\[(info|debug)\]|\b(info|debug):)");
    static const Regex sentence_start(R"((^\W*|[:\].!?)>|*=-]\s*|\[|\d[:.]\d+z?\s+|[^\x00-\x7f]\s*))"
                                      R"(((there|the|this|your)\s+(\w+\s+)?)?([a-z]\w*\s+)?$)");
    // "Out of memory handler installed", "Max memory reached: 12 GB"
    static const Regex other_sense(R"(^\s+(?!(in|at|for|to|on|when|while|during|allocat\w+|trying|available|)"
                                   R"(error|exception|left|of|with|by|space)\b))"
                                   R"([a-z]|^\s*:\s*\d[\d.,]*\s*\w*\s*$)");
    // "Limit reached, writing a file"
    static const Regex next_action(R"([,;]\s(?!exit|abort|stop|termin|giv|quit|halt|bail|dy|includ)\w+ing\b)");
    static const Regex failing(
        R"(^ran\s|fail|unable|not able|not enough|could ?n.?t|can ?n.?t|can't|error|exhausted|exceed|aborted|killed)");
    // "Solver ran out of memory." is a report wherever it stands.
    static const Regex program_name(R"(^\s*(?!(we|it|i|they)\s)\w+\s$)");
    constexpr std::size_t near_the_end = 300;

    if (doubt.is_in(match.before) || goes_on.is_in(match.after) || has_warning_word(last_line(above).substr(0, 12)) ||
        guesses_why_killed(match)) {
        return false;
    }
    if (has_error_label(match.before)) return true;
    if (calm.is_in(match.before)) return false;
    if (has_error_label(match.after)) return true;
    if (program_name.is_in(match.before) && starts_with(match.message, "ran ") && trim(match.after).size() <= 1) {
        return true;
    }
    // With no label, the words must begin their sentence, and the run must be seen to fail or to end there.
    const bool stands_alone = sentence_start.is_in(match.before) && !other_sense.is_in(match.after);
    if (next_action.is_in(match.after) || (!stands_alone && !failing.is_in(match.message))) return false;
    return has_error_label(last_line(above)) || has_error_label(below) || below.size() < near_the_end;
}

} // namespace oomwhy
