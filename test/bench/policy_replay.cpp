// Sizes each task of a trace from the earlier ones of its name, with the product's own code. traces.py runs this.
// A line of stdin is "NAME_NUMBER REQUESTED_BYTES PEAK_BYTES INPUT_BYTES", with -1 for no input, and each gets a line
// with the request in bytes. With the argument `size` that is what `oomwhy size` advises, and otherwise what
// --oomwhy-auto asks for.
#include "submitting/size_choice.h"

#include <iostream>

namespace {

using namespace oomwhy;

void add_run(SizeQuestion& question, const RunNeed& need, std::uint32_t job, std::time_t time) {
    PastRun& run = question.runs.emplace_back();
    run.layout = question.layout.text();
    run.has_failed = need.kind == RunNeed::Kind::killed;
    run.has_completed = !run.has_failed;
    run.had[0] = need.had;
    run.evidence = {RunEvidence{need, RunEvidence::Source::guess, {job}, 1, time, time}};
    if (question.runs.size() > most_runs_of_group) question.runs.erase(question.runs.begin());
}

} // namespace

int main(int count, char** words) {
    const bool is_advice = count > 1 && std::string_view(words[1]) == "size";
    std::map<std::uint64_t, std::vector<RunNeed>> needs_of_name;
    std::map<std::uint64_t, SizeQuestion> questions;
    std::time_t time = 0;
    std::uint32_t job = 0;
    std::int64_t input = 0;
    for (std::uint64_t name = 0, requested = 0, peak = 0; std::cin >> name >> requested >> peak >> input;) {
        SizeQuestion& question = questions[name];
        question.own.size = Bytes(requested);
        question.inputs = {input < 0 ? std::nullopt : std::optional(Bytes(static_cast<std::uint64_t>(input)))};
        std::vector<RunNeed>& needs = needs_of_name[name];
        Bytes had = is_advice ? size_request(needs).value_or(Sizing{question.own.size}).request
                              : choose_size(question, [](Bytes wanted, Bytes) { return wanted; }).sizes[0];
        std::cout << had.count() << '\n';
        for (; had < Bytes(peak); had = had * 2)
            add_run(question, {RunNeed::Kind::killed, had * 2, had, true, {}, question.inputs[0]}, job, ++time);
        needs.push_back({RunNeed::Kind::peak, Bytes(peak), had, false, {}, question.inputs[0]});
        add_run(question, needs.back(), job++, ++time);
    }
}
