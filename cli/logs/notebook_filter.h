#pragma once

#include <string>
#include <string_view>

namespace oomwhy {

// Turns a Jupyter notebook into what its cells printed and raised, and leaves any other stream as it is. The file's own
// newlines are kept, so line numbers do not change; one inside a string becomes "\r".
class NotebookFilter {
public:
    // Each result is valid until the next call.
    std::string_view filter(std::string_view bytes);
    std::string_view finish();

private:
    enum class Stream { unknown, notebook, other };
    enum class Place { outside, key, value };

    std::string_view decide();
    void read_outside(char c);
    void read_in_string(char c);
    void put(char c);

    Stream stream_ = Stream::unknown;
    std::string start_, output_;
    Place place_ = Place::outside;
    bool expects_value_ = false, in_array_ = false;
    std::string key_, escape_;
    std::string error_; // "ename: evalue", which stands in for a traceback too short to hold it.
    std::size_t traceback_size_ = 0;
};

} // namespace oomwhy
