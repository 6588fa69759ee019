// What programs print when they fail for lack of memory, and what cures each failure. The built-in stanzas are in
// share/messages, and docs/reference/catalogue.md explains their format.
#pragma once

#include "base/reading.h"
#include "logs/findings.h"
#include "logs/keyword_search.h"
#include "logs/pattern.h"

#include <deque>

namespace oomwhy {

// One way in which one program words a failure.
struct Wording {
    Pattern pattern;
    std::string_view runtime;
    std::string_view above = {};            // Text that must be in the lines just above.
    std::vector<std::string> keywords = {}; // One is in each line that it matches.
};

// Words that tell what ran out, beside a message that does not.
struct Clue {
    // Where it is sought: in the message's line, also in the lines below it, or also in those above.
    enum class Reach { line, below, around };
    Reach reach;
    Regex expression;
};

// A cure, and the messages that call for it.
struct Stanza {
    std::string place; // "file:line"
    bool is_sites = false;
    MessageKind kind = {};
    std::string_view runtime = {};
    std::vector<Wording> wordings = {};
    std::vector<Clue> clues = {};
    std::vector<std::string> examples = {};
};

class Catalogue {
public:
    // The stanzas in a site's files, and then the built-in ones. A bad stanza is left out.
    explicit Catalogue(const std::vector<std::string>& site_files);
    Catalogue(const Catalogue&) = delete;

    // Bad stanzas, unread files, and the patterns that have been given up as too slow so far.
    std::vector<Failure> problems() const;

    std::deque<Stanza> stanzas;
    // Of each of these two, the first that fits decides.
    std::vector<std::pair<const Stanza*, const Wording*>> wordings;
    std::vector<std::pair<const Stanza*, const Clue*>> clues;
    KeywordSearch keywords; // An index is one of `wordings`, or their count for the plugin's own lines.

private:
    void add_site_file(const std::string& path);
    void add_file(const std::string& name, std::string_view text, bool is_sites);
    void complete(Stanza& stanza) const;

    std::deque<std::string> lines_; // The stanzas' text lies in these.
    std::vector<Failure> problems_;
};

// $OOMWHY_MESSAGES, or else oomwhy/messages.d in the configured sysconfdir.
std::string site_messages_directory();
// Its *.conf, in order of name. The directory itself if it cannot be listed, so that reading that says why.
std::vector<std::string> site_message_files();
// With those files. It is read when it is first needed.
const Catalogue& catalogue();

} // namespace oomwhy
