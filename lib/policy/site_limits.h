// Turns every limit that a larger request could meet into a limit on its memory.
#pragma once

#include "model/site.h"

namespace oomwhy {

// An update checks none of these: the job would only wait for ever. `node` is one that the job runs on.
Reading<SiteLimits> find_site_limits(const JobInfo& job, const SiteInfo& site, const std::string& node);
// For a job that named several partitions or QOS: `present` has those it runs with, and `share` is its memory here.
SiteLimits widest_limits(const JobInfo& job, Bytes share, const SiteLimits& present,
                         const std::vector<SiteLimits>& others);

} // namespace oomwhy
