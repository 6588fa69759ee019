// Profiles: their lines, their thinning, their stages and their drawing.
#include "base/json_reader.h"
#include "bench/simulated_profile.h"
#include "following/view_text.h"
#include "fuzz/profile_property.h"
#include "policy/program_name.h"
#include "profiles/data.h"
#include "profiles/drawing.h"
#include "profiles/words.h"
#include "support.h"

#include <random>

using namespace oomwhy;
using namespace oomwhy::test;
using namespace std::chrono_literals;

namespace {

struct Phase {
    const char *mark, *program;
    Time length;
    std::uint64_t mib;
};

SimulatedJob job_of_phases(const std::vector<Phase>& phases) {
    return [phases, marked = std::size_t{0}](Time age, NodeProfile& gathered) mutable {
        std::size_t index = 0;
        Time start{};
        while (index + 1 < phases.size() && age >= start + phases[index].length) start += phases[index++].length;
        const Phase& phase = phases[index];
        if (std::exchange(marked, index + 1) != index + 1 && *phase.mark != '\0')
            gathered.marks.push_back({simulated_start + start, phase.mark, "batch"});
        gathered.samples.push_back(
            {simulated_start + age, mib(phase.mib), {}, {}, {{phase.program, "batch", 1, mib(phase.mib)}}});
    };
}

NodeProfile profile_of_phases(const std::vector<Phase>& phases, std::uint32_t nodes = 1) {
    Time length{};
    for (const Phase& phase : phases) length += phase.length;
    return decode_profile(simulate_profile({7, 0, nodes, "pipeline", "n1"}, length, job_of_phases(phases)).text)
        .profile;
}

std::string stages_in_words(const std::vector<Stage>& stages) {
    std::vector<std::string> words;
    words.reserve(stages.size());
    for (const Stage& stage : stages) {
        words.push_back(stage_name(stage) + '@' + stage.node + ' ' + slurm_size(stage.peak) + ' ' +
                        (stage.largest ? stage.largest->name : "-"));
    }
    return join(words, "; ");
}

std::string stored_profile() {
    return *read_file(FIXTURES "/profile-1/n1.run0.jsonl");
}

std::string named_by(const char* name, std::string line) {
    std::replace(line.begin(), line.end(), ' ', '\0');
    return program_name(name, line + '\0');
}

} // namespace

TEST_CASE("profile: JSON is read as any writer may spell it") {
    JsonReader json(" {\"x\" : [1.5e3, {\"y\":null}, false], \"text\":\"a\\\"\\\\\\n\\u00e9\\ud83d\\ude00\\ud800\"}\r");
    std::string text;
    json.object([&](std::string_view key) { key == "text" ? void(text = json.text()) : json.skip(); });
    CHECK((json.has_succeeded() && text == "a\"\\\n\u00e9\U0001f600\ufffd"));
    for (const std::string& bad : std::vector<std::string>{"{", "{\"a\"}", "[1,]", "\"a\\", "{}x",
                                                           std::string(99, '[') + std::string(99, ']')}) {
        JsonReader reader(bad);
        reader.skip();
        CHECK(!reader.has_succeeded());
    }
}

TEST_CASE("profile: every entry is read back as it was written") {
    NodeProfile node;
    node.header = {7, 1, 2, "a \"name\"\n", "n1"};
    node.samples = {{5s, mib(9), mib(2), mib(1), {{"python3 x.py", "0", 3, mib(6)}}}, {6s, mib(50), {}, {}, {}, true}};
    node.limits = {{4s, mib(100)}};
    node.steps = {{"batch", 4s}, {"0", 5s, 7s, mib(40), mib(60), {{5s, mib(8)}}}};
    node.marks = {{5s, "\u00e9\t", "batch"}};
    node.kills = {{7s, Cause::step_limit, "hog", "0"}};
    const std::string text = encode_profile_header(node.header) + encode_profile_entries(node);
    const DecodedProfile decoded = decode_profile(text);
    CHECK((decoded.version == 1U && decoded.damaged_lines == 0 && !decoded.ends_within_line));
    CHECK(encode_profile_header(decoded.profile.header) + encode_profile_entries(decoded.profile) == text);
    CHECK((lines_of(text).size() == 9 && decoded.profile.samples.size() == 2 && decoded.profile.has_unended_step()));
}

TEST_CASE("profile: one that is cut short, empty, damaged or of a later version gives what it can, and says so") {
    const std::string whole = stored_profile();
    const auto read = [](const std::string& text) {
        const Tree tree(Files{{"/n1.run0.jsonl", text}});
        const Profile profile = *read_profile(tree.root());
        const std::string problem = join(profile.problems, "");
        return std::pair(profile.nodes.size(), problem.substr(std::min(problem.find("jsonl: ") + 7, problem.size())));
    };
    using Result = std::pair<std::size_t, std::string>;
    CHECK(read(whole) == Result(1, ""));
    CHECK(read("") == Result(0, "it is empty"));
    CHECK(read("hello\n") == Result(0, "it is no profile"));
    CHECK(read(whole.substr(0, whole.find('\n') + 1)) == Result(0, "it has no samples"));
    CHECK(read(whole.substr(0, whole.size() - 9)) == Result(1, "it is cut short within a line"));
    CHECK(read(whole + std::string(50, '\0') + '\n') == Result(1, "1 line of it could not be read"));
    CHECK(read("{\"oomwhy_profile\":2,\"new\":[1]}\n{\"t\":5,\"gpu\":{}}" + whole.substr(whole.find('\n'))) ==
          Result(1, "it is of version 2, and this oomwhy shows only what version 1 has"));
    std::string from_windows = "\xef\xbb\xbf";
    for (const std::string& line : lines_of(whole)) from_windows += line + "\r\n\r\n";
    CHECK(read(from_windows) == Result(1, ""));
}

TEST_CASE("profile: each run has its own files, and the last is shown") {
    const std::string text = stored_profile();
    const Tree tree({{"/n1.run0.jsonl", text}, {"/n2.run1.jsonl", text}, {"/n10.run1.jsonl", text}, {"/notes", ""}});
    const Profile last = *read_profile(tree.root());
    CHECK((last.run == 1 && last.nodes.size() == 2 && last.other_runs == std::vector{0U}));
    CHECK(read_profile(tree.root(), 0)->nodes.size() == 1);
    CHECK(read_profile(tree.root(), {}, "n10")->nodes.size() == 1);
    CHECK(read_profile(tree.root() + "/n2.run1.jsonl")->nodes.size() == 1);
    CHECK(read_profile(tree.root(), 5).failure().reason == "it has no profile of run 6");
}

TEST_CASE("profile: no damage to a file upsets its reader") {
    const std::string whole = stored_profile();
    std::minstd_rand random(1); // NOLINT(cert-msc51-cpp)
    const std::array<std::string, 6> pieces = {"99999999999999", "0", "\"", "<script>", "\\u001b", "\n"};
    for (int round = 0; round < 40; ++round) {
        std::string text = whole.substr(0, random() % whole.size() + 1);
        for (int count = 0; count < 12; ++count)
            text.replace(random() % text.size(), random() % 3, pieces[random() % pieces.size()]);
        CHECK_NOTHROW(check_profile(text));
    }
}

TEST_CASE("profile: a stage is a mark, or else a step, or else the largest program") {
    CHECK(stages_in_words(stages_of({profile_of_phases(
              {{"align", "bwa", 60s, 1300}, {"sort", "sort", 10s, 2900}, {"call", "R", 90s, 200}})})) ==
          "align@n1 1300M bwa; sort@n1 2900M sort; call@n1 200M R");

    NodeProfile first =
        profile_of_phases({{"", "bwa", 60s, 1300}, {"", "bash", 5s, 3}, {"", "mpi", 10s, 900}, {"", "R", 90s, 200}});
    CHECK(stages_in_words(stages_of({first})) == "bwa@n1 1300M bwa; mpi@n1 900M mpi; R@n1 200M R");

    const Time start = simulated_start + 65s;
    NodeProfile second = {
        {7, 0, 2, "", "n2"}, {{start + 1s, mib(500), {}, {}, {{"mpi", "0", 2, mib(490)}}}}, {}, {}, {}, {}};
    first.steps.push_back({"0", start, start + 10s, mib(910)});
    second.steps.push_back({"0", start - 20ms, start + 10s});
    CHECK(stages_in_words(stages_of({first, second})) ==
          "bwa@n1 1300M bwa; step 0@n1 910M -; step 0@n2 500M mpi; R@n1 200M R");

    first.marks = {{start, "solve", "batch"}, {start + 10s, "", "batch"}};
    CHECK(stages_in_words(stages_of({first, second})) ==
          "bwa@n1 1300M bwa; solve@n1 900M mpi; solve@n2 500M mpi; R@n1 200M R");
}

TEST_CASE("profile: only a short stage that sets the peak of a whole job has a saving") {
    const auto saving = [](Time length, std::uint64_t rest, bool is_killed = false) {
        NodeProfile node =
            profile_of_phases({{"a", "a", 45s, rest}, {"sort", "b", length, 29'000}, {"c", "c", 45s, 100}});
        if (is_killed) node.kills.push_back({simulated_start + 50s, Cause::job_limit, "b", "batch"});
        return find_saving({node}, stages_of({node}));
    };
    const Saving found = saving(10s, 2900).value();
    CHECK((found.stage.name == "sort" && found.request_of_stage > mib(29'000) && found.request_of_rest > mib(2900)));
    CHECK((found.request_of_stage == Bytes::gib(32) && found.percent > 70 && found.percent < 81)); // What it had.
    CHECK((!saving(200s, 2900) && !saving(10s, 26'000) && !saving(10s, 2900, true)));
}

TEST_CASE("profile: thinning bounds the file, and keeps the peak and its stage") {
    const auto nodes = GENERATE(400U, 10'000U);
    const SimulatedProfile file = simulate_profile({7, 0, nodes, "restless", "n1"}, 3h, restless_job(nodes));
    CHECK(file.fullest_text.size() <= most_profile_bytes(nodes));
    CHECK(most_profile_bytes(nodes) * nodes < 50U << 20U);
    const NodeProfile node = decode_profile(file.text).profile;
    CHECK((node.peak()->need() == file.true_peak && !node.has_unended_step()));
    const auto minute = (node.peak()->time - simulated_start) / 1min;
    CHECK(largest_stages(stages_of({node}), 1).at(0).name == "sample " + std::to_string(minute) + " of the cohort");
}

TEST_CASE("profile: a second's spike in an hour is kept and drawn, on one node or 10,000") {
    const NodeProfile node =
        profile_of_phases({{"", "a", 1801s, 100}, {"", "a", 2s, 30'000}, {"", "a", 1800s, 100}}, GENERATE(1U, 10'000U));
    const auto columns = sample_columns(node.samples, simulated_start, simulated_start + 3603s, 60);
    CHECK(*std::max_element(columns.begin(), columns.end()) == mib(30'000));
    CHECK(std::count_if(columns.begin(), columns.end(), [](Bytes size) { return size > mib(101); }) <= 2);
}

TEST_CASE("profile: a level job writes twice a minute, and 10,000 nodes at most 50 times a second") {
    const SimulatedJob level = job_of_phases({{"", "a", 1h, 100}});
    CHECK(simulate_profile({7, 0, 1, "", "n1"}, 1h, level).writes < 140);
    CHECK(simulate_profile({7, 0, 10'000, "", "n1"}, 1h, restless_job(1)).writes <= 3600 * 50 / 10'000 + 2);
}

TEST_CASE("profile: a program is named with its script, and with no other argument") {
    CHECK(named_by("python3", "python3 train.py --token=abc") == "python3 train.py");
    CHECK(named_by("python3.11", "/usr/bin/python3.11 -u -X faulthandler /home/a/train.py abc") ==
          "python3.11 train.py");
    CHECK(named_by("python", "python /opt/bin/snakemake abc") == "python snakemake");
    CHECK(named_by("python3", "python3 -m torch.distributed.run x.py") == "python3 -m torch.distributed.run");
    CHECK(named_by("R", "/usr/lib/R/bin/exec/R --no-echo --no-restore --file=fit.R --args abc") == "R fit.R");
    CHECK(named_by("java", "java -Xmx4g -Dkey=abc -jar picard.jar abc") == "java picard.jar");
    CHECK(named_by("samtools", "samtools sort -o abc") == "samtools sort");
    for (const char* line : {"python3 -c abc.py", "python3 - abc", "python3 --token abc", "python3 -X dev tool abc.py",
                             "python3 https://a:abc@host/abc", "python3 -uc abc", "python3"})
        CHECK(named_by("python3", line) == "python3");
    CHECK(named_by("mysql", "mysql abc") == "mysql");
}

TEST_CASE("profile: names and marks stay text in a spreadsheet") {
    const Profile profile = {{profile_of_phases({{"=1+1", "a,\"b", 2s, 100}, {" @x\r\n", "-2", 2s, 50}})}};
    const auto rows = lines_of(profile_csv(ProfileOverview(profile)));
    CHECK(rows.at(1) == R"("n1",0.000,104857600,0,0,34359738368,"'=1+1","a,""b",1,104857600)");
    CHECK(ends_with(rows.back(), R"(,"' @x  ","'-2",1,52428800)"));
}

TEST_CASE("profile: a record's curve keeps its peak, and the rest to a thirtieth of that") {
    const Curve curve = {2460s, {mib(1), mib(400), mib(2600), mib(5222), mib(5000)}};
    CHECK(encode_curve(curve) == "2460s-5222M-017fe");
    const Curve read = decode_curve(encode_curve(curve)).value();
    CHECK((read.duration == 2460s && read.columns.at(3) == mib(5222) && read.columns.at(2) > mib(2600 - 175)));
    for (const char* bad : {"", "1s-1M-", "1s-1M-g", "s-1M-1", "1s-x-1", "1s1M-1"}) CHECK(!decode_curve(bad));
}

TEST_CASE("profile: a watched job on a screen of 80 columns, alone and in a table") {
    const Profile whole = *read_profile(FIXTURES "/profile-1");
    const Time peak_time = ProfileOverview(whole).peak.time;
    const auto view_at = [&](const char* job, Time now) {
        Profile profile = {{whole.nodes[0]}};
        NodeProfile& node = profile.nodes[0];
        while (node.samples.back().time > now) node.samples.pop_back();
        while (node.marks.back().time > now) node.marks.pop_back();
        node.steps = {{"batch", node.steps[0].start}};
        CHECK(uses_in_profile(profile, now + 10min).empty()); // Nobody writes it any more.
        return View{job, "pipeline",         0, RunState::running, "", 3h, uses_in_profile(profile, now), "",
                    {},  "/home/a/oomwhy-7", ""};
    };
    const Time sort_start = whole.nodes[0].marks.at(1).time;
    const View rising = view_at("7", sort_start + (peak_time - sort_start) / 2);
    View by_sstat = view_at("8_12", sort_start - 1s);
    by_sstat.figure = SstatFigure::with_cache;
    const std::string table = table_text({{rising, by_sstat}, 3, 0, "", 0}, {24, 80}, true);
    check_snapshot("watch.snapshot",
                   screen_text(rising, {24, 80}, true) + "\n\n" + table.substr(table.find(": ") + 2) + '\n');
}

TEST_CASE("profile: a record keeps its curve and its largest program, and gives them up first") {
    const Curve curve = {60s, {mib(10), mib(100)}};
    const Record healthy = {NodePeak{{"n1", 7, "batch", {}, {}, 0}, {mib(300)}, mib(500), curve, "a b"}};
    const std::string whole = encode_record(healthy);
    CHECK(ends_with(whole, " job=7 curve=60s-100M-2f top=a_b"));
    CHECK(encode_record(split_comment(whole, 7).record.value()) == whole);
    CHECK(ends_with(encode_record(healthy, whole.find(" curve") + 3), " job=7"));
    const Profile profile = profile_of_record(healthy, "").value();
    CHECK(peak_text(ProfileOverview(profile)) == "peak 300 MiB of 500 MiB on n1");
    CHECK(contains(record_remarks(ProfileOverview(profile)).at(0), "it fell between two samples"));

    Kill kill;
    kill.verdict.cause = Cause::job_limit;
    kill.time = 5;
    kill.limit = {mib(100), {}, {{"worker", 11, mib(90), mib(9)}}, {}, {}, curve};
    const Record killed = {Incident{healthy.where(), kill}};
    const std::string text = encode_record(killed);
    CHECK(ends_with(text, " at=5 curve=60s-100M-2f top=11xworker top_mem=90M top_each=9M"));
    CHECK(encode_record(split_comment(text, 7).record.value()) == text);
    CHECK(ends_with(encode_record(killed, text.find(" curve") + 15), " at=5"));
}

TEST_CASE("profile: the memory of a program that is ending belongs to its stage") {
    NodeProfile node;
    node.samples = {
        {1s, mib(300), {}, {}, {{"sorter", "batch", 1, mib(299)}}}, {2s, mib(120)}, {3s, mib(2)}, {4s, mib(2)}};
    CHECK(stages_of({node}).at(0).to == 3s);
}
