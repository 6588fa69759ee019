#include "base/format.h"
#include "policy/merge.h"
#include "support.h"
#include "text/report.h"

using namespace oomwhy;
using namespace oomwhy::test;

namespace {

const std::string first_text =
    "[oomwhy job-limit] job reached its 8G limit; node=n1 step=0 proc=hog limit=8G alloc=8G job=7";
const std::string second_text =
    "[oomwhy step-limit] step reached its limit; node=n1 step=0 run=1 audit=unchecked job=7";
const Record first_run = read_record(first_text, 7, false).value();
const Record second_run = read_record(second_text, 7, false).value();

std::optional<std::string> added(const std::string& comment, const Record& record,
                                 CommentMode mode = CommentMode::append) {
    return change_record(comment, 7, merge_records(split_comment(comment, 7).record, record), mode).text;
}

std::optional<std::string> without_record(const std::string& comment) {
    return change_record(comment, 7, std::nullopt, CommentMode::append).text;
}

} // namespace

TEST_CASE("an earlier kill stands; a stall and an earlier run do not") {
    CHECK(added("mine", first_run) == "mine " + first_text);
    CHECK(!added("mine [oomwhy node-memory] x; node=n2 step=0 job=7", first_run));
    CHECK(added("[oomwhy stalled] x; node=n2 step=0 job=7", first_run) == first_text);
    CHECK(added(first_text, second_run) == second_text);
    CHECK(!added(encode_record(second_run, 1024), first_run));
    CHECK(without_record("mine " + first_text + " and Later=text") == "mine and Later=text");
    CHECK(without_record(first_text + " sample=a node=b") == "sample=a node=b");
    CHECK(!without_record("mine"));
}

TEST_CASE("if-empty and off leave the user's comment alone") {
    CHECK(!added("mine", first_run, CommentMode::if_empty));
    CHECK(added("[oomwhy stalled] x; node=n2 step=0 job=7", first_run, CommentMode::if_empty) == first_text);
    CHECK(!added("", first_run, CommentMode::off));
}

TEST_CASE("our text shrinks, never the user's") {
    const auto ours_after = [](std::size_t length) {
        return added(std::string(length, 'x'), first_run).value().substr(length + 1);
    };
    CHECK(ours_after(1023 - first_text.size()) == first_text);
    CHECK(ours_after(1024 - first_text.size()) == first_text.substr(0, first_text.rfind(" job=")));
    CHECK(ours_after(990) == "[oomwhy job-limit]");
    CHECK(change_record(std::string(1006, 'x'), 7, first_run, CommentMode::append).too_full);
    for (std::size_t length = 960; length <= 1005; ++length) { // A record that has lost `job` is still the job's.
        const std::string comment = added(std::string(length, 'x'), first_run).value();
        CHECK(split_comment(comment, 7).own_text == std::string(length, 'x'));
        CHECK(read_record(comment, 7, true));
    }
}

TEST_CASE("text that only looks like a record is the user's") {
    for (const std::string text : {"x[oomwhy job-limit]", "[oomwhy nonsense] a; b=c", "[oomwhy job-limit",
                                   "[oomwhy job-limit]x", "see [oomwhy stalled] in the docs; a=b c",
                                   "see [oomwhy job-limit]", "[oomwhy job-limit] full; node=n1 step=0 job=8"}) {
        CHECK(!read_record(text, 7, true));
        CHECK(added(text, first_run) == std::string(text).append(" ").append(first_text));
    }
    CHECK(read_record(first_text + " [oomwhy stalled] x; node=n2 step=0 job=8", 7, true).value().cause() ==
          Cause::job_limit);
}

// Users have these in their accounting databases: lines are added to the sample, and never changed.
TEST_CASE("records of format 1 still read") {
    std::string explained;
    for (const std::string& comment : lines_of(*read_file(FIXTURES "/comments-1.txt"))) {
        const Record record = read_record(comment, 7, false).value();
        const std::size_t start = comment.find('[');
        CHECK(encode_record(record) == comment.substr(start, comment.find(" later_key=") - start));
        explained += recorded_report_text(record, {record.where().node, 0, record.where().step, {}, {}, 0}) + "\n\n";
    }
    check_snapshot("comments-1.snapshot", explained);
}

TEST_CASE("records of 0.3.0 read whole, with each of its keys") {
    for (const std::string& comment : lines_of(*read_file(FIXTURES "/comments-0.3.0.txt")))
        CHECK(encode_record(read_record(comment, 7, false).value()) == comment);
}

TEST_CASE("the first kill's record stands, and advises the most that any kill calls for") {
    const auto advising = [](const char* process, const char* size) {
        return read_record(format("[oomwhy job-limit] x; node=n1 step=0 proc={} limit=90M alloc=90M option=mem try={} "
                                  "job=7 basis=allocation untouched=9M",
                                  process, size),
                           7, false)
            .value();
    };
    const std::string first = added("mine", advising("a", "200M")).value();
    CHECK(added(first, advising("b", "500M")) == "mine [oomwhy job-limit] job reached its 90M limit; node=n1 step=0 "
                                                 "proc=a limit=90M alloc=90M option=mem try=500M job=7");
    CHECK(!added(first, advising("b", "210M")));
    CHECK(!added(first, advising("b", "100M")));
}

TEST_CASE("a healthy job's record keeps the largest peak, is no hit, and gives way to a kill's") {
    const auto peaking = [](std::uint64_t mib) {
        return Record{NodePeak{{"n1", 7, "batch", {}, {}}, {Bytes::mib(mib)}, Bytes::gib(64)}};
    };
    const std::string ok = added("", peaking(5222), CommentMode::always).value();
    CHECK(ok == "[oomwhy ok] peaked at 5.1G; node=n1 step=batch peak=5222M peak_by=kernel alloc=64G job=7");
    CHECK(!read_record(ok, 7, true).value().cause());
    CHECK(read_record(ok, 7, true).value().peak()->peak.size == Bytes::mib(5222));
    CHECK(!read_record(ok, 8, true));
    CHECK(!added(ok, peaking(100)));
    CHECK(contains(added(ok, peaking(9000)).value(), " peak=9000M "));
    CHECK(added(ok, first_run) == first_text);
    CHECK(!added(first_text, peaking(9000)));
    CHECK(!added(std::string(960, 'x'), peaking(100))); // Without its job's id it could never be replaced.
}
