#pragma once

#include "core/dtype/codes.h"

namespace tensorloupe {

// Whole values, since the class bits of the packed types have changed between releases.
inline constexpr auto kMarianCodes = std::to_array<DtypeCode>({
    {0x101, "int8"},
    {0x102, "int16"},
    {0x104, "int32"},
    {0x108, "int64"},
    {0x201, "uint8"},
    {0x202, "uint16"},
    {0x204, "uint32"},
    {0x208, "uint64"},
    {0x402, "float16"},
    {0x404, "float32"},
    {0x408, "float64"},
});

}  // namespace tensorloupe
