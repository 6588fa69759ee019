// The text of a file that may be compressed.
#pragma once

#include "base/bytes.h"

#include <functional>

namespace oomwhy {

// Gives `take` the whole text, in pieces, after undoing gzip, xz, zstd or bzip2, up to `limit`.
// Throws std::runtime_error with the reason if it cannot, or std::bad_alloc.
void read_text(int descriptor, const std::function<void(std::string_view)>& take, Bytes limit);

} // namespace oomwhy
