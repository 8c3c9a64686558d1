#include "core/scan/statistics/symptoms.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <numbers>
#include <numeric>
#include <set>

#include "core/scan/engine/edge_items.h"
#include "core/scan/statistics/matches.h"
#include "core/scan/statistics/passes.h"
#include "core/tensor/layout.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kMaxLines = 1 << 16;
constexpr std::array<std::uint8_t, 3> kAllocatorFills{0xCD, 0xBE, 0xA5};

// Absent where values at the limit are the rule, as in pixels, hashes and quantized weights.
std::optional<double> limit_of(const Dtype& dtype) {
  if (dtype.is_integer()) {
    const int bits = static_cast<int>(8 * dtype.byte_size) - 1;
    return dtype.byte_size > 1 && dtype.kind == NumberKind::Signed ? std::optional(std::ldexp(1.0, bits) - 1)
                                                                   : std::nullopt;
  }
  if (dtype.bits != 0) return std::nullopt;
  return dtype.format == &kFloat64 ? std::numeric_limits<double>::max()
                                   : dtype.format->value_of(dtype.format->largest_finite());
}

// Whether a program may well mean the number whose every byte is this: 0, an integer's -1, 3 in bfloat16.
bool is_ordinary(const Dtype& dtype, std::uint8_t byte) {
  return byte == 0 || dtype.byte_size == 1 || (dtype.is_integer() && byte == 0xFF) ||
         (dtype.byte_size == 2 && byte % 32 == 0);
}

// Of the elements that are one byte over and over, in a sample that meets any large share of them.
std::set<std::uint8_t> repeated_bytes_in(const TensorView& bits) {
  constexpr std::int64_t kSamples = 32;
  const std::int64_t count = bits.element_count();
  const std::int64_t size = bits.dtype().byte_size;
  std::array<std::array<std::byte, 8>, kSamples> samples{};
  std::vector<Piece> pieces;
  for (std::int64_t i = 0; i < std::min(count, kSamples); ++i) {
    // Steps of the golden ratio spread evenly, and fall in step with no length of a row.
    const double place = static_cast<double>(i) * std::numbers::phi;
    const auto index =
        count <= kSamples
            ? i
            : static_cast<std::int64_t>((place - std::floor(place)) * static_cast<double>(count));
    pieces.push_back({address_of(bits, index), std::span(samples.at(i)).first(size)});
  }
  if (const auto fault = bits.memory()->read_pieces(pieces)) throw fault->error();
  std::set<std::uint8_t> bytes;
  for (const auto& [address, sample] : pieces) {
    if (std::ranges::count(sample, sample.front()) == size)
      bytes.insert(std::to_integer<std::uint8_t>(sample.front()));
  }
  return bytes;
}

using ByteCounts = std::array<std::int64_t, 256>;

template <class Word>
void count_filled(std::span<const std::byte> elements, ByteCounts& counts) {
  for (const Word word :
       std::span(reinterpret_cast<const Word*>(elements.data()), elements.size() / sizeof(Word))) {
    if (std::rotl(word, 8) == word && word != 0) ++counts[word & 255];
  }
}

// For each byte but 0, the elements that have no other.
ByteCounts filled_counts(const TensorView& bits, Job& job) {
  if (const auto stored = StoredElements::of(bits)) return filled_counts(stored->values(), job);
  const std::array counters{count_filled<std::uint8_t>, count_filled<std::uint16_t>,
                            count_filled<std::uint32_t>, count_filled<std::uint64_t>};
  const auto count = counters.at(std::countr_zero(static_cast<unsigned>(bits.dtype().byte_size)));
  const Walk walk = Walk::in_memory_order(bits);
  ByteCounts all{};
  std::mutex mutex;
  job.run(bits, walk.segment_count(), walk.element_count(), [&](std::int64_t segment, BlockReader& reader) {
    ByteCounts own{};
    for (const std::int64_t number : walk.blocks_of(segment)) count(reader.read(walk.block(number)), own);
    const std::scoped_lock lock(mutex);
    for (std::size_t byte = 0; byte < all.size(); ++byte) all[byte] += own[byte] * walk.repeats();
  });
  return all;
}

std::optional<Symptoms::Repeated> repeated_byte_in(const TensorView& view, const Tally& tally, Job& job) {
  const Dtype& dtype = view.dtype();
  const std::int64_t count = tally.count;
  if (dtype.bits != 0 || view.encoding() == Encoding::Quantized || dtype.block != nullptr || count == 0)
    return std::nullopt;
  const std::int64_t size = std::min<std::int64_t>(dtype.byte_size, 8);
  // Any byte is common among single bytes, so all must have it.
  if (size == 1 && tally.min && tally.max && tally.min->value != tally.max->value) return std::nullopt;
  const std::int64_t enough = size == 1   ? std::max<std::int64_t>(count, 4)
                              : size == 2 ? std::max(std::min<std::int64_t>(count, 8), count / 20)
                                          : std::max(std::min<std::int64_t>(count, 2), count >> 16);
  const TensorView bits(view.memory(), view.address(), dtype_named("uint" + std::to_string(8 * size)),
                        view.axes());
  std::vector<Scalar> landmarks;
  if (count > kMaxSmallElements && tally.min && tally.max)
    landmarks = {tally.min->value, tally.max->value, read_element(view, 0), read_element(view, count - 1)};

  const std::set<std::uint8_t> sampled =
      sparse_memory(view) == nullptr ? repeated_bytes_in(bits) : std::set<std::uint8_t>();
  std::vector<std::uint8_t> candidates(kAllocatorFills.begin(), kAllocatorFills.end());
  std::ranges::copy_if(sampled, std::back_inserter(candidates),
                       [&](std::uint8_t byte) { return !is_ordinary(dtype, byte); });
  std::optional<ByteCounts> counts;
  for (const std::uint8_t byte : candidates) {
    std::array<std::byte, 16> filled{};
    filled.fill(std::byte{byte});
    if (count > kMaxSmallElements && !sampled.contains(byte) &&
        std::ranges::count(landmarks, dtype.decode(filled.data())) == 0)
      continue;
    if (!counts) counts = filled_counts(bits, job);
    const std::int64_t found = counts->at(byte);
    const bool is_known = std::ranges::count(kAllocatorFills, byte) != 0;
    if (found >= (is_known ? enough : std::max({enough, count / 8, 16 / size})))
      return Symptoms::Repeated{byte, found, is_known || (size >= 4 && !dtype.is_integer())};
  }
  return std::nullopt;
}

// The last element is in the tail of every axis.
std::vector<Symptoms::ZeroTail> zero_tails_in(const TensorView& view, const Tally& tally, Job& job) {
  constexpr double kChance = 0.01;
  std::vector<Symptoms::ZeroTail> tails;
  if (tally.zeros == 0 || tally.zeros == tally.count || view.dtype().kind == NumberKind::Bool ||
      sparse_memory(view) != nullptr || !may_end_in_zeros(view))
    return tails;
  for (std::int64_t axis = 0; axis < view.rank(); ++axis) {
    const std::int64_t slice = tally.count / view.axes()[axis].length;
    if (slice > tally.zeros) continue;
    Shape order(view.rank());
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
    const std::vector<Element> last =
        first_matches(permuted(flipped(view, axis), order),
                      {ElementTest::Kind::Unequal, view.dtype().kind == NumberKind::Complex}, 1, job);
    const std::int64_t length = last.empty() ? 0 : last.front().index / slice;
    const std::int64_t in_tail = length * slice;
    const double share =
        static_cast<double>(tally.zeros - in_tail + 1) / static_cast<double>(tally.count - in_tail + 1);
    if (in_tail > 1 && in_tail <= tally.count / 2 && std::pow(share, in_tail) < kChance)
      tails.push_back({axis, length});
  }
  return tails;
}

// The first line that crosses the others says which of them are candidates.
std::optional<Symptoms::NanLines> nan_lines_in(const TensorView& view, const Tally& tally, bool are_rows,
                                               Job& job) {
  const ElementTest is_nan{ElementTest::Kind::Nan};
  const std::int64_t last = view.rank() - 1;
  const Axis across = view.axes().back();
  const auto row = [&](std::int64_t number) {
    return view.with(address_of(view, number * across.length), {across});
  };
  const auto column = [&](std::int64_t number) { return narrowed(view, last, number, 1); };
  const std::int64_t length = are_rows ? across.length : tally.count / across.length;
  const std::int64_t first = tally.first_nan.value_or(0);
  const bool starts_a_line = are_rows ? first % across.length == 0 : first < across.length;
  if (length < 2 || tally.nan % length != 0 || !starts_a_line || tally.nan / length > kMaxLines)
    return std::nullopt;

  Symptoms::NanLines lines{are_rows};
  for (const Element& start :
       first_matches(are_rows ? column(0) : row(0), is_nan, (tally.nan / length) + 1, job))
    lines.numbers.push_back(start.index);
  if (std::ssize(lines.numbers) != tally.nan / length) return std::nullopt;

  // Neighbours are counted together, since one column alone costs a read for each element.
  for (std::size_t at = 0, end = 0; at < lines.numbers.size(); at = end) {
    const std::int64_t number = lines.numbers[at];
    std::int64_t run = 1;
    const bool may_merge = !are_rows || view.rank() == 2;
    for (end = at + 1; may_merge && end < lines.numbers.size() && lines.numbers[end] == number + run; ++end)
      ++run;
    const TensorView part = may_merge ? narrowed(view, are_rows ? 0 : last, number, run) : row(number);
    if (count_matches(part, is_nan, job) != run * length) return std::nullopt;
  }
  return lines;
}

}  // namespace

bool may_end_in_zeros(const TensorView& view) {
  constexpr std::int64_t kGlance = 16;
  const auto is_zero = [&](std::int64_t index) { return to_double(read_element(view, index)) == 0; };
  const std::int64_t last = view.element_count() - 1;
  if (!is_zero(last)) return false;
  // A value before the last on one axis is in the last slice of all others.
  int axes_with_values = 0;
  for (const auto [length, step] : packed_axes(view.shape(), 1, Order::C)) {
    std::int64_t back = 1;
    while (back < std::min(length, kGlance) && is_zero(last - (back * step))) ++back;
    axes_with_values += back < std::min(length, kGlance) ? 1 : 0;
  }
  return axes_with_values < 2;
}

Symptoms symptoms_of(const TensorView& view, const Tally& tally, Job& job) {
  const Dtype& dtype = view.dtype();
  Symptoms found;
  if (tally.nan != 0 && tally.nan != tally.count && view.rank() >= 2) {
    found.nan_lines = nan_lines_in(view, tally, true, job);
    if (!found.nan_lines) found.nan_lines = nan_lines_in(view, tally, false, job);
  }
  found.repeated = repeated_byte_in(view, tally, job);
  found.zero_tails = zero_tails_in(view, tally, job);
  if (!tally.min || !tally.max) return found;

  const Scalar& min = tally.min->value;
  const Scalar& max = tally.max->value;
  if (tally.count > 1 && tally.finite() == tally.count && min == max && tally.standard_deviation() == 0)
    found.constant = min;
  const Scalar& greatest = std::abs(to_double(min)) > std::abs(to_double(max)) ? min : max;
  const double size = std::abs(to_double(greatest));
  if (found.repeated || dtype.kind == NumberKind::Complex) return found;

  constexpr double kFloat16Overflow = 65520;
  if (const auto limit = limit_of(dtype); limit && size > *limit / 2) found.near_limit = {greatest, *limit};
  if (dtype.kind == NumberKind::Real && dtype.byte_size > 1 && size >= kFloat16Overflow)
    found.beyond_float16 = greatest;
  return found;
}

}  // namespace tensorloupe
