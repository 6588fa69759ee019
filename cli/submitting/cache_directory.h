// The user's own directory of files that can be lost at any time.
#pragma once

#include "base/file.h"
#include "base/timing.h"
#include "base/wire.h"

#include <functional>

namespace oomwhy {

class CacheDirectory {
public:
    // Makes it if need be. Throws if it cannot, or if it is another user's.
    CacheDirectory();

    // Nothing if it is missing or damaged, or of another release.
    template <typename Value> std::optional<Value> read(const std::string& name) const {
        const auto bytes = read_bytes(name);
        return bytes ? Wire::decode<Value>(*bytes) : std::nullopt;
    }
    // A reader sees the old value or the new. Throws if it cannot.
    template <typename Value> void write(const std::string& name, Value value) const {
        write_bytes(name, Wire::encode(std::move(value)));
    }
    // What `load` gave at `since` or later, by the wall clock.
    template <typename Value>
    Value remembered(const std::string& name, Time since, const std::function<Value()>& load) const {
        auto entry = read<std::pair<Time, Value>>(name);
        if (!entry || entry->first < since || entry->first > wall_clock_now())
            write(name, entry.emplace(wall_clock_now(), load()));
        return std::move(entry->second);
    }
    // To lock it, or to write in place. Throws if it cannot.
    Descriptor open(const std::string& name) const;

private:
    std::optional<std::string> read_bytes(const std::string& name) const;
    void write_bytes(const std::string& name, const std::string& bytes) const;

    std::string path_;
};

} // namespace oomwhy
