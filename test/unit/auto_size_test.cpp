// Sizes at submission, apart from Slurm. What Slurm makes of them is in test/cluster/test_auto*.py.
#include "policy/array_size.h"
#include "policy/input_sizing.h"
#include "submitting/input_size.h"
#include "submitting/request_bounds.h"
#include "submitting/size_choice.h"
#include "submitting/without_plugin.h"
#include "support.h"

using namespace oomwhy;
using namespace oomwhy::test;

namespace {

SbatchCall call_of(std::string_view line, const std::string& script = "#!/bin/sh\n", const Variables& variables = {}) {
    std::vector<std::string> words;
    while (!trim(line).empty()) words.emplace_back(take_word(line));
    SbatchCall call =
        parse_sbatch_call(words, variables, "/work", [](const std::string& word) { return ends_with(word, ".sh"); });
    call.set_script(script);
    return call;
}

SiteFacts site_with(const std::string& config, const std::string& partition = "") {
    return parse_site_facts(SlurmConfig("SelectTypeParameters = CR_CORE_MEMORY\n" + config),
                            "PartitionName=main Default=YES QoS=N/A " + partition + "\n");
}

std::string own_request_of(const SbatchCall& call, const SiteFacts& site = site_with("")) {
    const auto request = own_request(call, site);
    return request ? request_phrase(*request) : request.failure().reason;
}

std::string group_name_of(std::string_view line) {
    const auto group = group_of(names_of(call_of(line), ""));
    return group ? group->name : "none";
}

RunNeed peak_with_input(std::uint64_t peak, std::uint64_t input) {
    return {RunNeed::Kind::peak, mib(peak), mib(9000), false, {}, mib(input)};
}

struct AutoCase {
    AutoCase() {
        question.own.size = mib(800);
        question.group_name = "align";
        question.inputs = {std::nullopt};
    }
    PastRun& add(RunNeed::Kind kind, std::uint64_t size, std::uint64_t had) {
        const auto time = static_cast<std::time_t>(question.runs.size() + 1);
        PastRun& run = question.runs.emplace_back();
        run.shown_id = std::to_string(time);
        run.layout = "1c1n";
        run.end = time;
        run.has_failed = kind == RunNeed::Kind::killed || kind == RunNeed::Kind::unfinished;
        run.has_completed = !run.has_failed;
        run.had[0] = mib(had);
        run.evidence = {RunEvidence{{kind, mib(size), mib(had), kind == RunNeed::Kind::killed},
                                    {},
                                    {static_cast<std::uint32_t>(time)},
                                    1,
                                    time,
                                    time}};
        return run;
    }
    SizeChoice choice() const {
        return choose_size(question, [this](Bytes, Bytes) { return ceiling; });
    }
    std::uint64_t size() const { return choice().sizes.at(0).whole_mib(); }

    SizeQuestion question;
    Bytes ceiling = Bytes::unlimited();
};

TaskRun task_that_peaked(std::uint32_t id, std::uint64_t peak, std::optional<Bytes> input = {}) {
    Record record = {NodePeak{{}, {mib(peak)}, {}}};
    record.size_keys.input = input;
    return {id, RunState::completed, mib(1000), record};
}

} // namespace

TEST_CASE("a job's own request is found as sbatch finds it") {
    const std::string script = "#!/bin/sh\n#SBATCH --mem=1g # or 2G\n\n#SBATCH -c 4\ntrue\n#SBATCH --mem=9G\n";
    CHECK(own_request_of(call_of("a.sh --mem=5", script)) == "--mem=1G");
    CHECK(own_request_of(call_of("--unknown a.sh", script, {{"SBATCH_MEM_PER_NODE", "2G"}})) == "--mem=2G");
    CHECK(own_request_of(call_of("--unknown value --mem-per-c 70 a.sh", script)) == "--mem-per-cpu=70M");
    CHECK(contains(own_request_of(call_of("a.sh", script, {{"SBATCH_MEM_PER_CPU", "2G"}})), "two kinds"));
    CHECK(contains(own_request_of(call_of("a.sh", script), site_with("MaxMemPerCPU = 200")), "MaxMemPerCPU"));
    CHECK(own_request_of(call_of("a.sh", script), site_with("MaxMemPerCPU = 256")) == "--mem=1G");
    CHECK(own_request_of(call_of("a.sh"), site_with("DefMemPerNode = 90", "DefMemPerCPU=50")) == "--mem-per-cpu=50M");
    CHECK(contains(own_request_of(call_of("a.sh")), "no plain default"));
    CHECK(contains(own_request_of(call_of("--mem=4 a.sh"), site_with("SchedulerParameters = default_gbytes")), "unit"));
    CHECK(contains(own_request_of(call_of("-p main,other --mem=4G a.sh")), "partition"));
    CHECK(reason_to_stay_out(call_of("--mem=1G : --mem=2G a.sh")));
    CHECK(reason_to_stay_out(call_of("a.sh", "#!/bin/sh\n#SBATCH --mem=1G\n#SBATCH hetjob\n")));
    CHECK(!reason_to_stay_out(call_of("a.sh :", script)));
}

TEST_CASE("a job's layout follows from its options") {
    const auto layout = [](std::string_view line) { return layout_of(call_of(line)).text(); };
    CHECK(layout("a.sh") == "1c1n");
    CHECK(layout("-c4 -n 3 a.sh") == "12c1n");
    CHECK(layout("-N2-4 --ntasks-per-node=8 --gres=gpu:a100:2,nic a.sh") == "16c2n4g");
    CHECK(layout("-G a100:2 --cpus-per-gpu=3 a.sh") == "6c1n2g");
    CHECK(layout("--ntasks-per-node=0 -N x a.sh") == "0c1n");
    CHECK(layout("--hint=nomultithread a.sh") != layout("a.sh"));
}

TEST_CASE("only a job that can be made good is lowered") {
    Settings choices;
    choices.retries = 2;
    const auto reason = [&](const SbatchCall& call, const std::string& config = "") {
        return reason_not_to_lower(call, choices, site_with(config)).value_or("");
    };
    CHECK(reason(call_of("a.sh", "#!/bin/sh\n# srun --mem=1G\nsrun x\ny --mem=3\n")).empty());
    CHECK(contains(reason(call_of("a.sh", "#!/bin/sh\nsrun -n1 \\\n  --mem=1G x\n")), "srun"));
    CHECK(contains(reason(call_of("a.sh"), "JobRequeue = 0"), "--requeue"));
    CHECK(contains(reason(call_of("--export=ALL,OOMWHY_RETRY=0 a.sh")), "--export"));
    CHECK(reason(call_of("--requeue a.sh"), "JobRequeue = 0").empty());
    CHECK(contains(reason(call_of("a.sh", "#!/bin/sh\n", {{"SBATCH_NO_REQUEUE", ""}})), "--no-requeue"));
    apply_user_choices(choices, {{}, {}, " Workflow"});
    CHECK(reason(call_of("--no-requeue a.sh")).empty());
    CHECK(choices.retries == 0);
}

TEST_CASE("a group is a name with its script, a rule or a process") {
    CHECK(group_name_of("dir/a.sh") == "a.sh");
    CHECK(group_name_of("--wrap true") == "none");
    CHECK(group_name_of("/dev/stdin") == "none");
    CHECK(group_name_of("-J fit --wrap true") == "fit");
    CHECK(group_name_of("-J 7e --comment rule_align_wildcards_s1 /dev/stdin") == "rule align");
    CHECK(group_name_of("-J 7e -o .snakemake/slurm_logs/rule_align/%j.log --wrap true") == "rule align");
    CHECK(group_name_of(".snakemake/tmp.x/snakejob.align.7.sh") == "rule align");
    CHECK(group_name_of("-J nf-RNA_ALIGN_(s_(1)) .command.run") == "RNA_ALIGN");
    CHECK(group_name_of("-J nf-INDEX .command.run") == "INDEX");
    const auto digest = [](const JobNames& names) { return group_of(names).value().digest; };
    CHECK(digest({"a", "/one/a.sh", "", "/x"}) == digest({"a", "/one/a.sh", "", "/y"}));
    CHECK(digest({"a", "/one/a.sh", "", "/x"}) != digest({"a", "/two/a.sh", "", "/x"}));
    CHECK(digest({"1", "", "sort", "/x", "flow"}) == digest({"2", "", "sort", "/y", "flow"}));
    CHECK(digest({"1", "", "sort", "/x", "flow"}) != digest({"1", "", "call", "/x", "flow"}));
    CHECK(digest_text("a") == "af63dc4c8601ec8c"); // Records keep it.
}

TEST_CASE("every doubt falls back to the request as written") {
    using Kind = RunNeed::Kind;
    AutoCase one;
    CHECK(one.size() == 800);
    one.add(Kind::peak, 100, 800);
    CHECK(one.size() == 190);
    CHECK(one.choice().reason == "1 run of \"align\" peaked at 100 MiB");
    SECTION("another layout") {
        one.question.layout.cpus = 2;
    }
    SECTION("more nodes than it asked for") {
        one.question.runs[0].nodes = 2;
    }
    SECTION("a kill with less") {
        one.add(Kind::killed, 400, 190);
    }
    SECTION("a failure with less") {
        one.add(Kind::unfinished, 10, 190);
    }
    SECTION("a step with a part") {
        one.question.runs[0].has_smaller_step = true;
    }
    SECTION("a site that may not retry") {
        one.question.needs_proof_of_retry = true;
    }
    SECTION("a workflow's second try") {
        one.question.sample_lowered_at = 2;
    }
    SECTION("a site that allows no less") {
        one.question.floor = mib(800);
    }
    SECTION("the sample's own failure, before another's success") {
        one.add(Kind::killed, 400, 190);
        one.add(Kind::peak, 100, 190).sample = 1;
    }
    CHECK(one.size() == 800);
}

TEST_CASE("a request is raised only on evidence, and within the ceiling") {
    AutoCase one;
    one.add(RunNeed::Kind::enough, 4000, 4000);
    CHECK(one.size() == 800);
    one.question.runs.clear();
    one.add(RunNeed::Kind::killed, 1800, 800);
    one.question.reason_not_to_lower = "it has no retry";
    CHECK(one.size() == 1800);
    one.ceiling = mib(1000);
    CHECK(one.size() == 1000);
    one.ceiling = mib(100);
    CHECK(one.size() == 800);
}

TEST_CASE("the size follows an input that has predicted the peaks") {
    std::vector<RunNeed> runs;
    for (std::uint64_t input = 1; input <= 20; ++input) runs.push_back(peak_with_input(100 + 200 * input, input));
    const auto size = [&](std::optional<Bytes> input) { return InputSizing(runs).size_for(input).value(); };
    CHECK(size(mib(5)).request == mib(1300));
    CHECK(size(Bytes()).request == size(mib(1)).request);
    CHECK(size(mib(100)).request > mib(20100).percent(140));
    CHECK(size({}).request == size_request(runs).value().request);

    for (RunNeed& run : runs) run.size = mib(1000 + run.input->whole_mib() % 3 * 500);
    CHECK(size(mib(5)).input == Sizing::Input::nothing);
    CHECK(size(mib(100)).input == Sizing::Input::nothing);
    CHECK(size_within_guess(size(mib(1000)), size({}).request, mib(8000)) == mib(8000));
}

TEST_CASE("an input is files, directories and patterns") {
    const Tree tree(Files{{"/in[1]/a.fq", "12345"}, {"/in[1]/b.fq", "123"}, {"/in[1]/d/c", "1"}, {"/in[1]/x,y", "12"}});
    const auto size = [&](const std::string& paths) {
        const auto found = measure_input(paths, tree.root() + "/in[1]");
        return found ? std::to_string(found->count()) : found.failure().source;
    };
    CHECK(size(".") == "11");
    CHECK(size("*.fq") == "8");
    CHECK(size("{a,b}.fq") == "8");
    CHECK(size("x,y") == "2");
    CHECK(size("a.fq, d") == "6");
    CHECK(size("a.fq,*.bam") == "*.bam");
    CHECK(!measure_input(".", tree.root(), Time()));
    CHECK(*expand_input("%a-%3a-%2%%-100%", 7, {"x", "y"}) == "7-007-y%-100%");
    CHECK(!expand_input("s%a", std::nullopt, {}));
    CHECK(!expand_input("%1", 7, {}));
    CHECK(encode_task_inputs({{0, Bytes(77)}, {1, mib(20)}, {5, Bytes::kib(3)}}) == "77B,20M,5:3K");
}

TEST_CASE("a record keeps what was settled at submission") {
    SizePlan plan = {{"af63dc4c8601ec8c", "4c1n", MemoryRequest{MemoryRequest::Per::cpu, mib(2048)}, Bytes(1025)}};
    Record record = {NodePeak{{"n1", 7, "batch", {}, {}, 0}, {mib(100)}, mib(400)}};
    record.size_keys = decode_size_plan(encode_size_plan(plan) + " later=1").keys;
    const std::string text = encode_record(record);
    CHECK(
        ends_with(text, "job=7 requested=2G requested_as=mem-per-cpu input=1025B layout=4c1n group=af63dc4c8601ec8c"));
    CHECK(encode_record(split_comment("mine " + text, 7).record.value()) == text);
    CHECK(split_comment("mine " + text, 7).own_text == "mine");
    CHECK(decode_size_plan("group=a|b\"c layout= requested=mem:0 input=x").keys.group == "a_b_c");
    CHECK(!decode_size_plan("requested=mem:0").keys.requested);
}

TEST_CASE("an array's waiting tasks get what the ended ones showed") {
    SizePlan plan = decode_size_plan("requested=mem:1000M");
    std::vector<TaskRun> runs;
    for (std::uint32_t id = 1; id <= 4; ++id) runs.push_back(task_that_peaked(id, 100, mib(10)));
    const auto size = [&] { return size_shown_by_tasks(runs, plan, 1).value_or(MemoryRequest()).size.whole_mib(); };
    CHECK(size() == 0);
    runs.push_back(task_that_peaked(5, 100, mib(10)));
    CHECK(size() == 150);
    SECTION("unless a larger input is to come") {
        plan.largest_input = mib(40);
        CHECK(size() == 600);
    }
    SECTION("or a task has failed with less") {
        runs.push_back({6, RunState::failed, mib(150)});
        CHECK(size() == 1000);
    }
    CHECK(learners_among(JobId{0, {}, {}, "0-40:2"}.indices()) == Indices{8, 18, 38});
    CHECK(learners_among(JobId{0, {}, {}, "1-100000"}.indices()).size() == 10);
    CHECK(!is_worth_an_update({{}, mib(140)}, {{}, mib(150)}, plan));
    CHECK(!is_worth_an_update({{}, mib(140)}, {{}, mib(2000)}, plan)); // Its owner has raised it.
}

TEST_CASE("tasks share a few sizes, and none gets less than its own") {
    const auto classes = classes_of_tasks({1, 2, 3, 4, 5}, {mib(100), mib(900), mib(110), mib(500), mib(100)}, 2);
    CHECK(classes == std::map<Bytes, Indices>{{mib(110), {1, 3, 5}}, {mib(900), {2, 4}}});
}

TEST_CASE("the lowest limit of a job's QOS and accounts holds") {
    const auto all = parse_accounted_limits(
        "ClusterName=c Account=root UserName= ID=1 ParentAccount= GrpTRES=cpu=N(0),mem=9000(80) MaxTRESPJ=\n"
        "ClusterName=c Account=lab UserName= ID=2 ParentAccount=root(1) GrpTRES=mem=N(0) MaxTRESPJ=\n"
        "ClusterName=c Account=other UserName= ID=3 ParentAccount=root(1) GrpTRES=mem=10(0)\n"
        "ClusterName=c Account=lab UserName=demo(1000) ID=4 ParentAccount= MaxTRESPN=cpu=2,mem=4000\n"
        "QOS=debug(2) MaxTRESPJ=mem=200,billing=5 Account Limits lab MaxTRESPA=mem=N(0)\nQOS=normal(1) MaxTRESPJ= "
        "MinTRESPJ=mem=70\n");
    CHECK(lowest_limits(all, "normal", "").in_all == mib(9000));
    CHECK(lowest_limits(all, "normal", "").on_node == mib(4000));
    CHECK(lowest_limits(all, "normal", "").least_in_all == mib(70));
    CHECK(!lowest_limits(all, "normal", "lab").has_other_limit);
    CHECK(lowest_limits(all, "normal,debug", "lab").in_all == mib(200));
    CHECK(lowest_limits(all, "debug", "lab").has_other_limit);
    CHECK(default_account(all).empty());
    CHECK(default_account(parse_accounted_limits("ClusterName=c Account=other UserName=demo(1000) DefAssoc=No\n"
                                                 "ClusterName=c Account=lab UserName=demo(1000) DefAssoc=Yes")) ==
          "lab");
}

TEST_CASE("a stream of submissions shares four queries a minute, and a pause brings a new one") {
    const auto queries_for = [](Time gap, int submissions) {
        Refresh refresh;
        int queries = 0;
        for (Time now(1'000'000); submissions-- > 0; now += gap) {
            if (is_recent_enough(refresh, now - gap, now)) continue;
            ++queries;
            refresh.queries.spend(now);
            refresh.answered = refresh.began = now;
        }
        return queries;
    };
    CHECK(queries_for(Time(60), 1000) == 4);
    CHECK(queries_for(Time(3000), 10) == 10);
    CHECK(queries_for(Time(3000), 1000) < 500);
}

TEST_CASE("without the plugin, sbatch gets a script that has none of its options") {
    CHECK(script_without_oomwhy_options("#!/bin/sh\n#SBATCH --oomwhy-auto\n#SBATCH -c 2 # two\n"
                                        "#SBATCH --oomwhy-input a\\ b -J 'x \"y'\necho --oomwhy-auto\n") ==
          "#!/bin/sh\n#SBATCH\n#SBATCH -c 2 # two\n#SBATCH \"-J\" \"x \\\"y\"\necho --oomwhy-auto\n");
    CHECK(variables_for_options(call_of("--oomwhy=always a.sh"))->begin()->second == "always");
    CHECK(!variables_for_options(call_of("--oomwhy-retry=x a.sh")));
}

TEST_CASE("--oomwhy is not taken for the start of a longer option") {
    const auto find = [](const std::string& path) { return path == "a.sh" ? std::optional(path) : std::nullopt; };
    CHECK(parse_submit_line("sbatch --oomwhy=always a.sh", find).options.at(0).name == "--oomwhy");
}
