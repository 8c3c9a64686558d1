#include "core/scan/comparison/compare.h"

#include <algorithm>

#include "core/scan/engine/edge_items.h"
#include "core/scan/sparse/condensed.h"

namespace tensorloupe {
namespace {

Tolerance own_tolerance(const Dtype& dtype) {
  if (dtype.format == &kFloat16) return {1e-3, 1e-5};
  if (dtype.format == &kBfloat16) return {1.6e-2, 1e-5};
  if (dtype.format == &kFloat32) return {1.3e-6, 1e-5};
  if (dtype.format == &kFloat64) return {1e-7, 1e-7};
  return {0, 0};
}

const Dtype* ulp_dtype_of(const Dtype& left, const Dtype& right) {
  for (const Dtype* dtype : {&left, &right}) {
    if (dtype->kind != NumberKind::Real || dtype->block != nullptr) return nullptr;
  }
  return right.format->fraction_bits < left.format->fraction_bits ? &right : &left;
}

// `on_mismatch` gets the marks of each chunk that has one, from any thread, and ends the pass by returning
// false.
Discrepancy scan(
    const TensorView& actual, const TensorView& expected, const ChunkComparer& prototype, Job& job,
    const std::function<bool(std::span<const std::uint64_t> marks, std::int64_t first_index)>& on_mismatch) {
  const std::int64_t left_size = actual.dtype().byte_size;
  const std::int64_t right_size = expected.dtype().byte_size;
  const std::pair<Walk, Walk> walks = paired_walks(actual, expected);
  const Walk& left_walk = walks.first;
  const Walk& right_walk = walks.second;

  std::vector<Discrepancy> segments(left_walk.segment_count());
  std::atomic<bool> is_ended = false;
  job.run(actual, expected, std::ssize(segments), actual.element_count(),
          [&](std::int64_t segment, BlockReader& left_reader, BlockReader& right_reader) {
            ChunkComparer comparer = prototype;
            Discrepancy found;
            for (const std::int64_t number : left_walk.blocks_of(segment)) {
              if (is_ended) break;
              const Block block = left_walk.block(number);
              const std::byte* const left = left_reader.read(block).data();
              const std::byte* const right = right_reader.read(right_walk.block(number)).data();
              for (std::int64_t at = 0; at < block.element_count && !is_ended;
                   at += BlockReader::kChunkElements) {
                const std::int64_t count = std::min(BlockReader::kChunkElements, block.element_count - at);
                const auto marks = comparer.add(left_reader.decode(left + (at * left_size), count),
                                                right_reader.decode(right + (at * right_size), count),
                                                block.first_position + at, found);
                if (!marks.empty() && !on_mismatch(marks, block.first_position + at)) is_ended = true;
              }
            }
            segments[segment] = found;
          });

  Discrepancy total;
  for (const Discrepancy& segment : segments) total.merge(segment);
  return total;
}

// It does not look for the rows that the mismatches keep to.
Comparison compare_stored(const Condensed& actual, const Condensed& expected, Tolerance tolerance, Job& job) {
  Comparison result = compare(actual.values, expected.values, tolerance, job);
  Discrepancy& found = result.discrepancy;
  for (std::int64_t* index :
       {&found.mismatches.first, &found.last_mismatch, &found.actual_nan.first, &found.expected_nan.first,
        &found.actual_inf.first, &found.expected_inf.first, &found.worst})
    *index = actual.indices[*index];
  for (auto* pair : {&result.first, &result.worst}) {
    if (*pair) (*pair)->index = actual.indices[(*pair)->index];
  }
  found.finite += actual.other_zeros;
  result.confinements.clear();
  return result;
}

}  // namespace

Tolerance default_tolerance(const Dtype& actual, const Dtype& expected) {
  const Tolerance left = own_tolerance(actual);
  const Tolerance right = own_tolerance(expected);
  return {std::max(left.rtol, right.rtol), std::max(left.atol, right.atol)};
}

std::optional<double> Comparison::mean_abs() const {
  if (discrepancy.finite == 0) return std::nullopt;
  return static_cast<double>(discrepancy.errors / discrepancy.finite);
}

std::optional<double> Comparison::relative_l2() const {
  if (discrepancy.expected_squares == 0) return std::nullopt;
  return static_cast<double>(sqrt(discrepancy.error_squares / discrepancy.expected_squares));
}

std::optional<double> Comparison::snr_decibels() const {
  if (discrepancy.expected_squares == 0) return std::nullopt;
  if (discrepancy.error_squares == 0) return HUGE_VAL;
  return static_cast<double>(10 * log(discrepancy.expected_squares / discrepancy.error_squares) /
                             log(Wide(10)));
}

std::optional<double> Comparison::cosine() const {
  if (discrepancy.actual_squares == 0 || discrepancy.expected_squares == 0) return std::nullopt;
  if (discrepancy.error_squares == 0) return 1;
  const Wide sizes = sqrt(discrepancy.actual_squares * discrepancy.expected_squares);
  return std::clamp(static_cast<double>(discrepancy.products / sizes), -1.0, 1.0);
}

bool Closeness::accepts(const Comparison& comparison) const {
  const Discrepancy& found = comparison.discrepancy;
  const bool has_only_measures = (snr || cosine) && !tolerance.rtol && !tolerance.atol;
  const bool agree_on_nonfinite =
      found.actual_nan.count + found.expected_nan.count + found.actual_inf.count + found.expected_inf.count ==
      0;
  const auto reaches = [&](std::optional<double> measured, std::optional<double> least) {
    return !least || found.max_abs == 0 || measured >= least;
  };
  return agree_on_nonfinite && (has_only_measures || !comparison.first) &&
         reaches(comparison.snr_decibels(), snr) && reaches(comparison.cosine(), cosine);
}

Comparison compare(const TensorView& actual, const TensorView& expected, Tolerance tolerance, Job& job) {
  if (const auto both = StoredElements::of_both(actual, expected))
    return compare_stored(both->first, both->second, tolerance, job);
  Comparison result{.ulp_dtype = ulp_dtype_of(actual.dtype(), expected.dtype())};
  Footprint footprint(actual.shape());
  const ChunkComparer comparer(tolerance, 1,
                               result.ulp_dtype != nullptr ? result.ulp_dtype->format : nullptr);
  const Discrepancy& found = result.discrepancy =
      scan(actual, expected, comparer, job, [&](auto marks, auto first) {
        footprint.add(marks, first);
        return true;
      });
  if (found.mismatches.count == 0) return result;

  const auto pair_at = [&](std::int64_t index) {
    return Comparison::Pair{index, read_element(actual, index), read_element(expected, index)};
  };
  result.first = pair_at(found.mismatches.first);
  if (found.worst_error != 0) result.worst = pair_at(found.worst);
  result.confinements =
      footprint.confinements(found.mismatches.count, found.mismatches.first, found.last_mismatch);
  return result;
}

bool all_close(const TensorView& actual, const TensorView& expected, Tolerance tolerance, Job& job,
               double scale) {
  if (const auto both = StoredElements::of_both(actual, expected))
    return all_close(both->first.values, both->second.values, tolerance, job, scale);
  return scan(actual, expected, {tolerance, scale, nullptr}, job, [](auto, auto) {
           return false;
         }).mismatches.count == 0;
}

}  // namespace tensorloupe
