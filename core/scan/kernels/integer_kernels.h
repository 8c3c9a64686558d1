#pragma once

#include "core/dtype/blocks.h"
#include "core/scan/kernels/kernels.h"

// Sweeps of values that are small integers times a scale. They sum the integers, and widen nothing. Each is
// absent where this CPU needs the general way, or a value is not finite.
namespace tensorloupe::kernels {

// These two take a multiple of kSweepStep bytes, and at most kSweepBytes. Their sums are exact.

// For any format with 4 bits of exponent and 3 of fraction.
std::optional<Sweep> sweep_e4m3(const FloatFormat& format, std::span<const std::byte> elements);

// Of the levels for which the halves of each byte stand. No level is beyond 15 or -15.
std::optional<Sweep> sweep_nibbles(const Levels& levels, std::span<const std::byte> pairs);

// Of `count` groups, which is a multiple of kGroupStep. All their values are exact in float32.
inline constexpr std::int64_t kGroupStep = 16;
std::optional<Sweep> sweep_groups(const Grouping& grouping, const Groups& groups, std::int64_t count);

}  // namespace tensorloupe::kernels
