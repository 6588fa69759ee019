#include "model/request.h"

#include "base/format.h"
#include "base/text.h"

namespace oomwhy {

std::string request_phrase(const MemoryRequest& request) {
    return format("--{}={}", request_options.of(request.per), slurm_size(request.size));
}

void for_each_tres(std::string_view list, const std::function<void(std::string_view, std::string_view)>& visit) {
    while (!list.empty()) {
        std::string_view value = take_until(list, ',');
        const std::string_view name = take_until(value, '=');
        visit(name, value);
    }
}

std::string_view tres_value(std::string_view list, std::string_view name) {
    std::string_view found;
    for_each_tres(list, [&](std::string_view one, std::string_view value) { found = one == name ? value : found; });
    return found;
}

std::optional<Bytes> tres_memory(std::string_view list) {
    return parse_slurm_size(tres_value(list, "mem"));
}

std::optional<std::uint64_t> tres_count(std::string_view list, std::string_view name) {
    const std::string_view count = tres_value(list, name);
    const bool is_in_kibi = ends_with(count, "K"); // sacct writes 2048 CPUs as "2K".
    const auto number = parse_decimal(count.substr(0, count.size() - (is_in_kibi ? 1 : 0)));
    return number > 0.0 ? std::optional(static_cast<std::uint64_t>(*number * (is_in_kibi ? 1024 : 1))) : std::nullopt;
}

} // namespace oomwhy
