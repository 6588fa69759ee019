#include "capture.h"
#include "marks/channel.h"
#include "task/marks.h"
#include "task/own_cgroup.h"

#include <unistd.h>

#include <thread>

using namespace oomwhy;
using namespace oomwhy::test;

namespace {

constexpr KillTime much_later = {UINT64_MAX, UINT64_MAX};

struct Process {
    Tree tree;
    std::string membership;
    Reading<std::string> mountinfo;

    explicit Process(const Capture& capture) : tree(capture.after) {
        const bool is_v1 = capture.member.version == CgroupVersion::v1;
        membership = (is_v1 ? "4:memory:" : "0::") + capture.member.path + "\n";
        mountinfo = "1 2 0:3 / " + tree.root() + (is_v1 ? " rw - cgroup none rw,memory\n" : " rw - cgroup2 none rw\n");
    }
    OwnView view() const {
        return {membership, mountinfo, [] { return false; }};
    }
};

} // namespace

TEST_CASE("a process learns its tightest limit and its step's kills") {
    const std::string kernel = GENERATE("linux-6.12-v2", "linux-6.1-v1");
    oomwhy_memory_info info{};
    std::uint64_t kills = 0;
    const Process in_step(capture_named(kernel + "/step-limit"));
    CHECK(read_own_memory(in_step.view(), info) == OOMWHY_OK);
    CHECK(info.limit == 100U << 20U);
    CHECK(info.owner == OOMWHY_OWNER_STEP);
    CHECK(read_own_kills(in_step.view(), kills) == OOMWHY_OK);
    CHECK(kills == 1);

    const Capture& streaming = capture_named(kernel + "/healthy");
    Process process(streaming);
    CHECK(read_own_memory(process.view(), info) == OOMWHY_OK);
    CHECK(info.owner == OOMWHY_OWNER_JOB);
    CHECK(info.used > 45U << 20U);
    CHECK(info.available > 35U << 20U);

    const auto damage = GENERATE(Damage::missing, Damage::empty, Damage::unreadable, Damage::malformed);
    process.tree.damage(streaming.cgroups.job + "/" + std::string(memory_files(streaming.member.version).limit),
                        damage);
    CHECK(read_own_memory(process.view(), info) == OOMWHY_UNREADABLE);
    process.membership = "0::/user.slice\n";
    CHECK(read_own_memory(process.view(), info) == OOMWHY_NOT_IN_JOB);
    process.membership = "4:memory:/system.slice\n3:freezer:/slurm/job_1/step_0\n";
    CHECK(read_own_memory(process.view(), info) == OOMWHY_NO_LIMIT);
}

TEST_CASE("bad arguments get their code") {
    oomwhy_memory_info info{};
    CHECK(oomwhy_memory(&info, 8) == OOMWHY_BAD_ARGUMENT);
    CHECK(oomwhy_memory(nullptr, sizeof info) == OOMWHY_BAD_ARGUMENT);
    CHECK(oomwhy_kills(nullptr) == OOMWHY_BAD_ARGUMENT);
    CHECK(oomwhy_mark(nullptr) == OOMWHY_BAD_ARGUMENT);
    CHECK(sizeof info == 40);
}

TEST_CASE("marks") {
    const auto channel = MarkChannel::create(9);
    const std::string variable = *channel->hand_to_task(8);
    const Descriptor inherited(std::stoi(variable));
    marks::Slot* slot = map_mark_slot(variable);
    REQUIRE(slot != nullptr);

    SECTION("the last one stands, in its own slot, cut between characters") {
        for (int round = 0; round < 20; ++round) write_mark(*slot, std::to_string(round).c_str());
        CHECK(channel->read(8, much_later) == "19");
        CHECK(!channel->read(7, much_later));
        CHECK(!channel->read(9, much_later));
        write_mark(*slot, (std::string(119, 'x') + "ö and more").c_str());
        CHECK(channel->read(8, much_later) == std::string(119, 'x'));
        write_mark(*slot, "");
        CHECK(!channel->read(8, much_later));
    }
    SECTION("one that was made after the kill is not shown") {
        const auto tick = [] {
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
            return marks::now();
        };
        write_mark(*slot, "before");
        const std::uint64_t kill = tick();
        tick();
        write_mark(*slot, "after");
        CHECK(channel->read(8, {kill, kill}) == "before");
        CHECK(!channel->read(8, {kill, tick()}));
    }
    SECTION("writers that meet leave no mixture") {
        const auto writer = [slot](char letter) {
            for (int round = 0; round < 20000; ++round) write_mark(*slot, std::string(100, letter).c_str());
        };
        std::thread first(writer, 'a');
        std::thread second(writer, 'b');
        int mixtures = 0;
        for (int round = 0; round < 5000; ++round) {
            const std::string mark = channel->read(8, much_later).value_or(std::string(100, 'a'));
            mixtures += mark == std::string(100, mark[0]) ? 0 : 1;
        }
        first.join();
        second.join();
        CHECK(mixtures == 0);
    }
    SECTION("the descriptor alone names the slot, until its position is moved") {
        CHECK(find_mark_channel(false) == variable);
        ::lseek(inherited.number(), 1024, SEEK_SET);
        CHECK(!find_mark_channel(false));
    }
    SECTION("a reused descriptor, or a slot beyond the end, is not mapped") {
        CHECK(map_mark_slot(variable.substr(0, variable.size() - 1) + "9") == nullptr);
        const Tree tree(Files{{"/mine", std::string(16384, '-')}});
        ::dup2(Descriptor::open(tree.root() + "/mine", O_RDWR)->number(), inherited.number());
        CHECK(map_mark_slot(variable) == nullptr);
    }
}
