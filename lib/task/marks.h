// A task's end of the marks.
#pragma once

#include "marks/format.h"

#include <optional>
#include <string>
#include <string_view>

namespace oomwhy {

// What marks::variable would hold, from this process's descriptors, or else its ancestors'.
std::optional<std::string> find_mark_channel(bool ask_ancestors);

// Maps the slot that the value of marks::variable names. Null unless the file really is the plugin's.
marks::Slot* map_mark_slot(std::string_view variable);
void write_mark(marks::Slot& slot, const char* text);

} // namespace oomwhy
