#pragma once

#include "base/reading.h"

#include <fcntl.h>

#include <array>
#include <string_view>

namespace oomwhy {

class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor();

    // Always close-on-exec.
    static Reading<Descriptor> open(const std::string& path, int flags = O_RDONLY);

    explicit operator bool() const { return number_ >= 0; }
    int number() const { return number_; }

private:
    int number_ = -1;
};

Reading<std::string> read_file(const std::string& path);

// A small file that can be read again without opening or allocating anything, as inside a full cgroup.
class HeldFile {
public:
    using Buffer = std::array<char, 4096>;

    HeldFile() = default;
    explicit HeldFile(const std::string& path);

    // Empty if the file cannot be read, which no parser accepts.
    std::string_view read(Buffer& buffer) const;
    int number() const { return file_.number(); }

private:
    Descriptor file_;
};

} // namespace oomwhy
