#include "fuzz/log_property.h"
#include "fuzz/profile_property.h"
#include "fuzz/properties.h"

#include <cstddef>
#include <cstdint>

#ifndef PROPERTY
#define PROPERTY check_comment
#endif

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) { // NOLINT: libFuzzer's name.
    oomwhy::test::PROPERTY({reinterpret_cast<const char*>(data), size});
    return 0;
}
