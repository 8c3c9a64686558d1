#pragma once

#include "core/scan/engine/job.h"
#include "core/scan/statistics/tally.h"

namespace tensorloupe {

// What about a tensor's values deserves a warning.
struct Symptoms {
  // Of a tensor with several elements, all finite.
  std::optional<Scalar> constant;

  // The finite value of the greatest magnitude, if that is over half of the most that the dtype holds.
  struct NearLimit {
    Scalar value;
    double limit;
  };
  std::optional<NearLimit> near_limit;

  // The same value, if it is a wider float that float16 could not hold.
  std::optional<Scalar> beyond_float16;

  // Elements that are one byte over and over: more than chance gives of a common allocator's fill, or a large
  // share of any other.
  struct Repeated {
    std::uint8_t byte;
    std::int64_t count;
    bool is_poison;  // No program means such a number.
  };
  std::optional<Repeated> repeated;
  bool has_poison() const { return repeated && repeated->is_poison; }

  // The last indices of an axis, up to half of it, hold nothing but zeros, which are too rare elsewhere to
  // explain it.
  struct ZeroTail {
    std::int64_t axis;
    std::int64_t length;
  };
  std::vector<ZeroTail> zero_tails;

  // Set if every NaN lies in a row of nothing else, or in such a column. A row runs along the last axis, and
  // a column along all the others.
  struct NanLines {
    bool are_rows;
    std::vector<std::int64_t> numbers;
  };
  std::optional<NanLines> nan_lines;
};

// `tally` is that of the opened view. A large tensor is read again only where the tally raises a suspicion.
Symptoms symptoms_of(const TensorView& view, const Tally& tally, Job& job);

// False if a glance at its last corner shows that no axis ends in a slice of zeros. Then `symptoms_of` needs
// no count of zeros.
bool may_end_in_zeros(const TensorView& view);

}  // namespace tensorloupe
