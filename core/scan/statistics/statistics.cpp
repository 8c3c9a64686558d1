#include "core/scan/statistics/statistics.h"

#include <fmt/core.h>

namespace tensorloupe {
namespace {

constexpr std::int64_t kDefaultBins = 16;

std::int64_t kept_axis(const TensorView& view, std::int64_t axis) {
  axis = checked_axis(axis, view.shape(), "--axis");
  const std::int64_t length = view.axes()[axis].length;
  if (length > kMaxAxisLength) {
    throw Error(
        ErrorKind::Limit,
        fmt::format("axis {} has length {}, over the limit of {} for --axis", axis, length, kMaxAxisLength),
        "slice that axis");
  }
  return axis;
}

}  // namespace

Statistics statistics_of(const TensorView& view, const StatisticsRequest& request, Job& job) {
  require_numbers(view);
  Statistics result;
  if (request.axis) result.along = {kept_axis(view, *request.axis), {}};

  const bool is_small = view.element_count() <= kMaxSmallElements;
  const TensorView source = fetched_if_small(view, job);

  if (result.along) result.along->slices = tallies_along(source, result.along->axis, job);
  result.tally = result.along ? tally_of_slices(source, result.along->axis, result.along->slices)
                              : tally_of(source, job);
  result.symptoms = symptoms_of(source, result.tally, job);
  result.first = first_values(source, result.tally, job);
  result.last = last_values(source, result.tally, job);
  if (is_small || request.mode) result.mode = mode_of(source, result.tally, job);
  if (is_small || request.hash) result.hash = hash_of(source, job);
  if (is_small || request.bins) {
    result.histogram = histogram_of(source, result.tally, request.bins.value_or(kDefaultBins), job);
  }
  return result;
}

}  // namespace tensorloupe
