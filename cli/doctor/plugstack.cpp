#include "doctor/plugstack.h"

#include "base/file.h"
#include "base/format.h"
#include "base/text.h"

#include <glob.h>

#include <set>

namespace oomwhy {
namespace {

std::vector<std::string> files_matching(const std::string& pattern) {
    glob_t found{};
    ::glob(pattern.c_str(), 0, nullptr, &found);
    std::vector<std::string> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    ::globfree(&found);
    return files;
}

// Slurm wants the keyword in lower case, and takes a carriage return for part of the word before it.
std::optional<std::string> slurm_objection(const std::string& place, std::string_view keyword, std::string_view rest) {
    if (keyword != lower_case(keyword)) return place + " has its keyword in capitals";
    if (starts_with(rest, "\r")) return place + " ends with a carriage return";
    return std::nullopt;
}

Reading<PluginLine> search(const std::string& path, std::set<std::string>& visited) {
    constexpr std::size_t most_files = 1000; // An include of "./*" gives the same file ever longer names.
    Failure missing = {path, "no line loads spank_oomwhy.so"};
    if (visited.size() == most_files || !visited.insert(path).second) return missing;
    const auto contents = read_file(path);
    if (!contents) return contents.failure();
    std::string_view text = *contents;
    for (int number = 1; !text.empty(); ++number) {
        std::string_view line = take_until(text, '\n');
        line = line.substr(0, line.find('#'));
        const std::string_view typed_keyword = take_word(line);
        const std::string keyword = lower_case(typed_keyword);
        const std::string target(take_word(line));
        const std::string place = format("{}:{}", path, number);
        const auto objection = slurm_objection(place, typed_keyword, line);
        if (keyword == "include" && !target.empty()) {
            const std::string directory = target[0] == '/' ? "" : path.substr(0, path.rfind('/') + 1);
            for (const std::string& included : files_matching(directory + target)) {
                auto found = search(included, visited);
                if (found && objection) (*found).unread_by_slurm = objection;
                if (found && target[0] != '/' && target.find_first_of("/*") != std::string::npos) {
                    (*found).unsent_include = place;
                }
                if (found) return found;
                if (found.failure().error == EACCES) missing = found.failure();
            }
        } else if (has_item("optional,required", keyword) && ends_with('/' + target, "/spank_oomwhy.so")) {
            PluginLine found = {place, keyword == "required", target, {}, objection};
            while (!trim(line).empty()) found.arguments.emplace_back(take_word(line));
            return found;
        }
    }
    return missing;
}

} // namespace

Reading<PluginLine> find_plugin_line(const std::string& path) {
    std::set<std::string> visited;
    return search(path, visited);
}

} // namespace oomwhy
