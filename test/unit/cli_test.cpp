#include "base/escape.h"
#include "jobs/gather.h"
#include "slurm/config.h"
#include "slurm/plugstack.h"
#include "slurm/rows.h"
#include "summaries/phrases.h"
#include "support.h"
#include "text/message.h"

using namespace oomwhy;
using namespace oomwhy::test;

TEST_CASE("rows are split the same wherever the pipe cuts them, whatever a comment holds") {
    const std::size_t piece = GENERATE(1U, 7U, 1000U);
    std::vector<std::string> fields;
    RowSplitter rows(2, [&](const Row& row) { fields.insert(fields.end(), row.begin(), row.end()); });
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

namespace {

JobIdentity array_task() {
    JobIdentity job;
    job.id = {5, 13};
    job.raw_id = 21;
    job.user = "demo";
    job.name = "a*b";
    job.submission.directory = "/work";
    job.submission.batch_node = "n1";
    return job;
}

// The options and the script, each in brackets. Only "my job.sh" and "job.sh" are scripts.
std::string words_of(std::string_view line) {
    const SubmitLine parsed = parse_submit_line(line, [](const std::string& path) {
        return has_item("my job.sh,job.sh", path) ? std::optional(path) : std::nullopt;
    });
    std::string words;
    for (const SbatchOption& option : parsed.options)
        words += '[' + option.name + '|' + option.value.value_or("") + ']';
    for (const std::string& word : parsed.script) words += '[' + word + ']';
    return parsed.is_complete ? words : "incomplete";
}

} // namespace

TEST_CASE("an output's name is expanded as slurmstepd does") {
    const JobIdentity job = array_task();
    CHECK(expand_output_pattern("%x/%u-%A_%4a-%b-%J.%s.%t%%%q%", job, 0).path ==
          "/work/a*b/demo-5_0013-3-21.batch.0%%q%");
    CHECK(expand_output_pattern("/%99j", job, 0).path == "/0000000021");
    CHECK(expand_output_pattern("/a\\%j\\\\", job, 0).path == "/a%j\\");
    CHECK(expand_output_pattern("/%x-%N-%j", job, 0).glob == "/a\\*b-*-21");
    CHECK(expand_output_pattern("/%N", job, 0).glob.empty());
    CHECK(expand_output_pattern("%A.log", job, 0).is_shared_by_array);
    CHECK(!expand_output_pattern("%a.log", job, 0).names_job);
    CHECK(output_paths(job, 0, {}).at(0).path == "/work/slurm-5_13.out");
    CHECK(output_paths(job, 0, {{}, parse_script_options("#!/bin/sh\n#SBATCH -e 'a b' #c\ntrue\n#SBATCH -e late")})
              .at(0)
              .path == "/work/a b");
}

TEST_CASE("a submission's words are found again, or said to be lost") {
    CHECK(words_of("sbatch -J two words -Wa1-3 --mem 1G my job.sh -x") ==
          "[--job-name|two words][--wait|][--array|1-3][--mem|1G][my job.sh][-x]");
    CHECK(words_of("/usr/bin/sbatch -J job.sh --requeue job.sh") == "[--job-name|job.sh][--requeue|][job.sh]");
    CHECK(words_of("sbatch --wrap=hog  9; true") == "[--wrap|hog  9; true]");
    CHECK(words_of("sbatch --wrap hog 9 --mem=1G") == "incomplete");
    CHECK(words_of("sbatch --mem=1G gone.sh job.sh") == "incomplete");
    CHECK(words_of("sbatch --mem=1G") == "incomplete");
    CHECK(words_of("srun job.sh") == "incomplete");
}

TEST_CASE("words for a shell, and ranges for --array") {
    CHECK(shell_word("a/b-1.sh") == "a/b-1.sh");
    CHECK(shell_word("") == "''");
    CHECK(shell_word("it's \"$(x)\" ö") == "'it'\\''s \"$(x)\" ö'");
    CHECK(shell_word("a\n'\x1b") == "$'a\\x0a\\x27\\x1b'");
    CHECK(index_ranges({0, 1, 3, 4, 5, 9}) == "0,1,3-5,9");
}

TEST_CASE("a job's id reads back, and its tasks are known") {
    for (const char* text : {"5", "5_0", "7+1", "5_[1,4-10:3%2]"}) CHECK(JobId::parse(text).value().text() == text);
    for (const char* text : {"", "0", "x", "5_", "5_x", "5_[]", "5+", "5x", "-5", "5_[\x1b]", "99999999999"})
        CHECK(!JobId::parse(text));
    CHECK(JobId::parse("5_3.batch") == JobId{5, 3});
    CHECK(index_ranges(JobId::parse("5_[1,4-10:3%2]").value().indices()) == "1,4,7,10");
    CHECK(JobId{5}.indices().empty());
}

TEST_CASE("a message wraps between words, under its label") {
    const Message message = {
        "job 7 ran out of memory today", Code::job_limit, {{"next", "one two three four"}, {"empty", ""}}};
    CHECK(message_text(message, {"", 24}) ==
          "job 7 ran out of memory\n    today [job-limit]\n  next:    one two three\n           four");
}

TEST_CASE("an exit code that sacct may have cut is given both meanings") {
    oomwhy::Run run;
    run.exit_code = "9:0";
    CHECK(starts_with(exit_phrase(run), "exit code 9 or 137 (a shell's code for SIGKILL"));
    run.has_exact_exit_code = true;
    CHECK(exit_phrase(run) == "exit code 9");
    run.exit_code = "0:125";
    CHECK(exit_phrase(run).empty());
}

TEST_CASE("a record that outlived a requeue goes back to its run") {
    Job job;
    job.raw_id = 7;
    job.runs.resize(3);
    const auto run_with = [&job](const char* keys) {
        job.runs.back().comment = std::string("[oomwhy job-limit] x; node=n1 step=0 job=7 ") + keys;
        read_last_record(job);
        return job.hit_run() - job.runs.data();
    };
    CHECK(run_with("run=1") == 1);
    CHECK((run_with("run=1 stuck=QOSMaxMemoryPerJob") == 1 && job.stuck_reason() == "QOSMaxMemoryPerJob"));
    CHECK(run_with("run=2") == 2);
}
