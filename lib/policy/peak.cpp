#include "policy/peak.h"

#include <algorithm>

namespace oomwhy {

std::optional<Peak> estimate_peak(const PeakEvidence& evidence) {
    // A task's figure starts from the size of the slurmstepd that forked it.
    constexpr Bytes slurmstepd_size = Bytes::mib(32);
    if (evidence.kernel_peak && evidence.most_cache <= evidence.kernel_peak->percent(10)) {
        // Or files were written and deleted between samples, which errs on the safe side.
        return Peak{*evidence.kernel_peak - evidence.most_cache, evidence.swap_is_sampled};
    }
    if (!evidence.sampled) return std::nullopt;
    const Bytes process = evidence.largest_process > slurmstepd_size ? *evidence.largest_process : Bytes();
    return Peak{std::min(std::max(*evidence.sampled, process), evidence.kernel_peak.value_or(Bytes::unlimited())),
                true};
}

} // namespace oomwhy
