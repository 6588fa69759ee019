#include "base/channel.h"

#include "base/arguments.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace oomwhy {
namespace {

constexpr std::size_t most_descriptors = 2;

struct alignas(cmsghdr) ControlBuffer {
    std::array<char, CMSG_SPACE(most_descriptors * sizeof(int))> bytes{};
};

ssize_t receive_into(const Descriptor& socket, std::string& bytes, std::vector<Descriptor>& descriptors, int flags) {
    iovec data = {bytes.data(), bytes.size()};
    ControlBuffer control;
    msghdr message{};
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    message.msg_control = control.bytes.data();
    message.msg_controllen = control.bytes.size();
    const ssize_t size = ::recvmsg(socket.number(), &message, flags | MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    const cmsghdr* header = size >= 0 ? CMSG_FIRSTHDR(&message) : nullptr;
    for (std::size_t at = 0; header != nullptr && CMSG_LEN(at) < header->cmsg_len; at += sizeof(int)) {
        int number = -1;
        std::memcpy(&number, CMSG_DATA(header) + at, sizeof number);
        descriptors.emplace_back(number);
    }
    return size;
}

} // namespace

std::pair<Channel, Channel> Channel::make_pair() {
    constexpr int room = 4 << 20; // For a wide job's nodes, or thousands of tasks' messages. It is only a limit.
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw std::system_error(errno, std::generic_category(), "socketpair");
    // The second passes the node's limit, which only slurmstepd may do.
    for (const int end : ends) {
        for (const int option : {SO_SNDBUF, SO_SNDBUFFORCE}) ::setsockopt(end, SOL_SOCKET, option, &room, sizeof room);
    }
    return {Channel(Descriptor(ends[0])), Channel(Descriptor(ends[1]))};
}

Reading<std::pair<Channel, pid_t>> Channel::start(const std::string& path, std::vector<std::string> words) {
    std::vector<std::string> environment;
    for (const std::string name : {"SLURM_CONF", "TZ", "LD_LIBRARY_PATH"}) {
        if (const char* value = std::getenv(name.c_str())) environment.push_back(name + '=' + value);
    }
    auto [ours, theirs] = make_pair();
    // A copy onto itself would stay close-on-exec.
    const Descriptor copy(::fcntl(theirs.descriptor(), F_DUPFD_CLOEXEC, inherited_descriptor + 1));
    posix_spawn_file_actions_t files;
    ::posix_spawn_file_actions_init(&files);
    ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDWR, 0);
    ::posix_spawn_file_actions_adddup2(&files, STDIN_FILENO, STDOUT_FILENO);
    ::posix_spawn_file_actions_adddup2(&files, STDIN_FILENO, STDERR_FILENO);
    ::posix_spawn_file_actions_adddup2(&files, copy.number(), inherited_descriptor);
    sigset_t signals;
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    ::sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes, &signals);
    ::sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes, &signals);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    pid_t pid = 0;
    const int error = ::posix_spawn(&pid, path.c_str(), &files, &attributes, pointers_to(words).data(),
                                    pointers_to(environment).data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&files);
    if (error != 0) return Failure::of_errno(path, error);
    return std::pair(std::move(ours), pid);
}

bool Channel::send_bytes(std::string bytes, const std::vector<int>& descriptors) const {
    iovec data = {bytes.data(), bytes.size()};
    ControlBuffer control;
    msghdr message{};
    message.msg_iov = &data;
    message.msg_iovlen = 1;
    if (const std::size_t size = std::min(descriptors.size(), most_descriptors) * sizeof(int); size > 0) {
        message.msg_control = control.bytes.data();
        message.msg_controllen = CMSG_SPACE(size);
        cmsghdr* header = CMSG_FIRSTHDR(&message);
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        header->cmsg_len = CMSG_LEN(size);
        std::memcpy(CMSG_DATA(header), descriptors.data(), size);
    }
    return ::sendmsg(socket_.number(), &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

std::optional<std::string> Channel::receive_bytes(std::chrono::milliseconds longest,
                                                  std::vector<Descriptor>* descriptors) {
    pollfd polled = {socket_.number(), POLLIN, 0};
    if (!socket_ || TEMP_FAILURE_RETRY(::poll(&polled, 1, static_cast<int>(longest.count()))) <= 0) return std::nullopt;
    const ssize_t size = ::recv(socket_.number(), nullptr, 0, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT);
    // A reset only says that the other end left something unread. What it sent is still there.
    if (size < 0 && errno == ECONNRESET) return receive_bytes(longest, descriptors);
    if (size == 0 || (size < 0 && errno != EAGAIN)) socket_ = {};
    if (size <= 0) return std::nullopt;

    std::string bytes(static_cast<std::size_t>(size), '\0');
    std::vector<Descriptor> unwanted;
    if (receive_into(socket_, bytes, descriptors != nullptr ? *descriptors : unwanted, 0) != size) return std::nullopt;
    return bytes;
}

Descriptor Channel::peek_descriptor() const {
    std::string bytes;
    std::vector<Descriptor> descriptors;
    receive_into(socket_, bytes, descriptors, MSG_PEEK);
    return descriptors.empty() ? Descriptor() : std::move(descriptors.front());
}

Channel Channel::shut_copy() const {
    ::shutdown(socket_.number(), SHUT_RD);
    return Channel(Descriptor(::fcntl(socket_.number(), F_DUPFD_CLOEXEC, 0)));
}

} // namespace oomwhy
