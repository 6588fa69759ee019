#include "model/curve.h"

#include "base/format.h"
#include "base/text.h"

#include <algorithm>

namespace oomwhy {
namespace {

constexpr std::string_view curve_levels = "0123456789abcdef";
constexpr Bytes highest_level(curve_levels.size() - 1);

} // namespace

std::string encode_curve(const Curve& curve) {
    if (curve.columns.empty()) return {};
    const Bytes top = std::max(*std::max_element(curve.columns.begin(), curve.columns.end()), Bytes(1));
    std::string text = format("{}s-{}-", curve.duration.count(), slurm_size(up_to_mib(top)));
    for (const Bytes size : curve.columns) text += curve_levels[highest_level.scaled(size, top).count()];
    return text;
}

std::optional<Curve> decode_curve(std::string_view text) {
    const auto seconds = parse_integer<std::uint32_t>(take_until(text, 's'));
    const auto top = consume(text, "-") ? parse_slurm_size(take_until(text, '-')) : std::nullopt;
    if (!seconds || !top || *top > Bytes::gib(1U << 20U) || text.empty() ||
        text.find_first_not_of(curve_levels) != npos)
        return std::nullopt;
    Curve curve = {std::chrono::seconds(*seconds), {}};
    for (const char level : text) curve.columns.push_back(*top * curve_levels.find(level) / highest_level.count());
    return curve;
}

} // namespace oomwhy
