#include <fmt/core.h>

#include <algorithm>

#include "core/base/copy_all.h"
#include "core/compute/lanes.h"
#include "core/compute/operations.h"
#include "core/compute/sparse_results.h"
#include "core/scan/kernels/math_kernels.h"
#include "core/scan/statistics/plotted.h"

namespace tensorloupe::compute {
namespace {

// Two inputs and a result of this length stay in the L1 cache.
constexpr std::int64_t kStretch = 1024;

// Reads a region of each input, and hands them on a stretch at a time.
class Elementwise : public Kernel {
 public:
  Elementwise(const Inputs& inputs, const Dtype& dtype) : dtype_(dtype), inputs_(inputs) {
    for (const TensorView& input : inputs) readers_.push_back(reader_of(input));
  }

  void compute(const Region& region, std::byte* values) final {
    std::array<const std::byte*, 2> elements{};
    for (std::size_t i = 0; i < inputs_.size(); ++i)
      elements.at(i) = readers_[i].read(region.in(inputs_[i])).data();
    for (std::int64_t done = 0; done < region.count; done += kStretch) {
      std::array<Chunk, 2> chunks;
      const std::int64_t count = std::min(kStretch, region.count - done);
      for (std::size_t i = 0; i < inputs_.size(); ++i)
        chunks.at(i) = readers_[i].decode(elements.at(i) + (done * inputs_[i].dtype().byte_size), count);
      compute_stretch(chunks[0], chunks[1], count, values + (done * dtype_.byte_size));
    }
  }

 protected:
  const Dtype& dtype() const { return dtype_; }

 private:
  virtual void compute_stretch(const Chunk& left, const Chunk& right, std::size_t count,
                               std::byte* values) = 0;

  const Dtype& dtype_;
  const Inputs& inputs_;
  std::vector<BlockReader> readers_;
};

template <class T>
class UnaryKernel final : public Elementwise {
 public:
  UnaryKernel(const Inputs& inputs, const Dtype& dtype, Unary operation)
      : Elementwise(inputs, dtype), operation_(operation) {}

 private:
  void compute_stretch(const Chunk& input, const Chunk& /*none*/, std::size_t count,
                       std::byte* values) override {
    const std::span<const T> in = as_lane(input, in_);
    const std::span reals(reinterpret_cast<double*>(values), count);
    if constexpr (std::is_same_v<T, double>) {
      if (operation_ > Unary::Abs) {
        copy_all(in, reals.begin());
        using enum kernels::Function;
        return kernels::map(operation_ == Unary::Sqrt ? Sqrt : operation_ == Unary::Exp ? Exp : Log, reals);
      }
    } else if constexpr (std::is_same_v<T, Complex>) {
      if (operation_ == Unary::Abs)
        return kernels::magnitudes(reinterpret_cast<const double*>(in.data()), reals);
    }
    out_.resize(count);
    const auto each = [&](const auto& function) { std::ranges::transform(in, out_.begin(), function); };
    if (operation_ == Unary::Negative) each(std::negate());
    if constexpr (std::is_same_v<T, Int128>) {
      if (operation_ == Unary::Abs) each([](T x) { return x < 0 ? -x : x; });
    } else if constexpr (std::is_same_v<T, double>) {
      if (operation_ == Unary::Abs) each([](T x) { return std::abs(x); });
    } else {
      if (operation_ == Unary::Sqrt) each([](T x) { return std::sqrt(x); });
      if (operation_ == Unary::Exp) each([](T x) { return std::exp(x); });
      if (operation_ == Unary::Log) each([](T x) { return std::log(x); });
    }
    store<T>(out_, dtype(), values);
  }

  Unary operation_;
  std::vector<T> in_;
  std::vector<T> out_;
};

template <class T>
T product(T left, T right) {
  if constexpr (std::is_same_v<T, Int128>) {
    if (__builtin_mul_overflow(left, right, &left)) throw integer_overflow();
    return left;
  } else {
    return left * right;
  }
}

template <class T>
class BinaryKernel final : public Elementwise {
 public:
  BinaryKernel(const Inputs& inputs, const Dtype& dtype, Binary operation)
      : Elementwise(inputs, dtype), operation_(operation) {}

 private:
  void compute_stretch(const Chunk& left, const Chunk& right, std::size_t count, std::byte* values) override {
    if (operation_ > Binary::Divide) return compare(as_lane(left, left_), as_lane(right, right_), values);
    out_.resize(count);
    if constexpr (std::is_same_v<T, double>) {
      const bool is_final = dtype().kind == NumberKind::Real;
      const std::span out(is_final ? reinterpret_cast<double*>(values) : out_.data(), count);
      const auto operation = static_cast<kernels::Arithmetic>(operation_);
      using Floats = std::span<const float>;
      if (std::holds_alternative<Floats>(left) && std::holds_alternative<Floats>(right)) {
        kernels::combine(operation, std::get<Floats>(left).data(), std::get<Floats>(right).data(), out);
      } else {
        kernels::combine(operation, as_lane(left, left_).data(), as_lane(right, right_).data(), out);
      }
      if (is_final) return;
    } else {
      const auto each = [&](const auto& function) {
        std::ranges::transform(as_lane(left, left_), as_lane(right, right_), out_.begin(), function);
      };
      if (operation_ == Binary::Add) each(std::plus());
      if (operation_ == Binary::Subtract) each(std::minus());
      if (operation_ == Binary::Multiply) each(product<T>);
      if (operation_ == Binary::Divide) each(std::divides());
    }
    store<T>(out_, dtype(), values);
  }

  void compare(std::span<const T> left, std::span<const T> right, std::byte* values) const {
    const auto each = [&](const auto& test) {
      std::ranges::transform(left, right, reinterpret_cast<bool*>(values), test);
    };
    if (operation_ == Binary::Equal) each(std::equal_to());
    if (operation_ == Binary::Unequal) each(std::not_equal_to());
    if constexpr (!std::is_same_v<T, Complex>) {
      if (operation_ == Binary::Less) each(std::less());
      if (operation_ == Binary::AtMost) each(std::less_equal());
      if (operation_ == Binary::Greater) each(std::greater());
      if (operation_ == Binary::AtLeast) each(std::greater_equal());
    }
  }

  Binary operation_;
  std::vector<T> left_;
  std::vector<T> right_;
  std::vector<T> out_;
};

template <template <class> class Kind, class Operation>
TensorView elementwise(const Inputs& inputs, const Dtype& dtype, Lane lane, Operation operation) {
  const auto on = [=, &dtype](Inputs each) {
    const Shape shape = each.front().shape();
    Recipe recipe{std::move(each), &dtype, shape, [=, &dtype](const Inputs& opened) {
                    return kernel_in<Kind>(lane, opened, dtype, operation);
                  }};
    follow_inputs(recipe);
    return computed(std::move(recipe));
  };
  const std::optional<TensorView> sparse = sparse_result(inputs, on);
  return sparse ? *sparse : on(inputs);
}

Error minus_on_bools() {
  return {ErrorKind::Usage, "as in NumPy, bools have no minus",
          "use != or == 0, or convert with astype(t, int8)"};
}

class ErrorKernel final : public Elementwise {
 public:
  using Elementwise::Elementwise;

 private:
  void compute_stretch(const Chunk& left, const Chunk& right, std::size_t /*count*/,
                       std::byte* values) override {
    const auto subtract = [&](auto ours, auto theirs) {
      std::ranges::transform(ours, theirs, reinterpret_cast<double*>(values),
                             [](auto a, auto b) { return error_of(a, b); });
    };
    std::visit(subtract, left, right);
  }
};

}  // namespace

TensorView apply(Unary operation, const TensorView& view) {
  require_numbers(view);
  const Inputs inputs{view};
  const Dtype& dtype = view.dtype();
  if (operation > Unary::Abs)
    return elementwise<UnaryKernel>(inputs, real_dtype(inputs), lane_for(inputs, 0), operation);
  const bool is_abs = operation == Unary::Abs;
  if (dtype.kind == NumberKind::Bool && !is_abs) throw minus_on_bools();
  const Dtype& result = dtype.kind == NumberKind::Bool                ? dtype
                        : dtype.kind == NumberKind::Complex && is_abs ? dtype_named("float64")
                                                                      : result_dtype(inputs, !is_abs);
  return elementwise<UnaryKernel>(inputs, result, lane_for(inputs, magnitude_bits(dtype)), operation);
}

TensorView apply(Binary operation, const TensorView& left, const TensorView& right) {
  const std::optional<Shape> shape = common_shape(left.shape(), right.shape());
  if (!shape) {
    throw Error(ErrorKind::Usage,
                fmt::format("the shapes {} and {} do not broadcast", list_text(left.shape()),
                            list_text(right.shape())),
                "from the last axis on, lengths must be equal or 1; t[:, None] adds an axis");
  }
  Inputs inputs{left, right};
  for (TensorView& input : inputs) {
    require_numbers(input);
    const TensorView spread = broadcast(input, *shape);
    input = spread.element_count() > input.element_count() ? broadcast(remembered(input), *shape) : spread;
  }
  if (operation > Binary::Divide && operation < Binary::Equal) require_order(inputs, "a comparison");
  const bool are_bools = are_all(inputs, NumberKind::Bool);
  if (are_bools && operation == Binary::Subtract) throw minus_on_bools();
  if (operation == Binary::Divide)
    return elementwise<BinaryKernel>(inputs, real_dtype(inputs), lane_for(inputs, 0), operation);

  const int left_bits = magnitude_bits(left.dtype());
  const int right_bits = magnitude_bits(right.dtype());
  const int bits =
      operation == Binary::Multiply ? left_bits + right_bits : std::max(left_bits, right_bits) + 1;
  const Dtype& dtype = are_bools || operation > Binary::Divide
                           ? dtype_named("bool")
                           : result_dtype(inputs, operation == Binary::Subtract);
  return elementwise<BinaryKernel>(inputs, dtype, lane_for(inputs, bits), operation);
}

TensorView error_between(const TensorView& view, const TensorView& reference) {
  const Dtype& dtype = dtype_named("float64");
  Recipe recipe{{view, reference}, &dtype, view.shape(), [&dtype](const Inputs& inputs) {
                  return std::make_unique<ErrorKernel>(inputs, dtype);
                }};
  follow_inputs(recipe);
  return computed(std::move(recipe));
}

}  // namespace tensorloupe::compute
