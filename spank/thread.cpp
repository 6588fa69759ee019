#include "thread.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <csignal>

namespace oomwhy {

pthread_t start_thread(const char* name, std::function<void()> body) {
    constexpr std::size_t stack_size = 256U << 10U;
    auto owned = std::make_unique<std::function<void()>>([name, body = std::move(body)] {
        ::pthread_setname_np(::pthread_self(), name);
        body();
    });
    const auto run = [](void* function) -> void* {
        (*std::unique_ptr<std::function<void()>>(static_cast<std::function<void()>*>(function)))();
        return nullptr;
    };
    pthread_attr_t attributes;
    ::pthread_attr_init(&attributes);
    ::pthread_attr_setstacksize(&attributes, stack_size);
    sigset_t all;
    sigset_t before;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread{};
    const int error = ::pthread_create(&thread, &attributes, run, owned.get());
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    ::pthread_attr_destroy(&attributes);
    if (error != 0) throw std::system_error(error, std::generic_category(), "pthread_create");
    static_cast<void>(owned.release()); // NOLINT(bugprone-unused-return-value): the thread has it now.
    return thread;
}

Doorbell::Doorbell() : file_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!file_) throw std::system_error(errno, std::generic_category(), "eventfd");
}

void Doorbell::ring() const {
    ::eventfd_write(file_.number(), 1);
}

bool Doorbell::answer() const {
    eventfd_t rings = 0;
    return ::eventfd_read(file_.number(), &rings) == 0;
}

void Doorbell::wait(std::chrono::milliseconds longest) const {
    pollfd polled = {file_.number(), POLLIN, 0};
    ::poll(&polled, 1, static_cast<int>(longest.count()));
}

} // namespace oomwhy
