// On a login node with no plugin, sbatch refuses oomwhy's options. They travel in variables then. It does no I/O.
#pragma once

#include "submitting/sbatch_call.h"

namespace oomwhy {

bool is_oomwhy_option(const SbatchOption& option);
// The words of the other options. `parsed` is of `words`.
std::vector<std::string> option_words_without(const std::vector<std::string>& words, const OptionWords& parsed,
                                              const std::function<bool(const SbatchOption&)>& is_dropped);
// It keeps its number of lines.
std::string script_without_oomwhy_options(std::string_view script);
// As the plugin would have set them. A failure is a bad value.
Reading<Variables> variables_for_options(const SbatchCall& call);

} // namespace oomwhy
