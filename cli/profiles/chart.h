// One node's chart, as SVG for the page, whose style sheet has its colours.
#pragma once

#include "profiles/profile.h"

namespace oomwhy {

// What is stacked in all of a page's charts, from the bottom: the largest programs, and then the other kinds of memory.
class Palette {
public:
    struct Layer {
        std::string name, colour;
    };

    explicit Palette(const std::vector<const NodeProfile*>& nodes);

    const std::vector<Layer>& layers() const { return layers_; }
    // One for each layer. They add up to the sample's need.
    std::vector<Bytes> parts_of(const ProfileSample& sample) const;
    std::string colour_of(const std::string& program) const;
    std::string legend_html() const;

private:
    std::vector<Layer> layers_;
    std::size_t program_count_ = 0;
    std::vector<bool> is_seen_;
    bool has_spikes_ = false;
};

std::string chart_svg(const ProfileOverview& overview, const NodeProfile& node, const Palette& palette, bool is_tall);

} // namespace oomwhy
