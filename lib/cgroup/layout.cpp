#include "cgroup/layout.h"

#include "base/text.h"

namespace oomwhy {
namespace {

bool is_step_name(std::string_view name) {
    if (!consume(name, "step_") || name.empty()) return false;
    return name.find_first_not_of("0123456789+") == std::string_view::npos ||
           has_item("batch,extern,interactive", name);
}

} // namespace

std::optional<Membership> parse_membership(std::string_view text) {
    std::optional<Membership> unified;
    while (!text.empty()) {
        std::string_view line = take_until(text, '\n');
        const std::string_view hierarchy = take_until(line, ':');
        const std::string_view controllers = take_until(line, ':');
        if (!starts_with(line, "/")) continue;
        if (has_item(controllers, "memory")) return Membership{CgroupVersion::v1, std::string(line)};
        if (hierarchy == "0") unified = Membership{CgroupVersion::v2, std::string(line)};
    }
    return unified;
}

MountLine parse_mount_line(std::string_view line) {
    MountLine mount;
    for (int skipped = 0; skipped < 3; ++skipped) take_word(line);
    mount.root = take_word(line);
    mount.directory = take_word(line);
    while (!line.empty() && take_word(line) != "-") {}
    mount.type = take_word(line);
    take_word(line);
    mount.options = take_word(line);
    return mount;
}

std::optional<CgroupMount> find_mount(std::string_view mountinfo, const Membership& member,
                                      std::string_view controller) {
    std::optional<CgroupMount> found;
    while (!mountinfo.empty()) {
        const auto [root, directory, type, options] = parse_mount_line(take_until(mountinfo, '\n'));
        const bool has_controller =
            member.version == CgroupVersion::v2 ? type == "cgroup2" : type == "cgroup" && has_item(options, controller);
        // The widest view has the most limits in it.
        if (has_controller && is_within(member.path, root) && (!found || root.size() < found->root.size())) {
            found = CgroupMount{std::string(directory), std::string(root), has_item(options, "memory_localevents")};
        }
    }
    return found;
}

Reading<Membership> membership_in(const Reading<std::string>& text) {
    if (!text) return text.failure();
    if (auto member = parse_membership(*text)) return *std::move(member);
    return Failure{"/proc/PID/cgroup", "no memory controller", ENOTSUP};
}

Reading<CgroupMount> mount_in(const Reading<std::string>& mountinfo, const Membership& member) {
    if (!mountinfo) return mountinfo.failure();
    if (auto mount = find_mount(*mountinfo, member)) return *std::move(mount);
    return Failure{"/proc/self/mountinfo", "the memory controller is not mounted", ENOENT};
}

std::optional<StepCgroups> locate_step(const Membership& member) {
    std::string_view rest = member.path;
    std::string job;
    for (consume(rest, "/"); !rest.empty();) {
        const std::string name(take_until(rest, '/'));
        if (is_step_name(name) && !job.empty()) {
            std::string step = job;
            step += "/" + name;
            return StepCgroups{member.version, job, step, member.version == CgroupVersion::v2 ? step + "/user" : step};
        }
        job += "/" + name;
    }
    return std::nullopt;
}

Reading<MountedStep> find_step(const Reading<std::string>& membership, const Reading<std::string>& mountinfo) {
    const auto member = membership_in(membership);
    if (!member) return member.failure();
    const auto cgroups = locate_step(*member);
    if (!cgroups) return Failure{"the step", "it has no memory cgroup", ENOTSUP};
    const auto mount = mount_in(mountinfo, *member);
    return mount ? Reading<MountedStep>({*cgroups, *mount}) : mount.failure();
}

bool is_within(std::string_view path, std::string_view ancestor) {
    if (ancestor.empty() || !consume(path, ancestor)) return false;
    return ancestor == "/" || path.empty() || path.front() == '/';
}

std::vector<std::string> ancestors_of(std::string_view path) {
    std::vector<std::string> ancestors;
    while (path.size() > 1 && contains(path, "/")) {
        path = path.substr(0, path.rfind('/'));
        ancestors.emplace_back(path.empty() ? "/" : path);
    }
    return ancestors;
}

} // namespace oomwhy
