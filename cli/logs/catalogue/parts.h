// The parts of the catalogue, in its order, and the kinds of message that they share.
#pragma once

#include "logs/catalogue.h"

#include <initializer_list>

namespace oomwhy {

using Wordings = std::initializer_list<Wording>;
using Clues = std::initializer_list<Clue>;

extern const Wordings slurm_wordings, stated_kill_wordings, science_wordings, data_engine_wordings, heap_wordings,
    gpu_wordings, general_kill_wordings, system_limit_wordings, allocation_wordings, general_wordings, sigkill_wordings;
extern const Clues gpu_clues, system_limit_clues, heap_clues, science_clues, general_clues;

namespace kinds {

constexpr MessageKind own_limit(std::string_view setting, std::string_view cure, std::string_view with_figure = {}) {
    return {Code::app_limit, "a program stopped at a memory setting of its own", cure, setting, Meaning::certain,
            with_figure};
}
constexpr MessageKind refused(std::string_view cure, std::string_view setting = {}) {
    return {Code::alloc_failed, "a request for memory was refused", cure, setting};
}
constexpr MessageKind gpu_full(std::string_view cure, std::string_view setting = {}) {
    return {Code::gpu_memory, "a GPU's memory was full", cure, setting};
}
constexpr MessageKind probably(Code code, std::string_view what, std::string_view cure) {
    return {code, what, cure, {}, Meaning::probable};
}

constexpr MessageKind harmless = {Code::alloc_failed, {}, {}, {}, Meaning::harmless};
constexpr MessageKind alloc = refused("check the sizes that the program was given, or split the work");
constexpr MessageKind some_limit =
    probably(Code::app_limit, "a program probably stopped at a limit on memory",
             "look in the line and the program's manual for the setting, and raise it, with --mem if need be");

} // namespace kinds
} // namespace oomwhy
