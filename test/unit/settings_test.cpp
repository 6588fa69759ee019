#include "settings/settings.h"
#include "support.h"

using namespace oomwhy;

TEST_CASE("arguments read the same however they are typed") {
    using Words = std::vector<std::string>;
    const Settings settings = parse_arguments(GENERATE(Words{"comment=if-empty", "log=/var/log/A"},
                                                       Words{"Comment=IF-EMPTY", "LOG=/var/log/A\r"},
                                                       Words{"comment", "=", "if-empty", "log=", "/var/log/A", "\r"}));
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
          "ignoring the argument \"colour\": the arguments are comment=, report=, audit=, help_url= and log=\n"
          "ignoring the argument \"comment\": \"\" is not append, if-empty or off\n"
          "ignoring the argument \"log\": \"relative\" is no file's absolute path\n"
          "ignoring the argument \"help_url\": it takes 1 to 160 printable characters");
}

TEST_CASE("a user cannot turn on a comment that the site turned off") {
    Settings settings = parse_arguments({"comment=off", "report=off"});
    apply_user_choices(settings, {"always", "append"});
    CHECK(settings.comment == CommentMode::off);
    CHECK(settings.report == ReportMode::always);
}
