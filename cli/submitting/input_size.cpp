#include "submitting/input_size.h"

#include "base/file.h"
#include "base/format.h"
#include "base/text.h"
#include "model/size_plan.h"

#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include <memory>

namespace oomwhy {
namespace {

Reading<Bytes> size_of_tree(std::string path, Time deadline) {
    std::array<char*, 2> roots = {path.data(), nullptr};
    // Workflow tools stage their inputs as links.
    const std::unique_ptr<FTS, int (*)(FTS*)> walk(::fts_open(roots.data(), FTS_LOGICAL | FTS_NOCHDIR, nullptr),
                                                   ::fts_close);
    if (!walk) return Failure::of_errno(path, errno);
    Bytes size;
    while (const FTSENT* entry = ::fts_read(walk.get())) {
        if (clock_now() > deadline) return Failure{path, "there are too many files to measure in time", ETIMEDOUT};
        if (entry->fts_info == FTS_F) size = size + Bytes(static_cast<std::uint64_t>(entry->fts_statp->st_size));
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
            return Failure::of_errno(entry->fts_path, entry->fts_errno);
        if (entry->fts_info == FTS_SLNONE) return Failure::of_errno(entry->fts_path, ENOENT);
    }
    return size;
}

// A name is taken as it stands if there is such a file, whatever it holds.
std::vector<std::string> files_named(std::string_view typed, const std::string& directory) {
    const std::string home(variable("HOME"));
    const std::string base = consume(typed, "~/") ? home + '/' : starts_with(typed, "/") ? "" : directory + '/';
    const std::string path = base + std::string(typed);
    if (::access(path.c_str(), F_OK) == 0) return {path};
    std::string pattern;
    for (const char c : base) pattern.append(contains("*?[{\\", {&c, 1}) ? "\\" : "").push_back(c);
    return files_matching(pattern.append(typed), true);
}

} // namespace

Reading<std::string> expand_input(std::string_view pattern, std::optional<std::uint32_t> task,
                                  const std::vector<std::string>& arguments) {
    const std::string whole(pattern);
    std::string path;
    while (contains(pattern, "%")) {
        path += take_until(pattern, '%');
        const std::size_t digit = parse_integer<std::size_t>(pattern.substr(0, 1)).value_or(0);
        if (digit > 0) pattern.remove_prefix(1);
        if (consume(pattern, "a")) {
            if (!task) return Failure{whole, "%a is for an array"};
            const std::string index = std::to_string(*task);
            path += std::string(digit - std::min(digit, index.size()), '0') + index;
        } else if (digit > arguments.size()) {
            return Failure{whole, format("the script has no argument {}", digit)};
        } else {
            path += digit > 0 ? arguments[digit - 1] : "%";
            if (digit == 0) consume(pattern, "%");
        }
    }
    return path.append(pattern);
}

Reading<Bytes> measure_input(const std::string& paths, const std::string& directory, Time deadline) {
    std::vector<std::string> files = files_named(paths, directory);
    for (std::string_view rest = files.empty() ? std::string_view(paths) : std::string_view(); !rest.empty();) {
        const std::string_view one = trim(take_until(rest, ','));
        const std::vector<std::string> named = one.empty() ? std::vector<std::string>() : files_named(one, directory);
        if (named.empty()) return Failure::of_errno(std::string(one), ENOENT);
        files.insert(files.end(), named.begin(), named.end());
    }
    Bytes size;
    for (const std::string& file : files) {
        auto part = size_of_tree(file, deadline);
        if (!part) return part;
        size = size + *part;
    }
    return size;
}

std::string encode_task_inputs(const std::map<std::uint32_t, Bytes>& inputs) {
    std::vector<std::string> sizes;
    std::uint32_t next = 0;
    for (const auto& [task, size] : inputs) {
        sizes.push_back((task == next ? "" : format("{}:", task)) + input_text(size));
        next = task + 1;
    }
    return join(sizes, ",");
}

} // namespace oomwhy
