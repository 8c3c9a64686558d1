#pragma once

#include "core/scan/engine/block_reader.h"
#include "core/scan/kernels/kernels.h"

namespace tensorloupe {

using kernels::Tolerance;

// How some pairs of elements differ. Indices count in C order.
struct Discrepancy {
  struct Count {
    std::int64_t count = 0;
    std::int64_t first = 0;

    void add(std::int64_t more, std::int64_t first_of_them) {
      if (count == 0) first = first_of_them;
      count += more;
    }
  };

  Count mismatches;
  std::int64_t last_mismatch = 0;

  // Mismatches too. An infinity that faces a NaN counts as the NaN, and opposite infinities count on both
  // sides.
  Count actual_nan;
  Count expected_nan;
  Count actual_inf;
  Count expected_inf;

  // The rest covers the pairs that are finite on both sides. An error is |actual - expected|.
  std::int64_t finite = 0;
  Wide errors;
  Wide error_squares;
  Wide actual_squares;
  Wide expected_squares;
  Wide products;
  Wide max_abs;
  Wide max_rel;  // Where the expected value is not 0.
  double max_ulps = 0;

  // The mismatch with the greatest error, if that is not 0.
  Wide worst_error;
  std::int64_t worst = 0;

  // `other` covers later elements.
  void merge(const Discrepancy& other);
};

// Compares chunks as numpy.isclose does, with NaN equal to NaN. Each thread needs its own.
class ChunkComparer {
 public:
  // The expected values are multiplied by `scale` first. With no `ulp_format`, ULPs are not counted.
  ChunkComparer(Tolerance tolerance, double scale, const FloatFormat* ulp_format)
      : tolerance_(tolerance), scale_(scale), ulp_format_(ulp_format) {}

  // Adds two chunks of one length to `total`. Returns a bit for each pair, set for a mismatch; or no words at
  // all if there is none.
  std::span<const std::uint64_t> add(const Chunk& actual, const Chunk& expected, std::int64_t first_index,
                                     Discrepancy& total);

 private:
  template <class T>
  void add_widened(const Chunk& actual, const Chunk& expected, Discrepancy& total);
  template <class T>
  bool add_by_kernel(std::span<const T> actual, std::span<const T> expected, Discrepancy& total);
  template <class Left, class Right>
  void add_values(std::span<const Left> actual, std::span<const Right> expected, Discrepancy& total);

  Tolerance tolerance_;
  double scale_;
  const FloatFormat* ulp_format_;
  std::int64_t first_index_ = 0;
  std::array<std::uint64_t, BlockReader::kChunkElements / 64> marks_{};

  template <class T>
  using Buffers = std::array<std::vector<T>, 2>;
  std::tuple<Buffers<double>, Buffers<Complex>> buffers_;
};

// The offset of the first set bit from `from` on, or else the number of bits.
std::int64_t next_mark(std::span<const std::uint64_t> marks, std::int64_t from);

}  // namespace tensorloupe
