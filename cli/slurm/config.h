#pragma once

#include "model/allocation.h"

namespace oomwhy {

// What `scontrol show config` prints: slurm.conf and cgroup.conf as Slurm itself has read them.
class SlurmConfig {
public:
    // "TaskPlugin              = task/cgroup\n"
    explicit SlurmConfig(std::string_view listing);
    static SlurmConfig load();

    // Empty if it is not set.
    std::string value(const std::string& key) const;
    // Whether a list has `item`, in any letter case.
    bool lists(const std::string& key, std::string_view item) const;

    std::optional<SlurmRelease> release() const;
    Reading<SiteSettings> site() const { return parse_site_settings(values_); }
    bool stores_comments() const;

private:
    std::map<std::string, std::string> values_;
};

} // namespace oomwhy
