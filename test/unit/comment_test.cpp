#include "report/message.h"
#include "report/record.h"
#include "support.h"

using namespace oomwhy;
using namespace oomwhy::test;

namespace {

const CommentRecord first_run = {Cause::job_limit, "full", {{"node", "n1"}, {"step", "0"}, {"proc", "hog"}}};
const CommentRecord second_run = {Cause::step_limit, "full", {{"node", "n1"}, {"run", "1"}}};
const std::string first_text = "[oomwhy job-limit] full; node=n1 step=0 proc=hog";

std::optional<std::string> added(const std::string& comment, const CommentRecord& record,
                                 CommentMode mode = CommentMode::append) {
    return add_record(comment, record, mode).text;
}

} // namespace

TEST_CASE("an earlier kill stands; a stall and an earlier run do not") {
    CHECK(added("mine", first_run) == "mine " + first_text);
    CHECK(!added("mine [oomwhy node-memory] x; node=n2", first_run));
    CHECK(added("[oomwhy stalled] x; node=n2", first_run) == first_text);
    CHECK(added(first_text, second_run) == "[oomwhy step-limit] full; node=n1 run=1");
    CHECK(remove_earlier_run("mine " + first_text + " and Later=text", 1).text == "mine and Later=text");
    CHECK(!remove_earlier_run(first_text, 0).text);
}

TEST_CASE("if-empty and off leave the user's comment alone") {
    CHECK(!added("mine", first_run, CommentMode::if_empty));
    CHECK(added("[oomwhy stalled]", first_run, CommentMode::if_empty) == first_text);
    CHECK(!added("", first_run, CommentMode::off));
}

TEST_CASE("our text shrinks, never the user's") {
    const auto ours_after = [](std::size_t length) {
        return added(std::string(length, 'x'), first_run).value().substr(length + 1);
    };
    CHECK(ours_after(1023 - first_text.size()) == first_text);
    CHECK(ours_after(1024 - first_text.size()) == "[oomwhy job-limit] full; node=n1 step=0");
    CHECK(ours_after(990) == "[oomwhy job-limit]");
    CHECK(add_record(std::string(1006, 'x'), first_run, CommentMode::append).too_full);
}

TEST_CASE("text that only looks like a record is the user's") {
    for (const char* text :
         {"x[oomwhy job-limit]", "[oomwhy nonsense] a; b=c", "[oomwhy job-limit", "[oomwhy job-limit]x"}) {
        CHECK(!parse_comment(text).record);
    }
}

// Users have these in their accounting databases: lines are added to the sample, and never changed.
TEST_CASE("records of format 1 still read") {
    std::string explained;
    for (const std::string& comment : lines_of(*read_file(FIXTURES "/comments-1.txt"))) {
        const ParsedComment parsed = parse_comment(comment);
        CHECK(trim(parsed.own_text + " " + render_record(parsed.record.value(), 1024)) == comment);
        const Explanation explanation = from_record(parsed.record.value());
        explained += full_report(explanation.incident, explanation.advice, "") + "\n\n";
    }
    check_snapshot("comments-1.snapshot", explained);
}
