#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace oomwhy {

// The names of an enumeration's values, in their order.
template <typename Enum, std::size_t Size> struct Names {
    std::array<std::string_view, Size> all;

    constexpr std::string_view of(Enum value) const { return all[static_cast<std::size_t>(value)]; }
    constexpr std::optional<std::string_view> of(std::optional<Enum> value) const {
        return value ? std::optional(of(*value)) : std::nullopt;
    }
    constexpr std::optional<Enum> find(std::string_view name) const {
        for (std::size_t index = 0; index < Size; ++index) {
            if (all[index] == name) return static_cast<Enum>(index);
        }
        return std::nullopt;
    }
};

} // namespace oomwhy
