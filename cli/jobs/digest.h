// Which users are worth a message, and about which of their jobs. It does no I/O.
#pragma once

#include "jobs/later_runs.h"
#include "jobs/unused.h"

namespace oomwhy {

struct DigestThresholds {
    std::uint64_t kills = 3;    // Of one user, that are not cured.
    double gb_hours = 100;      // That one user's smaller requests would have saved.
    std::uint64_t percent = 50; // By which a request can fall.
};

// A job whose last run was short of memory.
struct KilledJob {
    JobId id;
    Code code;
    Bytes had; // On each node.
    std::time_t end;
    bool calls_for_more;
};

struct KilledWork {
    std::string name;
    std::uint64_t jobs;
    KilledJob last;
    std::optional<Bytes> request; // More than the last had. Nothing if that is not the cure.
};

struct WastefulWork {
    std::string name;
    const Work* work;
    Waste waste; // Its request is below what was asked for.
    std::uint64_t saved_mib_seconds;
};

// Each list has the worst first.
struct UserDigest {
    std::string user;
    std::vector<KilledWork> killed = {};
    std::vector<WastefulWork> wasteful = {};

    std::uint64_t killed_jobs() const;
    std::uint64_t saved_mib_seconds() const;
};

class Digests {
public:
    void add(const Job& job);
    // They point into this object.
    std::vector<UserDigest> worth_a_message(const DigestThresholds& thresholds) const;

private:
    struct Jobs {
        Work work;
        std::vector<KilledJob> killed;
        std::vector<LaterRuns::Attempt> attempts; // Those that completed, or may yet.

        std::vector<const KilledJob*> uncured() const;
    };

    std::map<std::string, std::map<std::string, Jobs>> by_user_and_name_;
};

} // namespace oomwhy
