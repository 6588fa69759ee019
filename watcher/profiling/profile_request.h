#pragma once

#include "base/file.h"
#include "base/step_identity.h"

namespace oomwhy {

// What a job's steps on one node share of its profile: a file that only root can open. It names the profile's
// directory, and their children take turns by its locks.
class ProfileRequest {
public:
    struct Content {
        std::string directory;
        bool is_for_all_steps = false; // As `oomwhy watch` asks. Otherwise each step goes by its own options.
    };

    ProfileRequest(const std::string& node_directory, const StepIdentity& where);

    std::optional<Content> read() const;
    // A directory that has been named stays.
    Reading<Descriptor> open(Content& wanted) const;
    void remove() const;

private:
    std::string node_directory_, path_, owner_;
};

// For the process that calls them, until it ends. Only one samples the whole job.
bool try_to_become_sampler(int request);
// Waits until no other is writing.
class WritersTurn {
public:
    explicit WritersTurn(int request);
    WritersTurn(const WritersTurn&) = delete;
    WritersTurn& operator=(const WritersTurn&) = delete;
    ~WritersTurn();

private:
    int request_;
};

// Has each watcher of this node read its job's request again. To any other process the signal is nothing.
void wake_watchers();
// Ready once that has happened.
Descriptor listen_for_waking();

} // namespace oomwhy
