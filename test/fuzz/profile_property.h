#pragma once

#include <string_view>

namespace oomwhy::test {

// Any file is read, thinned and shown in every form.
void check_profile(std::string_view input);

} // namespace oomwhy::test
