#include "base/bytes.h"

#include "base/format.h"
#include "base/text.h"

#include <unistd.h>

namespace oomwhy {
namespace {

constexpr std::uint64_t mib_per_gib = 1024;

std::uint64_t nearest(Bytes size, Bytes unit) {
    return (size + Bytes(unit.count() / 2)).count() / unit.count();
}

std::string tenths(Bytes size, Bytes unit, std::string_view name) {
    const std::uint64_t count = nearest(size * 10, unit);
    return count % 10 == 0 ? format("{} {}", count / 10, name) : format("{}.{} {}", count / 10, count % 10, name);
}

Bytes saturated(double count) {
    return count >= 0x1p64 ? Bytes::unlimited() : Bytes(static_cast<std::uint64_t>(count));
}

} // namespace

Bytes Bytes::percent(double share) const {
    return is_unlimited() ? *this : saturated(static_cast<double>(count_) * share / 100);
}

Bytes Bytes::scaled(Bytes to, Bytes from) const {
    const double ratio = static_cast<double>(to.count_) / static_cast<double>(std::max<std::uint64_t>(from.count_, 1));
    return is_unlimited() ? *this : saturated(static_cast<double>(count_) * ratio + 0.5);
}

Bytes page_size() {
    return Bytes(static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE)));
}

std::string rounded_size(Bytes size) {
    if (size < Bytes::mib(10)) return tenths(size, Bytes::mib(1), "MiB");
    if (size < Bytes::gib(1)) return format("{} MiB", nearest(size, Bytes::mib(1)));
    if (size < Bytes::gib(10)) return tenths(size, Bytes::gib(1), "GiB");
    return format("{} GiB", nearest(size, Bytes::gib(1)));
}

std::string exact_size(Bytes size) {
    const std::uint64_t mib = nearest(size, Bytes::mib(1));
    const bool in_gib = mib >= mib_per_gib && mib % (mib_per_gib / 2) == 0;
    return in_gib ? tenths(size, Bytes::gib(1), "GiB") : format("{} MiB", mib);
}

std::string slurm_size(Bytes size) {
    const std::uint64_t mib = nearest(size, Bytes::mib(1));
    return mib != 0 && mib % mib_per_gib == 0 ? std::to_string(mib / mib_per_gib) + 'G' : std::to_string(mib) + 'M';
}

std::optional<Bytes> parse_slurm_size(std::string_view text) {
    std::size_t power = text.empty() ? std::string_view::npos : std::string_view("KMGTP").find(text.back());
    if (power == std::string_view::npos) {
        power = 1;
    } else {
        text.remove_suffix(1);
    }
    const auto number = parse_decimal(text);
    if (!number) return std::nullopt;
    const Bytes size = saturated(*number * static_cast<double>(1ULL << (10 * (power + 1))));
    return size.is_unlimited() ? std::nullopt : std::optional(size);
}

} // namespace oomwhy
