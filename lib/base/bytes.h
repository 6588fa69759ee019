#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace oomwhy {

// A size. Arithmetic saturates, so that "unlimited" stays unlimited and no input can wrap around.
class Bytes {
public:
    constexpr Bytes() = default;
    constexpr explicit Bytes(std::uint64_t count) : count_(count) {}

    static constexpr Bytes unlimited() { return Bytes(std::numeric_limits<std::uint64_t>::max()); }
    static constexpr Bytes kib(std::uint64_t count) { return Bytes(1U << 10U) * count; }
    static constexpr Bytes mib(std::uint64_t count) { return Bytes(1U << 20U) * count; }
    static constexpr Bytes gib(std::uint64_t count) { return Bytes(1U << 30U) * count; }

    constexpr std::uint64_t count() const { return count_; }
    constexpr std::uint64_t whole_mib() const { return count_ >> 20U; } // Rounded down.
    constexpr bool is_unlimited() const { return *this == unlimited(); }
    double in(Bytes unit) const { return static_cast<double>(count_) / static_cast<double>(unit.count_); }
    Bytes percent(double share) const;
    // This size, changed in the proportion of `to` to `from`, which is not zero.
    Bytes scaled(Bytes to, Bytes from) const;

    friend constexpr Bytes operator+(Bytes a, Bytes b) {
        return b.count_ > unlimited().count_ - a.count_ ? unlimited() : Bytes(a.count_ + b.count_);
    }
    friend constexpr Bytes operator-(Bytes a, Bytes b) {
        return a.is_unlimited() ? a : Bytes(a.count_ > b.count_ ? a.count_ - b.count_ : 0);
    }
    friend constexpr Bytes operator*(Bytes a, std::uint64_t times) {
        return times != 0 && a.count_ > unlimited().count_ / times ? unlimited() : Bytes(a.count_ * times);
    }
    friend constexpr Bytes operator/(Bytes a, std::uint64_t parts) {
        return a.is_unlimited() || parts == 0 ? a : Bytes(a.count_ / parts);
    }
    friend constexpr bool operator==(Bytes a, Bytes b) { return a.count_ == b.count_; }
    friend constexpr bool operator!=(Bytes a, Bytes b) { return a.count_ != b.count_; }
    friend constexpr bool operator<(Bytes a, Bytes b) { return a.count_ < b.count_; }
    friend constexpr bool operator>(Bytes a, Bytes b) { return b < a; }
    friend constexpr bool operator<=(Bytes a, Bytes b) { return !(b < a); }
    friend constexpr bool operator>=(Bytes a, Bytes b) { return !(a < b); }

private:
    std::uint64_t count_ = 0;
};

Bytes page_size();
// Zero parts count as one.
constexpr std::uint64_t divide_up(std::uint64_t count, std::uint64_t parts) {
    return parts == 0 ? count : count / parts + (count % parts != 0 ? 1 : 0);
}
constexpr Bytes up_to_multiple(Bytes size, Bytes unit) {
    return unit * divide_up(size.count(), unit.count());
}
// Slurm's options take nothing smaller.
constexpr Bytes up_to_mib(Bytes size) {
    return up_to_multiple(size, Bytes::mib(1));
}

// For measurements: "0.4 MiB", "97 MiB", "2.9 GiB".
std::string rounded_size(Bytes size);
// For limits and allocations, where two that differ must not read the same: "3500 MiB", "1.5 GiB".
std::string exact_size(Bytes size);
// As Slurm's options take it: "3500M", "8G".
std::string slurm_size(Bytes size);
// Reads "100M", "1.50G" or "100" (MiB).
std::optional<Bytes> parse_slurm_size(std::string_view text);

} // namespace oomwhy
