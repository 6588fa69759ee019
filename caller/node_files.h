// What a node's callers share, in files under /run that only root can change.
#pragma once

#include "base/channel.h"
#include "calls/budget.h"

#include <functional>
#include <memory>

namespace oomwhy {

class NodeFiles {
public:
    explicit NodeFiles(const std::string& node);

    // Takes this many calls from the node's budget, which it waits for as long as the urgency is worth.
    CallFailure reserve(Urgency urgency, int count);
    // Makes a call to slurmctld. One that was not reserved has the urgency of the last that was.
    CallFailure call(const std::function<CallFailure()>& rpc);

    // What `load` gave within the last minutes. One caller loads while the others wait, and an old value beats none.
    template <typename Value>
    Reading<Value> cached(const std::string& name, const std::function<Reading<Value>()>& load) {
        struct Entry {
            std::string configuration;
            Time loaded{};
            Value value;
            auto fields() { return std::tie(configuration, loaded, value); }
        };
        const Descriptor file = lock(name);
        auto entry = Wire::decode<Entry>(contents(file));
        if (entry && entry->configuration != configuration_) entry.reset();
        if (entry && clock_now() - entry->loaded < cache_life) return entry->value;
        Reading<Value> value = load();
        if (value) replace(file, Wire::encode(Entry{configuration_, clock_now(), *value}));
        return value || !entry ? value : entry->value;
    }

private:
    static constexpr Time cache_life{180'000};

    // Where there can be no such file, nothing is shared.
    Descriptor lock(const std::string& name) const;
    // Empty if the file is damaged, or is from before the node's last boot, whose clock was another.
    std::string contents(const Descriptor& file) const;
    void replace(const Descriptor& file, const std::string& bytes) const;
    std::string seal_of(std::string_view bytes) const;
    void change_budget(const std::function<void(Budget&)>& change) const;

    std::string directory_;
    std::string configuration_; // Changes with this build and with slurm.conf.
    std::string boot_id_;
    Urgency urgency_ = Urgency::record;
    int reserved_ = 0;
    Time end_of_own_pause_{};
};

} // namespace oomwhy
