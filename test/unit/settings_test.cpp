#include "settings/settings.h"
#include "support.h"

#include <csignal>

using namespace oomwhy;

namespace {

bool is_refused(const UserChoices& choices) {
    Settings settings;
    apply_user_choices(settings, choices);
    return !settings.problems.empty();
}

} // namespace

TEST_CASE("arguments read the same however they are typed") {
    using Typed = std::vector<std::string>;
    const Settings settings = parse_arguments(GENERATE(Typed{"comment=if-empty", "log=/var/log/A"},
                                                       Typed{"Comment=IF-EMPTY", "LOG=/var/log/A\r"},
                                                       Typed{"comment", "=", "if-empty", "log=", "/var/log/A", "\r"}));
    CHECK(settings.comment == CommentMode::if_empty);
    CHECK(settings.log_path == "/var/log/A");
    CHECK(settings.problems.empty());
}

TEST_CASE("a bad argument is named, and spoils no other") {
    const Settings settings =
        parse_arguments({"colour=red", "comment=", "report=always", "log=relative", "help_url=\x1b"});
    CHECK(settings.comment == CommentMode::append);
    CHECK(settings.report == ReportMode::always);
    CHECK(join(settings.problems, "\n") ==
          "ignoring the argument \"colour\": the arguments are comment=, report=, audit=, history=, retry=, warn=, "
          "rpc=, help_url= "
          "and log=\n"
          "ignoring the argument \"comment\": \"\" is not append, if-empty, off or always\n"
          "ignoring the argument \"log\": \"relative\" is no file's absolute path\n"
          "ignoring the argument \"help_url\": it takes 1 to 160 printable characters");
}

TEST_CASE("retries and the history") {
    Settings settings = parse_arguments({"Retry=OFF", "History=Off"});
    apply_user_choices(settings, {{}, {}, " 2"});
    CHECK((settings.most_retries == 0 && settings.retries == 2 && !settings.history && settings.problems.empty()));
    for (const char* bad : {"", "-1", "two", "1.5", "101", "4294967297"}) CHECK(is_refused({{}, {}, bad}));
}

// What release 0.1.0 took. Lines are only ever added here.
TEST_CASE("the released arguments and choices keep their meanings") {
    const Settings defaults = parse_arguments({});
    CHECK((defaults.comment == CommentMode::append && defaults.report == ReportMode::oom &&
           defaults.audit == AuditMode::automatic));
    CHECK(defaults.retries == 0);
    for (const auto& [word, mode] :
         {std::pair("append", CommentMode::append), {"if-empty", CommentMode::if_empty}, {"off", CommentMode::off}}) {
        CHECK(parse_arguments({"comment=off", std::string("comment=") + word}).comment == mode);
        CHECK(!is_refused({{}, word}));
    }
    for (const auto& [word, mode] :
         {std::pair("oom", ReportMode::oom), {"always", ReportMode::always}, {"off", ReportMode::off}}) {
        CHECK(parse_arguments({"report=off", std::string("report=") + word}).report == mode);
        CHECK(!is_refused({word, {}}));
    }
    for (const auto& [word, mode] :
         {std::pair("auto", AuditMode::automatic), {"always", AuditMode::always}, {"off", AuditMode::off}}) {
        CHECK(parse_arguments({"audit=off", std::string("audit=") + word}).audit == mode);
    }
    CHECK(parse_arguments({"help_url=https://example.org/a=b"}).help_url == "https://example.org/a=b");
    CHECK(parse_arguments({"log=/var/log/a"}).log_path == "/var/log/a");
}

TEST_CASE("a user cannot turn on a comment that the site turned off") {
    Settings settings = parse_arguments({"comment=off", "report=off"});
    apply_user_choices(settings, {"always", "append"});
    CHECK(settings.comment == CommentMode::off);
    CHECK(settings.report == ReportMode::always);
}

TEST_CASE("a warning has a level, and a signal only if the owner asks") {
    const auto chosen = [](const char* value) {
        Settings settings = parse_arguments({"warn=70"});
        apply_user_choices(settings, {{}, {}, {}, value});
        return std::pair(settings.warning.percent, settings.warning.signal);
    };
    CHECK(chosen("80") == std::pair(80, 0));
    CHECK(chosen(" 80% : sigUsr1 ") == std::pair(80, SIGUSR1));
    CHECK(chosen("80:12") == std::pair(80, 12));
    CHECK(chosen("OFF") == std::pair(0, 0));
    for (const char* bad : {"", "0", "100", "80:", "80:KILL", "80:9", "80:0", "80:99", "eighty"}) {
        CHECK(is_refused({{}, {}, {}, bad}));
        CHECK(chosen(bad) == std::pair(70, 0));
    }
    CHECK(parse_arguments({"warn=80:USR1"}).warning.percent == 0);
}

TEST_CASE("with rpc=off, nothing that needs a call can be turned on") {
    Settings settings = parse_arguments({"rpc=off", "comment=always", "retry=5"});
    apply_user_choices(settings, {{}, "always", "2"});
    CHECK((settings.comment == CommentMode::off && !settings.allows_retry()));
}
