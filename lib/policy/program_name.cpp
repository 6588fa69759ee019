#include "policy/program_name.h"

#include "base/escape.h"
#include "base/text.h"

#include <algorithm>
#include <utility>

namespace oomwhy {
namespace {

constexpr std::string_view interpreters = "python,pypy,ipython,R,Rscript,perl,ruby,julia,node,java,lua,luajit,php,"
                                          "tclsh,octave,octave-cli,bash,sh,dash,zsh";
constexpr std::string_view script_endings = "py,r,pl,rb,jl,js,mjs,jar,java,lua,php,tcl,m,sh";
constexpr std::string_view programs_with_subcommands =
    "samtools,bcftools,bedtools,bwa,bwa-mem,sambamba,seqkit,salmon,kallisto,diamond,mmseqs,foldseek,jellyfish,vg,gmx,"
    "gmx_mpi,gmx_d,git";
constexpr std::size_t longest_argument = 48;

// "python" of "python3.11"
std::string_view without_release(std::string_view name) {
    return name.substr(0, name.find_last_not_of("0123456789.") + 1);
}

std::string_view last_part(std::string_view text, char separator) {
    return text.substr(text.rfind(separator) + 1);
}

bool is_file_name(std::string_view word) {
    const auto fits = [](char c) { return is_word_character(c) || static_cast<unsigned char>(c) >= 0x80; };
    return !word.empty() && word.size() <= longest_argument && std::all_of(word.begin(), word.end(), fits);
}

// The program is then the next argument, or is read from the input.
bool gives_program_as_text(std::string_view interpreter, std::string_view word) {
    const bool is_short_option = word.size() > 1 && word.size() <= 4 && word[0] == '-' && interpreter != "java";
    return has_item("-,--args,--eval", word) || (is_short_option && has_item("c,e,E", word.substr(word.size() - 1)));
}

// After an option, a word may be its value or the script. From then on, only a name that ends as a script's is taken.
std::string script_among(std::string_view interpreter, std::string_view words) {
    bool is_sure = true;
    for (bool follows_option = false; !words.empty();) {
        std::string_view word = take_until(words, '\0');
        if (interpreter == "python" && word == "-m" && is_sure) {
            const std::string_view module = take_until(words, '\0');
            return is_file_name(module) ? "-m " + std::string(module) : "";
        }
        if (gives_program_as_text(interpreter, word)) break;
        if (!consume(word, "--file=") && starts_with(word, "-")) {
            follows_option = word != "-u" && !contains(word, "=");
            continue;
        }
        is_sure = is_sure && !follows_option;
        const std::string_view file = last_part(word, '/');
        const bool ends_as_script = contains(file, ".") && has_item(script_endings, lower_case(last_part(file, '.')));
        if (is_file_name(file) && !contains(word, ":") && (is_sure || ends_as_script)) return std::string(file);
        if (!std::exchange(follows_option, false)) break;
    }
    return {};
}

} // namespace

bool is_named_by_argument(std::string_view name) {
    return has_item(interpreters, without_release(name)) || has_item(programs_with_subcommands, without_release(name));
}

std::string program_name(std::string_view name, std::string_view command_line) {
    take_until(command_line, '\0');
    std::string argument;
    if (has_item(interpreters, without_release(name))) {
        argument = script_among(without_release(name), command_line);
    } else if (is_named_by_argument(name)) {
        const std::string_view word = take_until(command_line, '\0');
        const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
        if (is_file_name(word) && is_letter(word[0]) && !contains(word, ".")) argument = word;
    }
    return std::string(name).append(argument.empty() ? "" : " ").append(argument);
}

} // namespace oomwhy
