#pragma once

#include <pthread.h>

#include <csignal>
#include <memory>
#include <thread>

namespace oomwhy {

// A thread that takes none of slurmstepd's signals.
template <typename Body> std::thread start_thread(const char* name, Body body) {
    sigset_t all;
    sigset_t before;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    const std::unique_ptr<sigset_t, void (*)(sigset_t*)> restore(
        &before, [](sigset_t* mask) { ::pthread_sigmask(SIG_SETMASK, mask, nullptr); });
    return std::thread([name, body = std::move(body)]() mutable {
        ::pthread_setname_np(::pthread_self(), name);
        body();
    });
}

} // namespace oomwhy
