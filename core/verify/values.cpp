#include "core/verify/values.h"

#include <algorithm>

#include "core/operations/team.h"
#include "core/scan/kernels/kernels.h"
#include "core/verify/ledger.h"

namespace tensorloupe::verify {
namespace {

bool is_packed(const LiveTensor& tensor) {
  std::int64_t stride = tensor.dtype->byte_size;
  for (std::size_t axis = tensor.rank; axis-- != 0; stride *= tensor.lengths[axis]) {
    if (tensor.lengths[axis] != 1 && tensor.byte_strides[axis] != stride) return false;
  }
  return true;
}

const Dtype* dtype_of_numbers(const Dtype* dtype) {
  if (dtype->kind != NumberKind::Complex) return dtype;
  return &*std::ranges::find_if(all_dtypes(), [&](const Dtype& part) {
    return part.kind == NumberKind::Real && part.format == dtype->format;
  });
}

}  // namespace

std::int64_t number_count(const LiveTensor& tensor) {
  return tensor.byte_count() / dtype_of_numbers(tensor.dtype)->byte_size;
}

LiveTensor packed_tensor(const void* data, const Dtype& dtype, std::span<const std::int64_t> shape) {
  LiveTensor tensor{.data = reinterpret_cast<std::uintptr_t>(data), .dtype = &dtype, .rank = shape.size()};
  std::int64_t stride = dtype.byte_size;
  for (std::size_t axis = shape.size(); axis-- != 0; stride *= shape[axis]) {
    tensor.lengths.at(axis) = shape[axis];
    tensor.byte_strides[axis] = stride;
  }
  return tensor;
}

Numbers::Numbers(const LiveTensor& tensor)
    : dtype_(dtype_of_numbers(tensor.dtype)),
      decoder_(decoder_for(*dtype_)),
      bytes_(tensor.bytes()),
      count_(number_count(tensor)) {
  if (tensor.byte_count() == 0 || is_packed(tensor)) return;
  copy_ = std::make_unique_for_overwrite<std::byte[]>(tensor.byte_count());
  gather_from(bytes_, axes_of(tensor), tensor.dtype->byte_size, copy_.get());
  bytes_ = copy_.get();
}

std::span<const double> Numbers::part(std::int64_t first, std::int64_t count, Room& room) const {
  if (dtype_->format == &kFloat64)
    return {reinterpret_cast<const double*>(bytes_) + first, static_cast<std::size_t>(count)};
  const std::span<double> all = std::span(room).first(count);
  read(first, all);
  return all;
}

void Numbers::read(std::int64_t first, std::span<double> destination) const {
  alignas(64) std::array<std::byte, kMostAtOnce * sizeof(double)> scratch;
  for (std::size_t at = 0; at < destination.size(); at += kMostAtOnce) {
    const std::span<double> to =
        destination.subspan(at, std::min<std::size_t>(kMostAtOnce, destination.size() - at));
    const auto take = [&]<class T>(std::span<const T> values) {
      if constexpr (std::is_same_v<T, float>) {
        kernels::widen_float32(values.data(), to);
      } else {
        std::ranges::transform(values, to.begin(), [](T value) { return std::real(value); });
      }
    };
    std::visit(take,
               decoder_(*dtype_, bytes_ + ((first + at) * dtype_->byte_size), to.size(), scratch.data()));
  }
}

// The table for a float of one byte is in a thread's own variables, which the team's threads may lack.
void Numbers::each_part(const Team* team, FunctionRef<void(std::int64_t, std::int64_t)> work) const {
  constexpr std::int64_t kLeastShared = 1 << 15;
  constexpr std::size_t kUnit = 64;  // A team splits at multiples of that.
  const auto some = [&](std::size_t offset, std::size_t size) {
    for (auto part = static_cast<std::int64_t>(offset / kUnit); std::cmp_less(part, (offset + size) / kUnit);
         ++part)
      work(part * kMostAtOnce, std::min(kMostAtOnce, count_ - (part * kMostAtOnce)));
  };
  const std::size_t all = divide_up(count_, kMostAtOnce) * kUnit;
  team == nullptr || count_ < kLeastShared || dtype_->byte_size == 1 ? some(0, all) : team->share(all, some);
}

void widen(const LiveTensor& tensor, std::span<double> destination, const Team* team) {
  const Numbers numbers(tensor);
  numbers.each_part(team, [&](std::int64_t first, std::int64_t count) {
    numbers.read(first, destination.subspan(first, count));
  });
}

std::vector<double> widened(const LiveTensor& tensor) {
  std::vector<double> values(number_count(tensor));
  widen(tensor, values);
  return values;
}

double largest_magnitude(const LiveTensor& tensor) {
  const Numbers numbers(tensor);
  Numbers::Room room;
  double largest = 0;
  bool has_nan = false;
  numbers.each_part(nullptr, [&](std::int64_t first, std::int64_t count) {
    const kernels::Bounds found = kernels::sweep(numbers.part(first, count, room)).bounds;
    has_nan = has_nan || found.nan != 0;
    largest = std::max({largest, -found.min, found.max, found.posinf + found.neginf != 0 ? HUGE_VAL : 0});
  });
  return has_nan ? NAN : largest;
}

double median_magnitude(const LiveTensor& tensor) {
  std::vector<double> values = widened(tensor);
  std::erase_if(values, [](double value) { return !std::isnormal(value); });
  if (values.empty()) return 0;
  const auto middle = values.begin() + ((std::ssize(values) - 1) / 2);
  std::ranges::nth_element(values, middle, {}, [](double value) { return std::abs(value); });
  return std::abs(*middle);
}

// Each moves by half of the most, at least.
void Nudge::apply(std::span<double> values) {
  constexpr double kHuge = 1e300;
  for (double& value : values) {
    const std::uint64_t bits = mixed(mixed(0, ++state_), 0);
    const auto share = std::bit_cast<double>((bits & 0x800fffffffffffff) | std::bit_cast<std::uint64_t>(0.5));
    if (std::isinf(value) && parts_infinities_) value = std::copysign(kHuge, value);
    if (std::isfinite(value)) value += share * ((relative_ * std::abs(value)) + absolute_);
  }
}

std::vector<std::int64_t> sampled_indices(std::int64_t length) {
  constexpr std::int64_t kTile = 16;
  constexpr std::int64_t kLastTile = 64;
  std::vector<std::int64_t> indices;
  for (std::int64_t i = 0; i < length; ++i) {
    if (i < kTile || i >= length - kLastTile || (i + 1) % kTile < 2) indices.push_back(i);
  }
  return indices;
}

// The axis with the longer stride goes first, so that the other is read in runs.
LiveTensor Samples::take(LiveTensor tensor, bool of_rows, bool of_columns) {
  std::vector<std::size_t> axes;
  if (of_rows && tensor.rank >= 2) axes.push_back(tensor.rank - 2);
  if (of_columns && tensor.rank >= 1) axes.push_back(tensor.rank - 1);
  std::ranges::sort(axes, std::greater(), [&](std::size_t axis) { return tensor.byte_strides[axis]; });
  for (const std::size_t axis : axes) tensor = take_along(tensor, axis);
  return tensor;
}

// In the copy, that axis is the outermost.
LiveTensor Samples::take_along(const LiveTensor& tensor, std::size_t axis) {
  const std::vector<std::int64_t> indices = sampled_indices(tensor.lengths[axis]);
  if (std::ssize(indices) == tensor.lengths[axis]) return tensor;
  LiveTensor slice = tensor;
  slice.lengths[axis] = 1;
  std::vector<std::byte>& copy = copies_.emplace_back(indices.size() * slice.byte_count());
  for (std::size_t i = 0; i < indices.size(); ++i)
    gather_from(tensor.bytes() + (indices[i] * tensor.byte_strides[axis]), axes_of(slice),
                tensor.dtype->byte_size, &copy[i * slice.byte_count()]);
  LiveTensor taken = packed_tensor(copy.data(), *tensor.dtype, slice.shape());
  taken.lengths[axis] = std::ssize(indices);
  taken.byte_strides[axis] = slice.byte_count();
  return taken;
}

}  // namespace tensorloupe::verify
