#pragma once

#include "core/dtype/codes.h"

namespace tensorloupe {

inline constexpr auto kGgmlCodes = std::to_array<DtypeCode>({
    {0, "float32"}, {1, "float16"}, {2, "q4_0"},     {3, "q4_1"},    {6, "q5_0"},      {7, "q5_1"},
    {8, "q8_0"},    {9, "q8_1"},    {10, "q2_K"},    {11, "q3_K"},   {12, "q4_K"},     {13, "q5_K"},
    {14, "q6_K"},   {15, "q8_K"},   {16, "iq2_xxs"}, {17, "iq2_xs"}, {18, "iq3_xxs"},  {19, "iq1_s"},
    {20, "iq4_nl"}, {21, "iq3_s"},  {22, "iq2_s"},   {23, "iq4_xs"}, {24, "int8"},     {25, "int16"},
    {26, "int32"},  {27, "int64"},  {28, "float64"}, {29, "iq1_m"},  {30, "bfloat16"}, {34, "tq1_0"},
    {35, "tq2_0"},  {39, "mxfp4"},  {40, "nvfp4"},   {41, "q1_0"},   {42, "q2_0"},
});

}  // namespace tensorloupe
