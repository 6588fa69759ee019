// What programs print when they fail for lack of memory, and what cures each failure.
#pragma once

#include "model/code.h"

#include <vector>

namespace oomwhy {

enum class Meaning {
    certain,
    probable,   // General words, from a program that the catalogue does not know. They count only in an error line.
    inferred,   // A clue beside the message names what ran out. It is as uncertain as general words.
    harmless,   // Healthy runs print it. Its row hides it from the rows below.
    other_kill, // A kill that was not for memory. It explains the log's signs of SIGKILL.
};

struct MessageKind {
    Code code;
    std::string_view what; // The headline.
    std::string_view cure;
    std::string_view setting = {}; // The program's own, which the cure changes.
    Meaning meaning = Meaning::certain;
    std::string_view cure_with_figure = {}; // For where the program asks for a figure, which takes the place of "{}".
};

// One way in which one program words a failure. pattern.h explains the pattern.
struct Wording {
    MessageKind kind;
    std::string_view runtime;
    std::string_view pattern;
    std::string_view preceded_by = {}; // Text that must be in the lines just above.
};

// The first row that fits a line decides, so particular wordings come before general ones.
const std::vector<Wording>& catalogue();

// Where a clue is sought: in the message's line, also in the lines below it, or also in those above.
enum class Reach { line, onward, passage };

// Words that tell what ran out, beside a message that does not.
struct Clue {
    Reach reach;
    MessageKind kind;
    std::string_view runtime;    // Empty to keep that of the message.
    std::string_view expression; // For PCRE2, without a pattern's marks.
};

// The first that fits decides.
const std::vector<Clue>& clues();

} // namespace oomwhy
