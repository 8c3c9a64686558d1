// The operations that change a dtype or a shape, and no value.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/base/copy_all.h"
#include "core/compute/lanes.h"
#include "core/compute/operations.h"
#include "core/dtype/encode.h"
#include "core/scan/kernels/math_kernels.h"
#include "core/tensor/layout.h"

namespace tensorloupe::compute {
namespace {

// As NumPy does between integers.
Scalar wrapped(const Scalar& value, const Dtype& dtype) {
  const auto* const negative = std::get_if<std::int64_t>(&value);
  const int unused = 64 - magnitude_bits(dtype);
  const std::uint64_t high = (negative != nullptr ? *negative : std::get<std::uint64_t>(value)) << unused;
  if (dtype.kind == NumberKind::Signed) return static_cast<std::int64_t>(high) >> unused;
  return high >> unused;
}

class Conversion final : public Kernel {
 public:
  Conversion(const TensorView& input, const Dtype& dtype)
      : input_(input), dtype_(dtype), reader_(reader_of(input)) {}

  void compute(const Region& region, std::byte* values) override {
    const std::span<const std::byte> elements = reader_.read(region.in(input_));
    if (&dtype_ == &input_.dtype()) {
      copy_all(elements, values);
      return;
    }
    reader_.each_chunk(elements, [&](auto chunk, std::int64_t offset) {
      convert(chunk, values + (offset * dtype_.byte_size));
    });
  }

 private:
  template <class T>
  void convert(std::span<const T> chunk, std::byte* values) {
    if constexpr (std::is_floating_point_v<T>) {
      if (dtype_.kind == NumberKind::Real && dtype_.byte_size >= 4) {
        if (dtype_.byte_size == 4) copy_all(chunk, reinterpret_cast<float*>(values));
        if (dtype_.byte_size == 8) copy_all(chunk, reinterpret_cast<double*>(values));
        return;
      }
      auto* const halves = reinterpret_cast<std::uint16_t*>(values);
      if (dtype_.format == &kFloat16 && dtype_.kind == NumberKind::Real && kernels::converts_float16())
        return kernels::narrow_to_float16(as_floats(chunk), halves);
      if constexpr (std::is_same_v<T, float>) {
        if (dtype_.format == &kBfloat16) return kernels::narrow_to_bfloat16(chunk, halves);
      }
    }
    if constexpr (!std::is_same_v<T, Complex>) {
      if (input_.dtype().is_integer() && dtype_.is_integer() && dtype_.kind != NumberKind::Bool &&
          dtype_.bits == 0 &&
          wrap_as<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(chunk, values))
        return;
    }
    for (std::size_t i = 0; i < chunk.size(); ++i)
      convert_one(to_scalar(input_.dtype(), chunk[i]), values + (i * dtype_.byte_size));
  }

  static std::span<const float> as_floats(std::span<const float> chunk) { return chunk; }
  std::span<const float> as_floats(std::span<const double> chunk) {
    floats_.resize(chunk.size());
    kernels::narrow_to_odd(chunk, floats_.data());
    return floats_;
  }

  template <class... Words>
  bool wrap_as(auto chunk, std::byte* values) const {
    const auto wrap = [&]<class Word>(Word* words) {
      std::ranges::transform(chunk, words,
                             [](auto value) { return static_cast<Word>(static_cast<std::int64_t>(value)); });
      return true;
    };
    return ((dtype_.byte_size == sizeof(Words) && wrap(reinterpret_cast<Words*>(values))) || ...);
  }

  void convert_one(const Scalar& value, std::byte* element) const {
    if (encode(dtype_, value, element) != Fit::Impossible) return;
    // A float format without an infinity overflows to NaN, as in ml_dtypes.
    const bool wraps = dtype_.is_integer() && input_.dtype().is_integer();
    if (encode(dtype_, wraps ? wrapped(value, dtype_) : std::nan(""), element) != Fit::Impossible) return;
    throw Error(ErrorKind::Usage, fmt::format("astype: {} cannot hold {}", dtype_.name, to_double(value)),
                "choose a wider dtype, or leave those elements out");
  }

  const TensorView& input_;
  const Dtype& dtype_;
  BlockReader reader_;
  std::vector<float> floats_;
};

Recipe conversion(const TensorView& view, const Dtype& dtype) {
  require_numbers(view);
  Recipe recipe{{view}, &dtype, view.shape(), [&dtype](const Inputs& inputs) {
                  return std::make_unique<Conversion>(inputs.front(), dtype);
                }};
  follow_inputs(recipe);
  return recipe;
}

// Absent if the elements are not evenly spaced on the new axes.
std::optional<Axes> reshaped_axes(const Axes& old_axes, const Shape& shape) {
  Axes runs;
  for (const Axis& axis : old_axes) {
    if (axis.length == 1) continue;
    if (!runs.empty() && runs.back().byte_stride % axis.length == 0 &&
        runs.back().byte_stride / axis.length == axis.byte_stride) {
      runs.back() = {runs.back().length * axis.length, axis.byte_stride};
    } else {
      runs.push_back(axis);
    }
  }
  Axes axes(shape.size(), {1, 0});
  for (std::size_t i = shape.size(); i-- > 0;) {
    if (shape[i] == 1) continue;
    Axis& run = runs.back();
    if (run.length % shape[i] != 0) return std::nullopt;
    axes[i] = {shape[i], run.byte_stride};
    if (run.length == shape[i]) {
      runs.pop_back();
    } else {
      run = {run.length / shape[i], run.byte_stride * shape[i]};
    }
  }
  return axes;
}

}  // namespace

TensorView filled(const Scalar& value, const Dtype& dtype, const Shape& shape) {
  std::vector<std::byte> element(dtype.byte_size);
  encode(dtype, value, element.data());
  return view_of_bytes(std::move(element), dtype, strided_axes(shape, Shape(shape.size(), 0), 0));
}

TensorView constant(const Scalar& value) {
  if (std::holds_alternative<Complex>(value)) return filled(value, dtype_named("complex128"), {});
  if (std::holds_alternative<double>(value)) return filled(value, dtype_named("float64"), {});
  std::array<std::byte, 8> element{};
  for (const char* const name : {"uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64"}) {
    if (encode(dtype_named(name), value, element.data()) == Fit::Exact)
      return filled(value, dtype_named(name), {});
  }
  return filled(value, dtype_named("int64"), {});
}

TensorView astype(const TensorView& view, const Dtype& dtype, Encoding encoding) {
  if (dtype.block != nullptr)
    throw Error(ErrorKind::Usage, fmt::format("astype cannot quantize to {}", dtype.name),
                "name a dtype of single numbers");
  if (view.dtype().kind == NumberKind::Complex && dtype.kind != NumberKind::Complex)
    throw Error(ErrorKind::Usage, "astype would drop the imaginary parts",
                "take abs(), or see both with view(t, dtype=float32)");
  Recipe recipe = conversion(view, dtype);
  recipe.encoding = encoding;
  return computed(std::move(recipe));
}

TensorView transpose(const TensorView& view, const std::optional<Shape>& axes) {
  Shape all(view.rank());
  std::iota(all.rbegin(), all.rend(), 0);
  if (!axes) return permuted(view, all);
  const Shape order = mapped(*axes, [&](std::int64_t axis) { return checked_axis(axis, view.shape()); });
  if (std::ranges::is_permutation(order, all)) return permuted(view, order);
  throw Error(ErrorKind::Usage,
              fmt::format("the axes {} do not match the shape {}", list_text(*axes), list_text(view.shape())),
              "name every axis once, as in NumPy");
}

TensorView reshape(const TensorView& view, Shape shape) {
  const std::string asked = list_text(shape);
  const std::int64_t count = view.element_count();
  std::int64_t given = 1;
  for (const std::int64_t length : shape) given = checked_multiply(given, length == -1 ? 1 : length);
  if (std::ranges::count(shape, -1) == 1 && given > 0 && count % given == 0) {
    std::ranges::replace(shape, std::int64_t{-1}, count / given);
    given = count;
  }
  if (given != count || std::ranges::any_of(shape, [](std::int64_t length) { return length < 0; })) {
    throw Error(ErrorKind::Usage,
                fmt::format("the shape {} cannot be reshaped to {}", list_text(view.shape()), asked),
                fmt::format("give lengths whose product is {}; one may be -1", count));
  }
  if (view.is_contiguous(Order::C)) return reshaped(view, shape);
  if (const std::optional<Axes> axes = reshaped_axes(view.axes(), shape))
    return view.with(view.address(), *axes);
  Recipe copy = conversion(view, view.dtype().block != nullptr ? dtype_named("float32") : view.dtype());
  copy.order.clear();
  return reshaped(computed(std::move(copy)), shape);
}

std::optional<Shape> common_shape(const Shape& left, const Shape& right) {
  Shape shape = left.size() > right.size() ? left : right;
  const Shape& other = left.size() > right.size() ? right : left;
  for (std::size_t i = 0; i < other.size(); ++i) {
    std::int64_t& length = shape[shape.size() - other.size() + i];
    if (length != other[i] && length != 1 && other[i] != 1) return std::nullopt;
    if (length == 1) length = other[i];
  }
  return shape;
}

TensorView broadcast(const TensorView& view, const Shape& shape) {
  Axes axes = with_rank(view, std::ssize(shape)).axes();
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].length != shape[i]) axes[i] = {shape[i], 0};
  }
  return view.with(view.address(), axes);
}

}  // namespace tensorloupe::compute
