#include "submitting/without_plugin.h"

#include "base/text.h"

#include <algorithm>

namespace oomwhy {
namespace {

std::string directive_word(std::string_view word) {
    std::string quoted = "\"";
    for (const char c : word) quoted.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
    return quoted + '"';
}

} // namespace

bool is_oomwhy_option(const SbatchOption& option) {
    return std::any_of(user_options.begin(), user_options.end(),
                       [&](const UserOption& own) { return option.name == "--" + std::string(own.name); });
}

std::vector<std::string> option_words_without(const std::vector<std::string>& words, const OptionWords& parsed,
                                              const std::function<bool(const SbatchOption&)>& is_dropped) {
    std::vector<std::string> kept(words.begin(), words.begin() + static_cast<std::ptrdiff_t>(parsed.end));
    for (std::size_t index = parsed.options.size(); index-- > 0;) {
        const auto [first, end] = parsed.places[index];
        if (is_dropped(parsed.options[index]))
            kept.erase(kept.begin() + static_cast<std::ptrdiff_t>(first),
                       kept.begin() + static_cast<std::ptrdiff_t>(end));
    }
    return kept;
}

std::string script_without_oomwhy_options(std::string_view script) {
    std::string copy(script);
    const std::vector<Directive> directives = directives_of(script);
    for (auto one = directives.rbegin(); one != directives.rend(); ++one) {
        const OptionWords parsed = parse_option_words(one->words);
        if (std::none_of(parsed.options.begin(), parsed.options.end(), is_oomwhy_option)) continue;
        std::string line = "#SBATCH";
        for (const std::string& word : option_words_without(one->words, parsed, is_oomwhy_option))
            line += ' ' + directive_word(word);
        copy.replace(static_cast<std::size_t>(one->line.data() - script.data()), one->line.size(), line);
    }
    return copy;
}

Reading<Variables> variables_for_options(const SbatchCall& call) {
    Variables variables;
    for (const UserOption& option : user_options) {
        const std::string name = "--" + std::string(option.name);
        if (!call.has(name)) continue;
        const std::string value = (call.choices().*option.choice).value();
        Settings unused;
        if (const auto problem = option.set(unused, value)) return Failure{name, *problem};
        variables[variables_of_option(option.name)[1]] = value;
    }
    return variables;
}

} // namespace oomwhy
