// A profile, drawn in characters.
#pragma once

#include "profiles/profile.h"

namespace oomwhy {

struct Canvas {
    std::size_t width = 80; // With the labels.
    std::size_t rows = 8;
    bool utf8 = false;
};

// One node's curve up to `top`, over an axis that names its stages.
std::vector<std::string> draw_node(const NodeProfile& node, const std::vector<Stage>& stages,
                                   std::pair<Time, Time> range, Bytes top, const Canvas& canvas);
// The fullest node, and a few more at half of its height.
std::vector<std::string> draw_profile(const ProfileOverview& overview, const Canvas& canvas);
// One row.
std::string draw_line(const std::vector<Bytes>& sizes, Bytes top, bool utf8);

} // namespace oomwhy
