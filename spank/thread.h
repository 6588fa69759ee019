#pragma once

#include "base/file.h"

#include <pthread.h>

#include <chrono>
#include <functional>
#include <memory>

namespace oomwhy {

// Starts a thread that takes none of slurmstepd's signals. Its stack is small, since slurmstepd_memlock_all charges
// all of it to the job.
pthread_t start_thread(const char* name, std::function<void()> body);

// Wakes a thread that polls it, from another thread or a forked process.
class Doorbell {
public:
    Doorbell();

    void ring() const;
    // Whether it has rung since the last call.
    bool answer() const;
    // Until it has rung, or the time is up. The ring stays, for others who wait.
    void wait(std::chrono::milliseconds longest) const;
    int descriptor() const { return file_.number(); }

private:
    Descriptor file_;
};

} // namespace oomwhy
