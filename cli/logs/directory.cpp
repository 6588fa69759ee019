#include "logs/directory.h"

#include "logs/regex.h"

#include <fts.h>
#include <sys/stat.h>

#include <cstring>
#include <memory>

namespace oomwhy {
namespace {

// Installed software and its manuals hold no job's output.
bool is_software(std::string_view directory) {
    static const Regex name(R"(/(\.git|site-packages|node_modules|\.snakemake/(conda|singularity|metadata))$)");
    return name.is_in(directory);
}

bool is_file(const FTSENT& entry) {
    struct stat target = {};
    return entry.fts_info == FTS_F ||
           (entry.fts_info == FTS_SL && ::stat(entry.fts_accpath, &target) == 0 && S_ISREG(target.st_mode));
}

} // namespace

bool is_named_as_log(std::string_view path) {
    static const Regex log(R"((^|[/._-])(logs?|out|err|errors?|output|stdout|stderr|rout|[oe]\d+)([._-][^/]*)?$|)"
                           R"(\.(txt|ipynb|msg|lst)(\.\w{2,3})?$|(^|[/_-])logs?/|(^|/)[^/.]+(\.(gz|xz|zst|bz2))?$)");
    static const Regex other(R"(\.(f(ast)?[aq]|[bs]am|cram|[bv]cf|bed|[ct]sv|h5|nc|np[yz]|pt|pkl|png|pdf|html|md|zip|)"
                             R"(sh|py|r|c|cpp|h|nf|smk|o|so)(\.(gz|xz|zst|bz2))?$|(^|/)(a\.out|core|README[^/]*)$)");
    return log.is_in(path) && !other.is_in(path);
}

DirectoryLogs logs_in(const std::string& directory) {
    std::string root = directory;
    char* const roots[] = {root.data(), nullptr};
    const auto by_name = [](const FTSENT** a, const FTSENT** b) { return std::strcmp((*a)->fts_name, (*b)->fts_name); };
    const std::unique_ptr<FTS, int (*)(FTS*)> tree(
        ::fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name), ::fts_close);
    DirectoryLogs logs;
    if (!tree) logs.unread.push_back(Failure::of_errno(directory, errno));
    while (FTSENT* const entry = tree ? ::fts_read(tree.get()) : nullptr) {
        if (entry->fts_info == FTS_D) {
            if (entry->fts_level > 0 && is_software(entry->fts_path)) ::fts_set(tree.get(), entry, FTS_SKIP);
        } else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS) {
            logs.unread.push_back(Failure::of_errno(entry->fts_path, entry->fts_errno));
        } else if (is_file(*entry) && is_named_as_log(entry->fts_path)) {
            logs.paths.emplace_back(entry->fts_path);
        } else if (entry->fts_info != FTS_DP) {
            ++logs.passed_over;
        }
    }
    return logs;
}

} // namespace oomwhy
