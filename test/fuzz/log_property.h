// What must hold of the log scanner for any input.
#pragma once

#include "logs/findings.h"

namespace oomwhy::test {

LogFindings scan_in_pieces(std::string_view log, std::size_t piece_size);
// Throws if it does not hold.
void check_log(std::string_view input);

} // namespace oomwhy::test
