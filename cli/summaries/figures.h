// Amounts of memory and time, as tables and messages give them.
#pragma once

#include "jobs/unused.h"

namespace oomwhy {

inline double in_hours(std::uint64_t seconds) {
    return static_cast<double>(seconds) / 3600;
}

// "5.1G" or "103M"
std::string short_size(Bytes size);
// "9,310", "0.02" or "<0.01"
std::string hours_figure(double hours);
inline std::string gb_hours(std::uint64_t mib_seconds) {
    return hours_figure(in_gb_hours(mib_seconds));
}
// "~89%", or in words "at least 89%". "?" if it is unknown.
std::string bounded(Bound bound, const std::string& figure, bool in_words);

} // namespace oomwhy
