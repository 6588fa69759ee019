#include "support.h"

#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace oomwhy::test {

Record through_comment(const Incident& incident) {
    Incident placed = incident;
    if (placed.where.node.empty()) placed.where = {"n1", 7, "0", {}, {}};
    return read_record(encode_record({placed}), placed.where.job, false).value();
}

Tree::Tree(const Files& files)
    : root_(std::filesystem::canonical(std::filesystem::temp_directory_path()) / "oomwhy-XXXXXX") {
    if (::mkdtemp(root_.data()) == nullptr) throw std::runtime_error("mkdtemp");
    for (const auto& [path, text] : files) write(path, text);
}

Tree::~Tree() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
}

void Tree::write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    const Descriptor file(::open((root_ + path).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
    const auto size = static_cast<ssize_t>(text.size());
    if (::write(file.number(), text.data(), text.size()) != size || ::ftruncate(file.number(), size) != 0) {
        throw std::runtime_error("cannot write " + path);
    }
}

void Tree::remove(const std::string& path) const {
    std::filesystem::remove_all(root_ + path);
}

void Tree::damage(const std::string& path, Damage damage) const {
    remove(path);
    if (damage == Damage::empty) write(path, "");
    if (damage == Damage::malformed) write(path, "oom_kill -1\noom x\nanon\n12");
    if (damage == Damage::unreadable) std::filesystem::create_directory_symlink("/", root_ + path); // Even for root.
}

FakeKernelLog::FakeKernelLog() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw std::runtime_error("socketpair");
    }
    reader_ = Descriptor(ends[0]);
    writer_ = Descriptor(ends[1]);
}

void FakeKernelLog::add_record(const std::string& record) const {
    ::send(writer_.number(), record.data(), record.size(), MSG_NOSIGNAL);
}

void FakeKernelLog::add_line(const std::string& line) {
    add_record("3," + std::to_string(++sequence_) + ",1000,-;" + line + "\n");
}

Allocation allocation_of(std::uint64_t job_mib, std::uint64_t step_mib) {
    Allocation allocation;
    allocation.release = {24, 11};
    allocation.job = Bytes::mib(job_mib);
    allocation.step = Bytes::mib(step_mib != 0 ? step_mib : job_mib);
    allocation.controller =
        JobInfo{Bytes::mib(job_mib), 1, MemoryRequest{MemoryRequest::Per::node, Bytes::mib(job_mib)}, "", 0};
    allocation.site = SiteSettings{true, true};
    allocation.node_ram = Bytes::gib(256);
    allocation.node_swap = Bytes();
    return allocation;
}

std::vector<std::string> lines_of(const std::string& text) {
    std::vector<std::string> lines;
    for (std::string_view rest = text; !rest.empty();) lines.emplace_back(take_until(rest, '\n'));
    return lines;
}

void check_snapshot(const std::string& name, const std::string& text) {
    const std::string path = FIXTURES "/" + name;
    if (std::getenv("OOMWHY_UPDATE_SNAPSHOTS") != nullptr) std::ofstream(path) << text;
    INFO(name);
    CHECK(text == read_file(path).optional().value_or("(no snapshot)"));
}

} // namespace oomwhy::test
