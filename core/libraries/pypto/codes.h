#pragma once

#include "core/dtype/codes.h"

namespace tensorloupe {

// Those that have not moved between releases, and whose encoding is certain.
inline constexpr auto kPyptoCodes = std::to_array<DtypeCode>({
    {1, "int8"},
    {2, "int16"},
    {3, "int32"},
    {4, "int64"},
    {5, "float8_e4m3fn"},
    {6, "float16"},
    {7, "float32"},
    {8, "bfloat16"},
    {11, "uint8"},
    {12, "uint16"},
    {13, "uint32"},
    {14, "uint64"},
    {15, "bool"},
    {16, "float64"},
});

}  // namespace tensorloupe
