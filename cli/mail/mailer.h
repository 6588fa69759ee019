// Hands mail to the site's program, which is called as `mail -s SUBJECT ADDRESS` is.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace oomwhy {

constexpr const char* mail_program_variable = "OOMWHY_MAIL_PROGRAM";
constexpr const char* usual_mail_program = "mail";
std::string mail_program();

// False for a list in which a mail program could see an option, a file or a command.
bool is_plain_address(std::string_view addresses);
// One line, so that it cannot add a header.
std::string mail_subject(std::string_view text);
// No line of it is a command to the mail program. That program takes its character set from the locale.
std::string mail_body(std::string_view text, bool utf8);

// Gives the reason if it did not go.
std::optional<std::string> send_mail(const std::string& address, std::string_view subject, std::string_view text);

} // namespace oomwhy
