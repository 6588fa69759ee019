#include "commands/doctor/plugstack.h"
#include "slurm/config.h"
#include "slurm/rows.h"
#include "support.h"

using namespace oomwhy;
using namespace oomwhy::test;

TEST_CASE("rows are split the same wherever the pipe cuts them, whatever a comment holds") {
    const std::size_t piece = GENERATE(1U, 7U, 1000U);
    std::vector<std::string> fields;
    RowSplitter rows(2, [&](const RowSplitter::Row& row) { fields.insert(fields.end(), row.begin(), row.end()); });
    const std::string output = join({"1", "\na|b\n2|\x1f", "\n3", "", "\n"}, rows.delimiter());
    for (std::size_t at = 0; at < output.size(); at += piece) rows.add(output.substr(at, piece));
    CHECK(fields == std::vector<std::string>{"1", "\na|b\n2|\x1f", "3", ""});
    CHECK(rows.ended_cleanly());
    rows.add("4");
    CHECK(!rows.ended_cleanly());
}

TEST_CASE("plugstack.conf is read through includes, loops and comments") {
    const Tree tree(
        {{"/plugstack.conf", "#optional spank_oomwhy.so\r\ninclude plugstack.conf\ninclude d/*.conf # all\n"},
         {"/d/a.conf", "optional /lib/not_spank_oomwhy.so\n"},
         {"/d/b.conf", "\n\trequired  spank_oomwhy.so report=off#x\r\n"}});
    const auto line = find_plugin_line(tree.root() + "/plugstack.conf");
    CHECK(line->place == tree.root() + "/d/b.conf:2");
    CHECK(line->required);
    CHECK(line->arguments == std::vector<std::string>{"report=off"});
    CHECK(!line->unread_by_slurm);

    tree.write("/plugstack.conf", "include d/*.conf\r\n");
    CHECK(find_plugin_line(tree.root() + "/plugstack.conf")->unread_by_slurm ==
          tree.root() + "/plugstack.conf:1 ends with a carriage return");
}

TEST_CASE("scontrol's listing") {
    const SlurmConfig config(
        "SLURM_VERSION           = 20.11.6\nTaskPlugin              = task/affinity,task/cgroup\nPlugStackConfig = "
        "(null)\n"
        "ConstrainRAMSpace = yes\nConstrainSwapSpace = no\nAllowedRAMSpace = 80.5%\nAllowedSwapSpace = 0.0%\n"
        "MaxRAMPercent = 100.0%\nMaxSwapPercent = 100.0%\nMinRAMSpace = 30 MB\n");
    CHECK(!config.release().value().doubles_limits());
    CHECK(config.lists("TaskPlugin", "TASK/cgroup"));
    CHECK(config.value("PlugStackConfig").empty());
    CHECK(config.site()->allowed_ram_percent == 80.5);
    CHECK(config.site()->min_ram == Bytes::mib(30));
    CHECK(!SlurmConfig("ConstrainRAMSpace = yes\n").site());
}
