#include "logs/scan.h"

#include "base/file.h"
#include "base/format.h"
#include "logs/scanner.h"
#include "logs/text_source.h"

#include <fts.h>
#include <sys/stat.h>

#include <cstring>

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

// By its name and its directory's: "slurm-4.out", "a.log.1.gz", "job.e42", "stderr", "logs/sort.3".
bool is_named_as_log(std::string_view path) {
    static const Regex log(R"((^|[/._-])(logs?|out|err|errors?|output|stdout|stderr|rout|[oe]\d+)([._-][^/]*)?$|)"
                           R"(\.(txt|ipynb|msg|lst)(\.\w{2,3})?$|(^|[/_-])logs?/|(^|/)[^/.]+(\.(gz|xz|zst|bz2))?$)");
    static const Regex other(R"(\.(f(ast)?[aq]|[bs]am|cram|[bv]cf|bed|[ct]sv|h5|nc|np[yz]|pt|pkl|png|pdf|html|md|zip|)"
                             R"(sh|py|r|c|cpp|h|nf|smk|o|so)(\.(gz|xz|zst|bz2))?$|(^|/)(a\.out|core|README[^/]*)$)");
    return log.is_in(path) && !other.is_in(path);
}

} // namespace

Reading<LogFindings> scan_log_file(const std::string& path, bool may_be_pipe) {
    struct stat status = {};
    const int error = ::stat(path.c_str(), &status) == 0 ? 0 : errno;
    if (error != 0) return Failure::of_errno(path, error);
    if (S_ISDIR(status.st_mode)) return Failure::of_errno(path, EISDIR);
    if (!S_ISREG(status.st_mode) && !(may_be_pipe && S_ISFIFO(status.st_mode))) {
        const char* type = S_ISFIFO(status.st_mode) ? "FIFO" : S_ISSOCK(status.st_mode) ? "socket" : "device";
        return Failure{path, format("it is a {}, not a file", type), 0};
    }
    const auto file = Descriptor::open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (!file) return file.failure();
    auto findings = scan_log_descriptor(file->number(), path);
    if (findings && findings->line_count == 0 && S_ISFIFO(status.st_mode)) {
        return Failure{path, "it is a pipe, and nothing was written to it", 0};
    }
    return findings;
}

Reading<LogFindings> scan_log_descriptor(int descriptor, const std::string& name, Bytes limit) try {
    LogScanner scanner(catalogue());
    read_text(
        descriptor, [&](std::string_view text) { scanner.add(text); }, limit);
    return scanner.finish(name);
} catch (const std::bad_alloc&) {
    return Failure{name, "oomwhy was refused the memory to read it: see `ulimit -v` and `ulimit -d`", ENOMEM};
} catch (const std::runtime_error& error) {
    return Failure{name, error.what(), 0};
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
