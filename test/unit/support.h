#pragma once

#include "base/file.h"
#include "base/text.h"
#include "model/comment.h"

#if CATCH_MAJOR == 2
#include <catch2/catch.hpp>
#else
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#endif

#include <map>
#include <ostream>

namespace oomwhy {

inline std::ostream& operator<<(std::ostream& stream, Bytes size) {
    return stream << size.count() << " B";
}

namespace test {

// What is left of it in a comment.
Record through_comment(const Incident& incident);

inline Bytes mib(std::uint64_t count) {
    return Bytes::mib(count);
}

using Files = std::map<std::string, std::string>;

enum class Damage { missing, empty, unreadable, malformed };

// A temporary directory of files, whose paths start with "/".
class Tree {
public:
    explicit Tree(const Files& files = {});
    Tree(const Tree&) = delete;
    Tree& operator=(const Tree&) = delete;
    ~Tree();

    const std::string& root() const { return root_; }
    // In place, as the kernel changes a cgroup's file under an open descriptor.
    void write(const std::string& path, const std::string& text) const;
    void remove(const std::string& path) const;
    void damage(const std::string& path, Damage damage) const;

private:
    std::string root_;
};

// Like /dev/kmsg: each read gives one record.
class FakeKernelLog {
public:
    FakeKernelLog();
    Descriptor take_reader() { return std::move(reader_); }
    void add_record(const std::string& record) const;
    void add_line(const std::string& line);

private:
    Descriptor reader_, writer_;
    int sequence_ = 0;
};

// A job of `job_mib` on one node of Slurm 24.11, with the example cgroup.conf.
Allocation allocation_of(std::uint64_t job_mib, std::uint64_t step_mib = 0);

std::vector<std::string> lines_of(const std::string& text);
// Set OOMWHY_UPDATE_SNAPSHOTS=1 to rewrite the file instead.
void check_snapshot(const std::string& name, const std::string& text);

} // namespace test
} // namespace oomwhy
