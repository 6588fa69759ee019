#include "logs/catalogue.h"

#include "base/escape.h"
#include "base/file.h"
#include "base/format.h"
#include "base/text.h"
#include "logs/report_collector.h"

#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <stdexcept>

namespace oomwhy {
namespace {

constexpr std::pair<const char*, std::string_view> built_in_files[] = {
#include "built_in_messages.inc"
};
constexpr Bytes largest_site_file = Bytes::mib(1);
constexpr Names<Clue::Reach, 3> clue_keys = {{"clue", "clue below", "clue around"}};

using BadStanza = std::invalid_argument;

// "[app-limit, STAR, --limitBAMsortRAM]", "[probably alloc-failed]" or "[harmless]"
void read_heading(std::string_view line, Stanza& stanza) {
    const std::string_view after = trim(line.substr(line.rfind(']') + 1));
    if (!consume(line, "[") || !(after.empty() || starts_with(after, "#"))) {
        throw BadStanza("a stanza begins with a line such as [app-limit, PROGRAM, SETTING]");
    }
    line = line.substr(0, line.rfind(']'));
    const std::string words = lower_case(take_until(line, ','));
    stanza.runtime = trim(take_until(line, ','));
    stanza.kind.setting = trim(line);
    std::string_view name = trim(words);
    if (name == "harmless" || name == "other-kill") {
        stanza.kind.meaning = name == "harmless" ? Meaning::harmless : Meaning::other_kill;
        stanza.kind.code = name == "harmless" ? Code::alloc_failed : Code::sigkill;
        return;
    }
    if (consume(name, "probably ")) stanza.kind.meaning = Meaning::probable;
    const auto code = codes.find(trim(name));
    if (!code) throw BadStanza(in_quotes(name) + " is not a code");
    stanza.kind.code = *code;
}

void add_wording(std::string_view pattern, std::string_view runtime, Stanza& stanza) {
    Wording wording = {Pattern(pattern), !runtime.empty() ? runtime : !stanza.runtime.empty() ? stanza.runtime : "any"};
    if (stanza.is_sites) wording.pattern.regex().distrust();
    wording.keywords = pattern_keywords(pattern);
    stanza.wordings.push_back(std::move(wording));
}

// "hint: raise -m" or "match (Node): Error: spawn.*EAGAIN$"
void read_field(std::string_view line, Stanza& stanza) {
    if (!contains(line, ":")) throw BadStanza("expected KEY: VALUE");
    std::string_view runtime = take_until(line, ':'), value = trim(line);
    const std::string key = lower_case(trim(take_until(runtime, '(')));
    const auto set_once = [&](std::string_view& field) {
        if (!field.empty()) throw BadStanza(format("a second {}", key));
        field = value;
    };
    if (value.empty()) throw BadStanza(in_quotes(key) + " has no value");
    if (key == "match") {
        add_wording(value, trim(take_until(runtime, ')')), stanza);
    } else if (key == "headline") {
        set_once(stanza.kind.what);
    } else if (key == "hint") {
        set_once(contains(value, figure_mark) ? stanza.kind.cure_with_figure : stanza.kind.cure);
    } else if (key == "example") {
        std::string& example = stanza.examples.emplace_back(value);
        for (std::size_t at = 0; (at = example.find("\\n", at)) != npos;) example.replace(at, 2, "\n");
    } else if (const auto reach = clue_keys.find(key)) {
        stanza.clues.push_back({*reach, Regex(value)});
        if (stanza.is_sites) stanza.clues.back().expression.distrust();
    } else if (key != "above" && key != "keyword") {
        throw BadStanza(in_quotes(key) + " is not a key: use match, hint, example, headline, above, keyword or clue");
    } else if (stanza.wordings.empty()) {
        throw BadStanza(key + " must follow its match");
    } else if (key == "keyword") {
        stanza.wordings.back().keywords = {std::string(value)};
    } else {
        if (value.size() > 1 && value.front() == '"' && value.back() == '"') value = value.substr(1, value.size() - 2);
        set_once(stanza.wordings.back().above);
    }
}

// Removes one line, with those that a final backslash joins to it, and counts them. A comment comes back empty.
std::string take_line(std::string_view& text, std::size_t& count) {
    std::string line;
    for (bool goes_on = true; goes_on && !text.empty(); ++count) {
        const std::string_view part = trim(take_until(text, '\n'));
        const bool is_comment = line.empty() && starts_with(part, "#");
        goes_on = !is_comment && ends_with(part, "\\");
        if (!is_comment) line += part.substr(0, part.size() - (goes_on ? 1 : 0));
    }
    return line;
}

bool is_default(const Stanza& stanza) {
    return stanza.wordings.empty() && stanza.clues.empty();
}

// Another kind of memory says more than a setting does, so its clues come first.
std::ptrdiff_t clue_rank(const Stanza& stanza) {
    constexpr Code order[] = {Code::gpu_memory, Code::low_memlock, Code::tmpfs_full, Code::java_heap};
    return stanza.is_sites ? -1 : std::find(std::begin(order), std::end(order), stanza.kind.code) - std::begin(order);
}

} // namespace

Catalogue::Catalogue(const std::vector<std::string>& site_files) {
    for (const auto& [name, text] : built_in_files) add_file(name, text, false);
    const auto built_in_count = static_cast<std::ptrdiff_t>(stanzas.size());
    for (const std::string& path : site_files) add_site_file(path);
    std::rotate(stanzas.begin(), stanzas.begin() + built_in_count, stanzas.end());

    for (const Stanza& stanza : stanzas) {
        for (const Clue& clue : stanza.clues) clues.emplace_back(&stanza, &clue);
        for (const Wording& wording : stanza.wordings) {
            for (const std::string& keyword : wording.keywords) keywords.add(keyword, wordings.size());
            wordings.emplace_back(&stanza, &wording);
        }
    }
    keywords.add(ReportCollector::keyword, wordings.size());
    keywords.link();
    std::stable_sort(clues.begin(), clues.end(),
                     [](const auto& a, const auto& b) { return clue_rank(*a.first) < clue_rank(*b.first); });
}

void Catalogue::add_site_file(const std::string& path) {
    struct stat status = {};
    if (::stat(path.c_str(), &status) == 0 && !S_ISDIR(status.st_mode) &&
        (!S_ISREG(status.st_mode) || Bytes(static_cast<std::uint64_t>(status.st_size)) > largest_site_file)) {
        return problems_.push_back({path, "it is not a file of at most " + exact_size(largest_site_file)});
    }
    auto text = read_file(path);
    if (!text) return problems_.push_back(text.failure());
    if (text->find('\0') != npos) return problems_.push_back({path, "it is not plain text: save it as UTF-8"});
    if (!contains(*text, "\n")) std::replace((*text).begin(), (*text).end(), '\r', '\n');
    add_file(path, *text, true);
}

void Catalogue::add_file(const std::string& name, std::string_view text, bool is_sites) {
    consume(text, "\xef\xbb\xbf");
    std::vector<std::vector<std::pair<std::size_t, std::string_view>>> groups; // Each stanza's lines, with numbers.
    for (std::size_t count = 0; !text.empty();) {
        const std::size_t number = count + 1;
        const std::string_view line = lines_.emplace_back(take_line(text, count));
        if (line.empty()) continue;
        if (groups.empty() || line[0] == '[') groups.emplace_back();
        groups.back().emplace_back(number, line);
    }
    for (const auto& lines : groups) {
        Stanza stanza = {format("{}:{}", name, lines.front().first), is_sites};
        auto line = lines.begin();
        try {
            read_heading(line->second, stanza);
            while (++line != lines.end()) read_field(line->second, stanza);
            complete(stanza);
            stanzas.push_back(std::move(stanza));
        } catch (const BadStanza& error) {
            problems_.push_back(
                {line == lines.end() ? stanza.place : format("{}:{}", name, line->first), error.what()});
        }
    }
}

// A built-in stanza with no pattern holds its code's default words.
void Catalogue::complete(Stanza& stanza) const {
    if (is_default(stanza) && !stanza.is_sites) return;
    if (is_default(stanza)) throw BadStanza("the stanza has no match");
    if (stanza.examples.empty()) throw BadStanza("the stanza has no example");
    for (const Wording& wording : stanza.wordings) {
        if (std::all_of(wording.keywords.begin(), wording.keywords.end(), KeywordSearch::is_long_enough)) continue;
        throw BadStanza("each match needs a keyword: 4 or more plain letters or digits in a row");
    }
    MessageKind& kind = stanza.kind;
    if (kind.meaning == Meaning::harmless || kind.meaning == Meaning::other_kill) {
        if (!stanza.clues.empty()) throw BadStanza("a clue needs a stanza with a code");
        return;
    }
    bool is_known = !stanza.is_sites;
    for (const Stanza& other : stanzas) {
        if (other.kind.code != kind.code) continue;
        is_known = true;
        if (!is_default(other) || other.kind.meaning != kind.meaning) continue;
        if (kind.what.empty()) kind.what = other.kind.what;
        if (kind.cure.empty()) kind.cure = other.kind.cure;
    }
    if (!is_known) throw BadStanza(format("only the plugin gives the code {}", codes.of(kind.code)));
    if (kind.what.empty()) throw BadStanza("the stanza has no headline");
    if (kind.cure.empty()) throw BadStanza("the stanza needs a hint, without {figure}");
}

std::vector<Failure> Catalogue::problems() const {
    std::vector<Failure> all = problems_;
    const auto note = [&](const Stanza& stanza, const Regex& regex) {
        if (regex.was_given_up())
            all.push_back({stanza.place, "a pattern of this stanza is too slow, and was given up"});
    };
    for (const auto& [stanza, wording] : wordings) note(*stanza, wording->pattern.regex());
    for (const auto& [stanza, clue] : clues) note(*stanza, clue->expression);
    return all;
}

std::string site_messages_directory() {
    const char* const named = std::getenv("OOMWHY_MESSAGES");
    return named != nullptr && *named != '\0' ? named : OOMWHY_MESSAGES_PATH;
}

std::vector<std::string> site_message_files() {
    const std::string directory = site_messages_directory();
    std::string pattern;
    for (const char c : directory) pattern += c == '/' ? std::string(1, c) : std::string{'\\', c};
    glob_t found = {};
    const auto is_fatal = [](const char*, int error) { return error == ENOENT ? 0 : 1; };
    const int result = ::glob((pattern + "/*.conf").c_str(), 0, is_fatal, &found);
    std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    ::globfree(&found);
    return result == GLOB_ABORTED ? std::vector{directory} : paths;
}

const Catalogue& catalogue() {
    static const Catalogue all(site_message_files());
    return all;
}

} // namespace oomwhy
