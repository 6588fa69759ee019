#pragma once

#include "base/reading.h"

#include <fcntl.h>

#include <array>
#include <string_view>
#include <vector>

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
// From where the descriptor stands. `name` is for a failure.
Reading<std::string> read_rest(const Descriptor& file, const std::string& name);
// Up to `most` bytes of a regular file. Anything else is refused unopened, so that a FIFO or a device cannot hang it.
enum class FilePart { start, end };
Reading<std::string> read_part_of_file(const std::string& path, FilePart part, std::size_t most);
// In one write, to a file that exists, as a cgroup's parameter is set.
std::optional<Failure> write_to_file(const std::string& path, std::string_view text);
// Empty if it cannot be read. It has "." and ".." too.
std::vector<std::string> names_in_directory(const std::string& path);
std::vector<std::string> files_matching(const std::string& pattern, bool expands_braces = false);
// Leaves the standard three, and these.
void close_all_descriptors_but(const std::vector<int>& kept);

// A small file that can be read again, or polled, without opening or allocating anything.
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
