#include "core/format/palette.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/base/radix_sort.h"
#include "core/scan/kernels/kernels.h"
#include "core/tensor/axes.h"

namespace tensorloupe::palette {
namespace {

// Viridis at nine even steps; and blue to orange through a light grey, with lightness the same on both sides.
constexpr auto kSequential = std::to_array<Color>({{68, 1, 84},
                                                   {71, 45, 123},
                                                   {59, 82, 139},
                                                   {44, 114, 142},
                                                   {33, 145, 140},
                                                   {40, 174, 128},
                                                   {94, 201, 98},
                                                   {173, 220, 48},
                                                   {253, 231, 37}});
constexpr auto kDiverging =
    std::to_array<Color>({{20, 65, 145}, {105, 145, 205}, {215, 215, 215}, {205, 130, 60}, {115, 50, 0}});

Color blend(std::span<const Color> steps, double fraction) {
  const double place = fraction * static_cast<double>(steps.size() - 1);
  const std::size_t low = std::min(static_cast<std::size_t>(place), steps.size() - 2);
  Color color{};
  for (std::size_t i = 0; i < color.size(); ++i) {
    const double twice =
        2 * (steps[low][i] + ((steps[low + 1][i] - steps[low][i]) * (place - static_cast<double>(low))));
    color[i] = (static_cast<int>(twice) + 1) / 2;
  }
  return color;
}

}  // namespace

Color shade(bool is_diverging, double fraction) {
  return blend(is_diverging ? std::span<const Color>(kDiverging) : kSequential, fraction);
}

// Over distinct values, so that a mask counts once however much it covers.
Range robust_range(std::vector<double> values, bool is_image) {
  if (values.empty()) return {0, 0};
  auto keys =
      mapped(values, [](double value) { return kernels::flip_negative(std::bit_cast<std::int64_t>(value)); });
  sort_with_places(keys);
  values = mapped(keys, [](std::int64_t key) { return std::bit_cast<double>(kernels::flip_negative(key)); });
  values.erase(std::ranges::unique(values).begin(), values.end());
  if (values.size() >= 4) {
    constexpr double kReach = 8;
    const std::size_t tail = divide_up(std::ssize(values), 20);
    const double low = values[tail];
    const double high = values[values.size() - 1 - tail];
    // A 0 is never an outlier: it is what a sparse tensor, or an error, mostly holds.
    const double reach = kReach * (high - low);
    std::erase_if(values,
                  [&](double value) { return value != 0 && (value < low - reach || value > high + reach); });
  }
  const Range range{values.front(), values.back()};
  if (is_image) return range.low >= 0 && range.high <= 1 ? Range{0, 1} : range;
  const double size = std::max(-range.low, range.high);
  return range.low < 0 && range.high > 0 ? Range{-size, size} : range;
}

}  // namespace tensorloupe::palette
