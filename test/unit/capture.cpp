#include "capture.h"

#include <filesystem>
#include <set>

namespace oomwhy::test {
namespace {

Capture load(const std::filesystem::path& path) {
    Capture capture;
    capture.name = (path.parent_path().filename() / path.stem()).string();
    capture.cause = cause_of(codes.find(path.stem().stem().string()));
    std::string membership;
    std::string kmsg;
    std::string* section = &kmsg;
    for (const std::string& line : lines_of(*read_file(path))) {
        std::string_view title = line;
        if (!consume(title, "=== ")) {
            section->append(line).append("\n");
            continue;
        }
        const std::string_view kind = take_until(title, ' ');
        Files& files = kind == "before" ? capture.before : kind == "after" ? capture.after : capture.notifications;
        section = kind == "membership" ? &membership : kind == "kmsg" ? &kmsg : &files[std::string(title)];
    }
    capture.member = parse_membership(membership).value();
    capture.cgroups = locate_step(capture.member).value();
    capture.records = lines_of(kmsg);
    return capture;
}

} // namespace

const std::vector<Capture>& captures() {
    static const std::vector<Capture> all = [] {
        const std::set<std::filesystem::path> paths(std::filesystem::recursive_directory_iterator(FIXTURES), {});
        std::vector<Capture> loaded;
        for (const auto& path : paths) {
            if (starts_with(path.parent_path().filename().string(), "linux-")) loaded.push_back(load(path));
        }
        return loaded;
    }();
    return all;
}

const Capture& capture_named(std::string_view name) {
    for (const Capture& capture : captures()) {
        if (capture.name == name) return capture;
    }
    throw std::runtime_error("no capture " + std::string(name));
}

} // namespace oomwhy::test
