#include "mail/mailer.h"

#include "base/escape.h"
#include "base/format.h"
#include "base/text.h"
#include "slurm/program.h"
#include "terminal/output.h"

#include <sys/socket.h>

#include <algorithm>

namespace oomwhy {
namespace {

bool is_ascii_control(char c) {
    return static_cast<unsigned char>(c) < ' ' || c == '\x7f';
}

} // namespace

std::string mail_program() {
    const std::string_view named = trim(variable(mail_program_variable));
    return named.empty() ? usual_mail_program : std::string(named);
}

bool is_plain_address(std::string_view addresses) {
    if (trim(addresses).empty() || std::any_of(addresses.begin(), addresses.end(), is_ascii_control)) return false;
    while (!addresses.empty()) {
        const std::string_view word = addresses.substr(0, addresses.find_first_of(", <>()\"'\\"));
        const bool is_path = word.find('/') < word.find_first_of("@:");
        if (is_path || word.find_first_of("-+~|") == 0) return false;
        addresses.remove_prefix(std::min(word.size() + 1, addresses.size()));
    }
    return true;
}

std::string mail_subject(std::string_view text) {
    std::string line(text);
    std::replace_if(line.begin(), line.end(), is_ascii_control, ' ');
    return line;
}

std::string mail_body(std::string_view text, bool utf8) {
    std::string body;
    while (!text.empty()) {
        const std::string_view line = take_until(text, '\n');
        if (line.find_first_of("~.") == 0) body += ' '; // An escape, or the end of the mail.
        for (const char c : line) {
            const auto byte = static_cast<unsigned char>(c);
            body += is_ascii_control(c) || (byte > 0x7f && !utf8) ? format("\\x{:02x}", byte + 0U) : std::string(1, c);
        }
        body += '\n';
    }
    return body;
}

std::optional<std::string> send_mail(const std::string& address, std::string_view subject, std::string_view text) {
    if (!is_plain_address(address)) return in_quotes(address) + " is no plain address";
    Program mailer({mail_program(), "-s", mail_subject(subject), address}, Program::Mode::dialogue);
    const std::string body = mail_body(text, locale_is_utf8());
    const bool is_taken =
        ::send(mailer.socket(), body.data(), body.size(), MSG_NOSIGNAL) == static_cast<ssize_t>(body.size());
    ::shutdown(mailer.socket(), SHUT_WR);
    if (mailer.wait() && is_taken) return std::nullopt;
    return format("{} failed: {}", printable(mail_program(), 400), last_line_of(mailer.errors()));
}

} // namespace oomwhy
