#include "summaries/figures.h"

#include "base/format.h"
#include "base/text.h"

namespace oomwhy {

std::string short_size(Bytes size) {
    const bool is_in_gib = size >= Bytes::gib(1);
    const double count = size.in(is_in_gib ? Bytes::gib(1) : Bytes::mib(1));
    return format("{:.{}f}{}", count, count < 10 ? 1 : 0, is_in_gib ? 'G' : 'M');
}

std::string hours_figure(double hours) {
    if (hours < 0.01) return hours > 0 ? "<0.01" : "0";
    std::string figure = format("{:.{}f}", hours, hours >= 10 ? 0 : hours >= 1 ? 1 : 2);
    for (std::size_t end = figure.size(); hours >= 10 && end > 3; end -= 3) figure.insert(end - 3, ",");
    return figure;
}

std::string bounded(Bound bound, const std::string& figure, bool in_words) {
    if (bound == Bound::unknown) return "?";
    if (bound == Bound::exact || starts_with(figure, "<")) return figure;
    return in_words ? format("{} {}", bound_names.of(bound), figure) : '~' + figure;
}

} // namespace oomwhy
