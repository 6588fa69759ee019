#pragma once

#include "base/file.h"
#include "base/wire.h"

#include <chrono>

namespace oomwhy {

// One end of a socket pair that carries whole messages, with descriptors. Sending never blocks.
class Channel {
public:
    // Where a program that `start` has run finds its end.
    static constexpr int inherited_descriptor = 3;

    Channel() = default;
    explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}
    // Throws if the system refuses.
    static std::pair<Channel, Channel> make_pair();

    // Runs a program in a process group of its own, and gives its id. It gets only the variables that slurmd needs.
    static Reading<std::pair<Channel, pid_t>> start(const std::string& path, std::vector<std::string> words);

    // False if the other end has gone, or has stopped reading.
    template <typename Message> bool send(Message message, const std::vector<int>& descriptors = {}) const {
        return send_bytes(Wire::encode(std::move(message)), descriptors);
    }
    // Nothing if none came in time, or if the other end has gone: this one is then closed.
    template <typename Message>
    std::optional<Message> receive(std::chrono::milliseconds longest, std::vector<Descriptor>* descriptors = nullptr) {
        const auto bytes = receive_bytes(longest, descriptors);
        return bytes ? Wire::decode<Message>(*bytes) : std::nullopt;
    }

    // A copy of the descriptor that came with the next message, which stays unread.
    Descriptor peek_descriptor() const;
    // From now on the other end cannot send. Gives what it has sent.
    template <typename Message> std::vector<Message> stop_receiving() const {
        std::vector<Message> messages;
        Channel rest = shut_copy();
        while (auto message = rest.receive<Message>({})) messages.push_back(*std::move(message));
        return messages;
    }

    bool is_open() const { return static_cast<bool>(socket_); }
    int descriptor() const { return socket_.number(); }

private:
    Channel shut_copy() const;
    bool send_bytes(std::string bytes, const std::vector<int>& descriptors) const;
    std::optional<std::string> receive_bytes(std::chrono::milliseconds longest, std::vector<Descriptor>* descriptors);

    Descriptor socket_;
};

} // namespace oomwhy
