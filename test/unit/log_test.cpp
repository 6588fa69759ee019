#include "base/format.h"
#include "fuzz/log_property.h"
#include "logs/recognize.h"
#include "logs/render.h"
#include "logs/scan.h"
#include "support.h"

#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>

using namespace oomwhy;
using namespace oomwhy::test;

namespace {

struct Sample {
    std::string code, runtime, text;
    std::optional<Bytes> size;
};

std::string replaced(std::string text, const std::string& from, const std::string& to) {
    for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
        text.replace(at, from.size(), to);
    }
    return text;
}

// provoked/java-heap.Java.heap.java.log
std::vector<Sample> provoked_samples() {
    glob_t found = {};
    REQUIRE(::glob(FIXTURES "/logs/provoked/*.log", 0, nullptr, &found) == 0);
    std::vector<Sample> samples;
    for (std::size_t index = 0; index < found.gl_pathc; ++index) {
        const std::string path = found.gl_pathv[index];
        std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
        const std::string code(take_until(name, '.'));
        samples.push_back({code, std::string(take_until(name, '.')), *read_file(path), {}});
    }
    ::globfree(&found);
    return samples;
}

// "= alloc-failed R", then "Error: cannot allocate vector of size 2.0 Gb => 2147483648"
std::vector<Sample> written_samples() {
    std::vector<Sample> samples;
    std::string code, runtime;
    for (const std::string& text : lines_of(*read_file(FIXTURES "/logs/wordings.txt"))) {
        std::string_view line = text;
        if (consume(line, "= ")) {
            code = take_word(line);
            runtime = trim(line);
        } else if (!starts_with(line, "#")) {
            const std::size_t arrow = line.find(" => ");
            samples.push_back({code, runtime, replaced(text.substr(0, arrow), " <NL> ", "\n") + '\n', {}});
            if (arrow != std::string::npos) samples.back().size = Bytes(*parse_integer(line.substr(arrow + 4)));
        }
    }
    return samples;
}

// The runtime is that of the wording or the clue that fits.
std::vector<Sample> catalogue_samples() {
    std::vector<Sample> samples;
    for (const Stanza& stanza : catalogue().stanzas) {
        const MessageKind& kind = stanza.kind;
        if (kind.meaning > Meaning::inferred || kind.code == Code::steps_wait) continue;
        for (const std::string& example : stanza.examples) {
            const LogFindings findings = scan_in_pieces(example, 4096);
            const LoggedFailure failure = findings.slurm_kill ? *findings.slurm_kill : findings.failures.at(0);
            samples.push_back({std::string(codes.of(kind.code)), std::string(failure.runtime), example + '\n', {}});
        }
    }
    return samples;
}

std::vector<Sample> all_samples() {
    std::vector<Sample> samples = provoked_samples();
    for (const Sample& sample : written_samples()) samples.push_back(sample);
    for (const Sample& sample : catalogue_samples()) samples.push_back(sample);
    return samples;
}

LogFindings scan(const std::string& log) {
    return scan_in_pieces(log, 4096);
}

// "java-heap Java", or several such.
std::string summary(const std::string& log) {
    LogFindings findings = scan(log);
    if (findings.slurm_kill) findings.failures.push_back(*findings.slurm_kill);
    std::vector<std::string> parts;
    parts.reserve(findings.failures.size());
    for (const LoggedFailure& failure : findings.failures) {
        parts.push_back(format("{} {}", codes.of(failure.kind.code), failure.runtime));
    }
    return join(parts, ", ");
}

std::string around_each_line(const std::string& text, const std::string& before, const std::string& after) {
    std::string log;
    for (const std::string& line : lines_of(text)) log.append(before).append(line).append(after).append("\n");
    return log;
}

// Each problem of a site's file, then each example that fails.
std::string problems_of(const std::string& stanzas) {
    const Tree tree({{"/site.conf", stanzas}});
    const Catalogue known({tree.root() + "/site.conf"});
    std::string text;
    for (const Failure& problem : known.problems()) text += problem.text() + '\n';
    for (const Stanza& stanza : known.stanzas) {
        if (!stanza.is_sites) continue;
        for (const Failure& problem : failed_examples(known, stanza)) text += problem.text() + '\n';
    }
    return replaced(text, tree.root() + '/', "");
}

std::string table_cell(std::string_view text) {
    std::string cell;
    for (bool is_code = false; !text.empty(); is_code = !is_code) {
        for (const char c : take_until(text, '`')) {
            if (c == '|' || (!is_code && contains("$*<", {&c, 1}))) cell += '\\';
            cell += c;
        }
        if (is_code || !text.empty()) cell += '`';
    }
    return cell;
}

// The rows of docs/reference/programs.md for one code, in order of program.
std::string program_rows(Code code) {
    std::multimap<std::string, std::string> rows;
    for (const Stanza& stanza : catalogue().stanzas) {
        const MessageKind& kind = stanza.kind;
        std::set<std::string> programs = {std::string(stanza.runtime)};
        for (const Wording& wording : stanza.wordings) programs.emplace(wording.runtime);
        programs.erase("");
        programs.erase("any");
        if (kind.code != code || kind.meaning != Meaning::certain || programs.empty()) continue;
        const std::string names = join({programs.begin(), programs.end()}, ", ");
        const std::string what = kind.setting.empty() ? table_cell(kind.what) : format("`{}`", kind.setting);
        rows.emplace(lower_case(names), format("| {} | {} | {} |\n", names, what, table_cell(kind.cure)));
    }
    std::string text;
    for (const auto& row : rows) text += row.second;
    return text;
}

const char* const r_failure = "Error: cannot allocate vector of size 2.0 Gb\n";
const char* const slurm_kill = "slurmstepd: error: Detected 1 oom_kill event in StepId=3.batch. Some of the step tasks "
                               "have been OOM Killed.\n";
const char* const shells_killed_line = "slurm_script: line 9:  4100 Killed                  ./solver in.dat\n";
const char* const other_kills[] = {
    "slurmstepd: error: *** JOB 42 ON n1 CANCELLED AT 2026-03-01T10:00:00 DUE TO TIME LIMIT ***\n",
    "=>> PBS: job killed: walltime 3610 exceeded limit 3600\n",
    "TERM_RUNLIMIT: job killed after reaching LSF run time limit.\n",
    "The exit codes of the workers are {SIGSEGV(-11)}\n"};
const char* const report = "oomwhy: out of memory on n1: job 3 reached its 100 MiB memory limit [job-limit]\n"
                           "oomwhy:   killed:  \"hog\" (pid 966, task 0 of step 3.0) at 14:20:48, holding 99 MiB\n"
                           "oomwhy:   history: |▁▁▂▄█|  grew by 2 MiB a second\n"
                           "oomwhy:   hint:    try --mem=150M\n";

} // namespace

TEST_CASE("each message gives one finding, with its code, runtime and size") {
    for (const Sample& sample : all_samples()) {
        INFO(sample.text);
        CHECK(summary(sample.text) == sample.code + ' ' + sample.runtime);
    }
    for (const Sample& sample : written_samples()) {
        INFO(sample.text);
        for (const LoggedFailure& failure : scan(sample.text).failures) CHECK(failure.size == sample.size);
    }
}

TEST_CASE("each built-in stanza is sound, and its examples give it") {
    for (const Failure& problem : catalogue().problems()) FAIL_CHECK(problem.text());
    CHECK(catalogue().stanzas.size() > 100);
    for (const Stanza& stanza : catalogue().stanzas) {
        for (const Failure& problem : failed_examples(catalogue(), stanza)) FAIL_CHECK(problem.text());
    }
}

TEST_CASE("each wording and each clue is the first to fit some sample") {
    const Catalogue& known = catalogue();
    std::set<std::size_t> wordings, clues;
    std::vector<Sample> samples = all_samples();
    for (const char* line : other_kills) samples.push_back({"", "", line, {}});
    samples.push_back({"", "", "srun: Job 7 step creation temporarily disabled, retrying\n", {}});
    samples.push_back({"", "", "srun: Step created for StepId=7.1\n", {}});
    for (const Sample& sample : samples) {
        for (const LineInLog& place : lines_in(sample.text)) {
            if (const auto found = recognize(known, {place.above, place.line, {}})) wordings.insert(found->row);
            auto found = recognize(known, place);
            if (const auto clue = found ? follow_clues(known, *found, place) : std::nullopt) clues.insert(*clue);
        }
    }
    const std::string mentions = *read_file(FIXTURES "/logs/mentions.txt");
    for (std::size_t row = 0; row < known.wordings.size(); ++row) {
        const Stanza& stanza = *known.wordings[row].first;
        const Wording& wording = *known.wordings[row].second;
        INFO(stanza.place << ' ' << wording.keywords.front());
        CHECK((stanza.kind.meaning == Meaning::harmless ? wording.pattern.match(mentions).has_value()
                                                        : wordings.count(row) == 1));
    }
    for (std::size_t row = 0; row < known.clues.size(); ++row) {
        INFO(known.clues[row].first->place);
        CHECK(clues.count(row) == 1);
    }
}

TEST_CASE("the page of programs is what the catalogue makes") {
    std::string page = R"(# Programs and their settings

Find your program below to see what to change when it runs out of memory. `oomwhy JOBID` and `oomwhy log FILE` print the
same advice, with the program's own figure where its message has one. `oomwhy limit` prints the job's memory, so run it
inside the job. See also [the codes](codes.md#failures-with-no-kill), and [how a site adds programs](catalogue.md).

This page is made from `share/messages`, by running the unit tests with `OOMWHY_UPDATE_SNAPSHOTS=1`.
)";
    for (const Code code : {Code::app_limit, Code::java_heap, Code::runtime_heap, Code::alloc_failed, Code::gpu_memory,
                            Code::tmpfs_full, Code::low_memlock, Code::thread_limit, Code::oom_killed}) {
        page += format("\n## {}\n\n| Program | Setting or failure | What to do |\n|---|---|---|\n{}", codes.of(code),
                       program_rows(code));
    }
    check_snapshot("../../../docs/reference/programs.md", page);
}

TEST_CASE("a mistake in a site's stanza is named with its line") {
    const std::string start = "[app-limit, Mesher, -w]\nhint: raise -w\n", example = "example: mesher: pool is full\n";
    const std::string good = start + "match: pool is full\n" + example;
    CHECK(problems_of(good) == "");
    CHECK(problems_of(start + "match: (?i)(?:pool|heap) (?<verb>is) full\n" + example) == "");
    CHECK(problems_of(start + "match: p.o. i. f..l\nkeyword: pool\n" + example) == "");
    const std::pair<std::string, const char*> mistakes[] = {
        {"hint: early\n" + good, "1: a stanza begins with"},
        {replaced(good, "]", ""), "1: a stanza begins with"},
        {replaced(good, "app-limit", "app limit"), "1: \"app limit\" is not a code"},
        {replaced(good, "app-limit", "job-limit"), "1: only the plugin gives the code job-limit"},
        {replaced(good, "hint:", "hint"), "2: expected KEY: VALUE"},
        {replaced(good, "hint:", "cure:"), "2: \"cure\" is not a key"},
        {replaced(good, "raise -w", ""), "2: \"hint\" has no value"},
        {replaced(good, "raise -w", "use -w {figure}"), "1: the stanza needs a hint"},
        {"# a comment \\\n\n" + good + "hint: two \\\n lines\n", "7: a second hint"},
        {start + "above: text\n", "3: above must follow its match"},
        {start + "match: pool (is full\n" + example, "3: the pattern is wrong: missing closing parenthesis"},
        {start + "match: \\w+ is \\w+\n" + example, "1: each match needs a keyword"},
        {start + example, "1: the stanza has no match"},
        {start + "match: pool is full\n", "1: the stanza has no example"},
        {start + "match: pool is empty\n" + example, "1: the example \"mesher: pool is full\" fails: no match"},
        {good + "example: WARNING: pool is full\n", "1: the example \"WARNING: pool is full\" fails: a match fits it"},
        {good + good, "5: the example \"mesher: pool is full\" fails: the stanza at site.conf:1 takes it"},
        {std::string("\xff\xfe[\0a\0", 6), " it is not plain text"},
    };
    for (const auto& [stanzas, problem] : mistakes) {
        const std::string problems = problems_of(stanzas);
        INFO(stanzas << problems);
        CHECK(starts_with(problems, std::string("site.conf:") + problem));
        CHECK(lines_of(problems).size() == 1);
    }
}

TEST_CASE("no mutation of a site's file throws") {
    const std::string stanzas = *read_file(FIXTURES "/logs/site.conf"), stray = "()[]{}\\|?*+#:\n\"^$!";
    std::mt19937 random(1);
    for (int round = 0; round < 30; ++round) {
        std::string file;
        for (int copy = 0; copy < 30; ++copy) {
            file += stanzas;
            for (int edit = 0; edit < 3; ++edit)
                file[file.size() - 1 - random() % stanzas.size()] = stray[random() % stray.size()];
        }
        INFO(file);
        CHECK_NOTHROW(problems_of(file));
    }
}

TEST_CASE("a pattern's keywords are in every line that it matches") {
    using Texts = std::vector<std::string>;
    CHECK(pattern_keywords(R"(!.*a \d+ out of (memory|RAM)\b.*)") == Texts{" out of memory", " out of RAM"});
    CHECK(pattern_keywords(R"(exceeds? it {size} by)") == Texts{"exceeds it ", "exceed it "});
    CHECK(pattern_keywords(R"((no\w+ room|[a-z(]+ space left))") == Texts{" room", " space left"});
    CHECK(pattern_keywords(R"(out[\W_]?of[\s_]core)") == Texts{"out of core"});
}

TEST_CASE("a keyword is found at every place in a long text, whatever its case and spacing") {
    KeywordSearch search;
    search.add("out of memory", 0);
    for (const char* keyword : {"of memo", "killed"}) search.add(keyword, 1);
    search.link();
    CHECK(search.all_in("OUT_OF\n  MEMORY") == std::vector<std::size_t>{0, 1});
    for (const char filler : {'x', ' '}) {
        for (std::size_t length = 0; length < 4200; ++length) {
            KeywordSearch::State state = 0;
            const std::string text = std::string(length, filler) + "Kil-led" + std::string(2100, filler);
            if (search.first_in(text, state) != length + 6) FAIL(length);
        }
    }
}

TEST_CASE("labels, timestamps, colours, progress bars and stray bytes change no finding") {
    const std::vector<std::pair<std::string, std::string>> decorations = {
        {" 12: ", ""},
        {"[1,3]<stderr>:", ""},
        {"2026-03-01T10:00:00.123Z ", "\r"},
        {"[Sun Mar  1 10:00:00 2026] ", ""},
        {"May 15 10:00:00 n1 solver[4100]: ", ""},
        {"\x1b]0;a title\a\x1b[1;31m", "\x1b(B\x1b[0m"},
        {"Testing:  1%|#   | 1/100\rTesting: 45%|## | 45/100 [00:10<00:12, 4.5it/s]", ""},
        {std::string("cut sho\0\0\0\0", 11), ""},
        {"\xff\xfe\xc3 ", ""},
    };
    for (const Sample& sample : all_samples()) {
        for (const auto& [before, after] : decorations) {
            const std::string log = around_each_line(sample.text, before, after);
            INFO(log);
            CHECK(summary(log) == sample.code + ' ' + sample.runtime);
        }
    }
    CHECK(summary("\x1b[1;35mMemory\x1b[KError\x1b[0m\n") == "alloc-failed Python");
    CHECK(summary(replaced(r_failure, " ", "\xc2\xa0")) == "alloc-failed R");
}

TEST_CASE("code, test names, manuals and warnings that mention an error give no finding") {
    const std::string mentions = *read_file(FIXTURES "/logs/mentions.txt");
    CHECK(log_text(scan(mentions)) == "");
    for (const std::string& line : lines_of(replaced(mentions, "Warning message:\nIn", "Warning in"))) {
        CHECK(log_text(scan(line)) == "");
    }
    CHECK(log_text(scan(around_each_line(replaced(mentions, "Warning message:\nIn", "Warning in"), "", "\r"))) == "");
}

TEST_CASE("a message is found wherever it lies in a long line, once, and is quoted briefly") {
    for (std::size_t length = 1000; length < 6000; length += 37) {
        std::string log = "first\n";
        while (log.size() < length) log += "no MemoryError here. ";
        log += "memory allocation of 4096 bytes failed " + std::string(length, 'x');
        const LogFindings findings = scan(log);
        INFO(length);
        REQUIRE(findings.failures.size() == 1);
        CHECK(findings.failures[0].count == 1);
        CHECK(findings.failures[0].line_number == 2);
        CHECK(findings.failures[0].line.size() < 260);
        CHECK(contains(findings.failures[0].line, "memory allocation of 4096 bytes failed"));
    }
}

TEST_CASE("the size is set beside the allocation, and less is said of a job that succeeded") {
    const LogFindings findings = scan(std::string("start\n") + r_failure + r_failure);
    CHECK(contains(log_text(findings), "log:2: Error: cannot allocate vector of size 2.0 Gb\n"));
    CHECK(contains(log_text(findings), "2 lines like it"));
    CHECK(contains(log_text(findings, {Bytes::mib(200), false, false}), "2 GiB, more than the 200 MiB allocated"));
    CHECK(contains(log_text(findings, {Bytes::gib(8), false, false}), "what it held; the job was allocated 8 GiB"));
    const std::string succeeded = log_text(findings, {Bytes::mib(200), true, false});
    CHECK(starts_with(succeeded, "oomwhy: the job succeeded"));
    CHECK_FALSE(contains(succeeded, "hint:"));
    const LogFindings gpu = scan("RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB\n");
    CHECK_FALSE(contains(log_text(gpu, {Bytes::mib(200), false, false}), "200 MiB"));
}

TEST_CASE("a message that a terminal wrapped, or that JSON quotes, reads as the plain line") {
    const std::string torch = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 is full";
    for (const std::string& message : {torch, std::string("java.lang.OutOfMemoryError: Java heap space"),
                                       std::string("Error: cannot allocate vector of size 2.0 Gb")}) {
        const LoggedFailure plain = scan(message).failures.at(0);
        const std::string line =
            "2026-03-01 10:00:00.123456 [node-0001.example.org] [pid 4100] [stage 3 of 7] [thread 12] " + message;
        std::vector<std::string> logs = {
            R"({"task": 3, "stderr": "reading\n  File \"a.py\"\n\u001b[31m)" + message + R"(\u001b[0m\n"})",
            R"(    "failures": [{"message": ")" + message + R"(", "causedBy": []}],)",
            R"(ERROR job 3 failed: {"detail": "{\"stderr\": \"start\\n)" + message + R"(\\n\"}"})"};
        for (std::size_t cut = line.size() - message.size(); cut < line.size(); ++cut) {
            logs.push_back(line.substr(0, cut) + "\r\n" + line.substr(cut));
            if (line[cut] == ' ') logs.push_back(line.substr(0, cut) + "\n    " + line.substr(cut + 1));
        }
        for (const std::string& log : logs) {
            INFO(log);
            const LogFindings findings = scan(log);
            REQUIRE(findings.failures.size() == 1);
            CHECK(findings.failures[0].kind.cure == plain.kind.cure);
            CHECK(findings.failures[0].size == plain.size);
            CHECK(findings.failures[0].count == 1);
        }
    }
    CHECK(summary("Command exit status:\n  137\n") == "sigkill any");
    CHECK(summary("cudaMalloc: 3 calls\nsolver: out of memory\n") == "alloc-failed C");
    CHECK(summary("## Error: cannot allocate vector of size 9.1 Gb\n") == "alloc-failed R");
    CHECK(summary("#> Error in `f()`:\n#> ! cannot allocate vector of size 9.1 Gb\n") == "alloc-failed R");
}

TEST_CASE("of a notebook, only what its cells printed and raised is read") {
    const std::string start = R"({"cells": [{"cell_type": "markdown", "source": [)"
                              "\n\"Error: cannot allocate vector of size 2.0 Gb\\n\"]},\n{\"outputs\": [\n";
    const auto notebook = [&](const std::string& output) { return start + output + "\n]}], \"nbformat\": 4}\n"; };
    CHECK(summary(notebook("")) == "");
    CHECK(summary(notebook(R"({"name": "stderr", "text": ["a\n", "Killed\n"]})")) == "sigkill shell");
    CHECK(summary(notebook(R"({"ename": "MemoryError", "evalue": "", "traceback": []})")) == "alloc-failed Python");
    const LogFindings findings = scan(notebook(R"({"ename": "MemoryError", "evalue": "", "traceback": [)"
                                               R"("----> 1 grow", "\u001b[0;31mMemoryError\u001b[0m: "]})"));
    REQUIRE(findings.failures.size() == 1);
    CHECK(findings.failures[0].line_number == 4);
    CHECK(findings.failures[0].count == 1);
}

TEST_CASE("the words fit the figures") {
    const auto says = [](const std::string& log, const char* words, const LogContext& context = {}) {
        INFO(log_text(scan(log), context));
        CHECK(contains(log_text(scan(log), context), words));
    };
    says("SOLUTION: re-run STAR with at least --limitBAMsortRAM 41230000000", "use --limitBAMsortRAM 41230000000");
    says("ERROR: not enough memory for BAM sorting:", "use --limitBAMsortRAM $(oomwhy limit --percent 80)");
    says("Please increase MaxCore to more than: 5200.2 MB", "%maxcore 5201 ");
    says("galloc:  could not allocate memory.", "%mem is too large");
    says("Memory cgroup out of memory: Killed process 4100 (solver) total-vm:9100000kB, anon-rss:8100000kB",
         "killed:  \"solver\", holding 7.7 GiB");
    says("g++: fatal error: Killed signal terminated program cc1plus", "fewer compilers at once");
    says("mesher: ERROR: not enough memory to build the grid", "memory probably ran out");
    says("failed to alloc 4096 bytes on host: CUDA_ERROR_OUT_OF_MEMORY: out of memory", "the node's memory");
    says("CUDA out of memory. Tried to allocate 900.00 GiB. GPU 0 has a total capacity of 39.50 GiB of which",
         "far larger than the GPU's whole memory");
    says("CUDA out of memory. Tried to allocate 12.00 GiB (GPU 0; 10.76 GiB total capacity; 1.00 GiB free)",
         "was larger than the GPU's whole memory");
    says("CUDA out of memory. Tried to allocate 2.00 GiB (GPU 0; 10.76 GiB total capacity)", "was full");
    says("memory allocation of 18446744073709551608 bytes failed", "negative or overflowed");
    says("Error: cannot allocate vector of size 17179869184.0 Gb", "negative or overflowed");
    says("Unable to allocate 7.11 PiB for an array with shape", "more memory than any machine has");

    const std::string numpy = "MemoryError: Unable to allocate 298. GiB for an array with shape (200000, 200000)";
    LogContext context;
    says(numpy, "a larger --mem or node may cure it", context);
    context.largest_node = Bytes::mib(4000);
    says(numpy, "larger than any node that the job could use, of which the largest has 4000 MiB", context);
    CHECK_FALSE(contains(log_text(scan(numpy), context), "ulimit"));
}

TEST_CASE("a refusal in a job that used little is not blamed on its request") {
    LogContext context;
    context.allocation = Bytes::mib(500);
    context.most_used = Bytes::mib(7);
    std::string texts;
    for (const char* line : {"solver: Cannot allocate memory", "memory allocation of 4096 bytes failed",
                             "mesher: ERROR: not enough memory to build the grid"}) {
        const std::string text = log_text(scan(line), context);
        CHECK((contains(text, "at most 7 MiB of its 500 MiB") && contains(text, "vm.max_map_count")));
        CHECK_FALSE(contains(text, "--mem"));
        texts += text + '\n';
    }
    check_snapshot("logs/little_used.snapshot", texts);
    CHECK(contains(log_text(scan(r_failure), context), "2 GiB, more than the 500 MiB allocated"));
    context.most_used = Bytes::mib(450);
    CHECK(contains(log_text(scan("solver: Cannot allocate memory"), context), "a larger --mem"));
}

TEST_CASE("a sign of SIGKILL and general words yield to anything better") {
    CHECK(scan(shells_killed_line).main_code() == Code::sigkill);
    CHECK(scan(std::string(shells_killed_line) + r_failure).main_code() == Code::alloc_failed);
    CHECK(scan(std::string(shells_killed_line) + slurm_kill).main_code() == Code::undetermined);
    CHECK(summary("slurmstepd: Job 42 exceeded memory limit (2048 > 1024), being killed\n"
                  "slurmstepd: Exceeded step memory limit at some point.\n") == "over-memory-kill Slurm");
    CHECK_FALSE(contains(log_text(scan(std::string(shells_killed_line) + r_failure)), "[sigkill]"));
    for (const char* line : other_kills) CHECK(scan(std::string(shells_killed_line) + line).empty());
    LogContext context;
    CHECK(contains(log_text(scan(shells_killed_line), context), "[sigkill]"));
    context.state_explains_sigkill = true;
    CHECK(log_text(scan(shells_killed_line), context) == "");
    CHECK(contains(log_json(scan(shells_killed_line), context).text(), "\"code\":null"));
    CHECK(log_text(scan(shells_killed_line), {{}, false, true}) == "");

    CHECK(summary(std::string("ERROR: not enough memory\n") + r_failure) == "alloc-failed R");
    const std::string unlabelled = "Not enough memory for the fast path\n";
    CHECK(summary(unlabelled) == "alloc-failed any");
    const std::string more_output = around_each_line(std::string(100, '\n'), "step done", "");
    CHECK(summary(unlabelled + more_output) == "");
    CHECK(summary("Solver ran out of memory\n" + more_output) == "alloc-failed any");
    CHECK(summary("We ran out of memory\n" + more_output) == "");
}

TEST_CASE("a clue in another line names a vague failure only as probable") {
    const std::string footer = " Error termination via Lnk1e in /apps/g16/l906.exe\n";
    const LogFindings findings = scan(" Insufficient memory in Fold2.\n" + footer);
    CHECK(starts_with(log_text(findings), "oomwhy: probably: Gaussian stopped at its own memory setting, %mem"));
    CHECK(contains(log_json(findings).text(), "\"certain\":false"));
    CHECK(contains(log_json(scan("io_uring: Cannot allocate memory (see ulimit -l)")).text(), "\"certain\":true"));

    // What a runtime or the system says does not depend on the program.
    CHECK(summary(r_failure + footer) == "alloc-failed R");
    CHECK(summary("fork: Cannot allocate memory\n" + footer) == "alloc-failed C");
    CHECK(summary("ERROR: not enough memory\n" + around_each_line(std::string(100, '\n'), "step done", "") + footer) ==
          "alloc-failed any");
}

TEST_CASE("of vague lines, the one that names what ran out explains the log") {
    const std::string vague = "Error: failed to allocate the work buffer\n";
    CHECK(summary(vague + "Error: failed to allocate CUDA1 buffer\n") == "gpu-memory any");
    CHECK(summary(vague + "Error: the memory quota was exceeded\n") == "app-limit any");
    CHECK(summary("RuntimeError: CUDA error: out of memory\nRuntimeError: CUDA error: pinned pool: out of memory\n") ==
          "gpu-memory CUDA");
}

TEST_CASE("the plugin's notes on a running job are shown, and are no kills") {
    for (const char* code : {"near-limit", "may-be-hung", "stuck"}) {
        const std::string note = format("oomwhy: step 3.0 on n1: one of its processes was killed [{}]", code);
        const LogFindings findings = scan(note);
        REQUIRE(findings.reports.size() == 1);
        CHECK(findings.reports[0].code == codes.find(code));
        CHECK_FALSE(findings.has_kill());
        CHECK(starts_with(log_text(findings), note));
    }
}

TEST_CASE("compressed text past the limit is refused, and plain text has no limit") {
    // 3 MiB of zero bytes, by bzip2.
    const std::string zeros(
        "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x63\xf2\x4e\x9e\x00\x18\x18\x50\x00\xc0\x00\x00"
        "\x04\x00\x08\x20\x00\x30\xcc\x05\x29\xa6\x0a\x02\xd8\x85\x01\x78\xbb\x92\x29\xc2\x84\x83\x1f\x92\x74\xf0",
        48);
    const Tree tree({{"/zeros.bz2", zeros}, {"/plain", std::string(2 << 20, 'x')}});
    const auto read = [&](const char* name, Bytes limit) {
        const auto findings = scan_log_descriptor(Descriptor::open(tree.root() + name)->number(), name, limit);
        return findings ? "read" : findings.failure().reason;
    };
    CHECK(read("/zeros.bz2", Bytes::mib(3)) == "read");
    CHECK(starts_with(read("/zeros.bz2", Bytes::mib(1)), "it expands to more than the limit of 1 MiB"));
    CHECK(read("/plain", Bytes::mib(1)) == "read");
}

TEST_CASE("the plugin's report is shown whole, and outranks Slurm's line and any text") {
    const std::string labelled = around_each_line(report, "10:00:00 3: ", "\r");
    const LogFindings findings = scan(r_failure + replaced(labelled, "MiB\r\n", "MiB\nanother rank\n") + slurm_kill);
    CHECK(findings.main_code() == Code::job_limit);
    CHECK(log_text(findings) == std::string(report) + "oomwhy:   from:    log:2\n" +
                                    "oomwhy: also in the log: a request for memory was refused [alloc-failed]\n"
                                    "oomwhy:   line:    log:1: Error: cannot allocate vector of size 2.0 Gb");

    const LogFindings alone = scan(std::string(r_failure) + slurm_kill);
    CHECK(alone.main_code() == Code::undetermined);
    CHECK(contains(log_text(alone), "[undetermined]"));
    CHECK_FALSE(contains(log_text(alone, {{}, false, true}), "[undetermined]"));
    CHECK(scan(std::string(r_failure) + "srun: Exceeded job memory limit\n").main_code() == Code::over_memory_kill);
}

TEST_CASE("the plugin's notes are found, and of many reports the first few and the last are kept") {
    CHECK(scan("0: oomwhy: step 3.0 on n1 failed under a limit [low-ulimit]\n").main_code() == Code::low_ulimit);
    std::string log = "oomwhy: job 3 runs again with --mem=150M [retried]\n";
    for (int count = 0; count < 100; ++count) log += report;
    const LogFindings findings = scan(log);
    REQUIRE(findings.reports.size() == 5);
    CHECK(findings.reports.front().code == Code::retried);
    CHECK(findings.reports.back().line_number == 398);
    CHECK(findings.reports.back().lines == lines_of(report));
    CHECK(findings.reports_left_out == 96);
}

TEST_CASE("a log's reports give their job and request by their tags, whatever their words") {
    const LogFindings findings = scan("oomwhy: step 3.0 ran out of memory, it says here\n"
                                      "oomwhy: anything about job 5_3 (id 8) [job-limit]\n"
                                      "oomwhy:   hint:    a [try=mem:150M]\n"
                                      "oomwhy:   hint:    b [try=mem:120M]\n"
                                      "oomwhy: ERROR: out of memory [try=mem:300M]\n"
                                      "oomwhy: step 8.0 ERROR: out of memory [peak=34M by=kernel]\n"
                                      "oomwhy: a request for memory was refused [alloc-failed]\n"
                                      "oomwhy:   line:    log:1: Error: cannot allocate vector of size 2.0 Gb\n");
    CHECK(findings.failures.empty());
    REQUIRE(findings.reports.size() == 2);
    CHECK(findings.reports[0].job == JobId::parse("5_3"));
    CHECK(findings.reports[0].request.value().size == Bytes::mib(150));
    CHECK_FALSE(findings.reports[1].code);
    CHECK(findings.reports[1].job == JobId::parse("5_3"));
    CHECK(findings.reports[1].request.value().size == Bytes::mib(300));
    CHECK(scan(slurm_kill).slurm_kill.value().job == JobId{3});
}

TEST_CASE("a log's step that waited is noted, and is no finding") {
    for (const char* line : {"srun: Job 7 step creation temporarily disabled, retrying (Requested nodes are busy)",
                             "srun: Job 7 step creation still disabled, retrying (Requested nodes are busy)",
                             "srun: Step created for StepId=7.1"}) {
        const LogFindings findings = scan(line);
        CHECK(findings.waiting_step.value().kind.code == Code::steps_wait);
        CHECK(findings.waiting_step.value().job == JobId{7});
        CHECK((findings.empty() && !findings.main_code() && log_text(findings).empty()));
    }
    CHECK_FALSE(scan("srun: Job 7 step creation still disabled, retrying (Requested ports are in use)").waiting_step);
}

TEST_CASE("a job's output is read only if it is a regular file") {
    const Tree tree({{"/out", r_failure}, {"/out.zip", "PK\x03\x04"}});
    REQUIRE(::mkfifo((tree.root() + "/fifo").c_str(), 0600) == 0);
    CHECK(scan_log_file(tree.root() + "/out")->main_code() == Code::alloc_failed);
    CHECK(scan_log_file(tree.root() + "/fifo").failure().reason == "it is a FIFO, not a file");
    CHECK(scan_log_file("/dev/zero").failure().text() == "/dev/zero: it is a device, not a file");
    CHECK(scan_log_file(tree.root()).failure().error == EISDIR);
    CHECK(scan_log_file(tree.root() + "/gone").failure().error == ENOENT);
    CHECK(contains(scan_log_file(tree.root() + "/out.zip").failure().reason, "unzip"));
}

TEST_CASE("the log scanner's property holds of mutated samples") {
    std::vector<Sample> samples = all_samples();
    samples.push_back({"", "", report, {}});
    samples.push_back({"", "", R"({"cells": [{"text": ["Killed\n"], "traceback": ["\u001b[0mMemoryError"]}]})", {}});
    std::mt19937 random(1); // A failure must repeat.
    const std::string stray("\0\0\r\n\b\x1b[]\"'9\xc2\xa0\\", 14);
    for (int round = 0; round < 1000; ++round) {
        std::string log;
        for (auto parts = 1 + random() % 12; parts-- > 0;) {
            log += samples[random() % samples.size()].text;
            log.erase(random() % log.size(), random() % 8);
            const std::size_t at = random() % (log.size() + 1);
            const std::size_t length = random() % 8 == 0 ? random() % 3000 : random() % 3;
            log.insert(at, length, stray[random() % stray.size()]);
        }
        INFO(log);
        REQUIRE_NOTHROW(check_log(log));
    }
}
