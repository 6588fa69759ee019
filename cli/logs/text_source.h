// The text of a file that may be compressed.
#pragma once

#include "base/bytes.h"
#include "base/reading.h"

#include <functional>

namespace oomwhy {

// A small file can expand without end.
constexpr Bytes most_decompressed = Bytes::gib(2);

// Gives `take` the whole text, in pieces, after undoing gzip, xz, zstd or bzip2. Returns why it could not.
std::optional<Failure> read_text(int descriptor, const std::string& name,
                                 const std::function<void(std::string_view)>& take, Bytes limit = most_decompressed);

} // namespace oomwhy
