// Each way through a scan, against one plain loop.
#include <catch2/catch.hpp>

#include "core/dtype/encode.h"
#include "core/scan/statistics/matches.h"
#include "core/scan/statistics/statistics.h"
#include "tests/core/fakes.h"

namespace tensorloupe::test {
namespace {

enum class Values : std::uint8_t { Spread, Tied, FarFromZero, WithSpecials, Vast };

// Each is drawn from a pool, which is quick even under an emulator.
TensorView drawn(const Dtype& dtype, Values kind, const Shape& shape, Order order, Random& random) {
  const auto draw = [&]() -> double {
    const auto small =
        static_cast<double>(random.between(dtype.kind == NumberKind::Unsigned ? 0 : -120, 120));
    if (kind == Values::Tied) return std::fmod(small, 3);
    if (kind == Values::FarFromZero) return 112 + (std::fmod(small, 2) * 8);
    if (kind == Values::WithSpecials && random.between(0, 300) == 0)
      return random.one_of({std::nan(""), HUGE_VAL, -HUGE_VAL});
    if (kind == Values::Vast) return std::ldexp(small, static_cast<int>(random.between(0, 55)));
    return dtype.is_integer() ? small : std::ldexp(small, static_cast<int>(random.between(-9, 0)));
  };
  constexpr std::int64_t kPool = 3000;
  const std::int64_t size = dtype.byte_size;
  std::vector<std::byte> pool(kPool * size);
  for (std::int64_t i = 0; i < kPool; ++i)
    encode(dtype, dtype.kind == NumberKind::Complex ? Scalar(Complex(draw(), draw())) : draw(),
           &pool[i * size]);
  std::vector<std::byte> bytes(shape[0] * shape[1] * shape[2] * size);
  for (std::size_t at = 0; at < bytes.size(); at += size)
    std::copy_n(&pool[random.between(0, kPool - 1) * size], size, &bytes[at]);
  return view_of_bytes(std::move(bytes), dtype, packed_axes(shape, size, order));
}

std::complex<long double> widest(const Scalar& value) {
  return std::visit([](const auto& number) { return std::complex<long double>(number); }, value);
}

void check_tally(const Tally& found, const TensorView& view) {
  const std::vector<Scalar> elements = elements_of(view);
  std::int64_t nan = 0;
  std::int64_t zeros = 0;
  std::optional<std::int64_t> first_nan;
  std::vector<std::int64_t> finite;
  std::complex<long double> sum = 0;
  for (std::int64_t i = 0; i < std::ssize(elements); ++i) {
    if (is_nan(elements[i]) && nan++ == 0) first_nan = i;
    if (!std::isfinite(to_double(elements[i]))) continue;
    finite.push_back(i);
    zeros += to_double(elements[i]) == 0 ? 1 : 0;
    sum += widest(elements[i]);
  }
  REQUIRE(std::tuple(found.count, found.nan, found.zeros, found.finite(), found.first_nan) ==
          std::tuple(std::ssize(elements), nan, zeros, std::ssize(finite), first_nan));
  if (finite.empty()) return;
  const auto element = [&](std::int64_t i) { return elements[i]; };
  REQUIRE(found.min.value_or(Element{0.0, -1}).index == *std::ranges::min_element(finite, is_less, element));
  REQUIRE(found.max.value_or(Element{0.0, -1}).index == *std::ranges::max_element(finite, is_less, element));
  const std::complex<long double> mean = sum / static_cast<long double>(finite.size());
  long double spread = 0;
  for (const std::int64_t i : finite) spread += std::norm(widest(elements[i]) - mean);
  const auto deviation = static_cast<double>(std::sqrt(spread / finite.size()));
  REQUIRE(found.standard_deviation().value_or(-1) == Approx(deviation).epsilon(1e-12));
  REQUIRE(std::abs(widest(found.mean(view.dtype()).value_or(HUGE_VAL)) - mean) <=
          1e-14 * (deviation + std::abs(mean)));
}

}  // namespace

TEST_CASE("a tally, whole or along an axis, is that of a plain loop") {
  const Dtype& dtype = dtype_named(GENERATE("float32", "float16", "bfloat16", "float64", "e5m2", "e4m3fn",
                                            "int8", "uint8", "int32", "int64", "complex64"));
  Random random(dtype.name.size());
  for (const Values kind :
       {Values::Spread, Values::Tied, Values::FarFromZero, Values::WithSpecials, Values::Vast}) {
    // The first spans several of a kernel's stretches. The second has more rows than one sum takes.
    const Shape shape = kind == Values::Tied ? Shape{2, 37, 1100 / dtype.byte_size}
                                             : random.one_of<Shape>({{3, 20, 67}, {1, 8300, 2}});
    const TensorView view = drawn(dtype, kind, shape, random.one_of({Order::C, Order::C, Order::F}), random);
    CAPTURE(dtype.name, kind, shape, view.is_contiguous(Order::C));
    Job job(nullptr, 1);
    const Tally whole = tally_of(view, job);
    check_tally(whole, view);
    if (const auto range = range_if_finite(view, job)) {
      CHECK(whole.finite() == whole.count);
      CHECK(*range == std::pair(to_double(whole.min.value_or(Element{}).value),
                                to_double(whole.max.value_or(Element{}).value)));
    } else {
      CHECK((dtype.kind != NumberKind::Real || whole.finite() != whole.count));
    }

    const std::int64_t axis = random.one_of({0, 2, 2});
    const std::vector<Tally> slices = tallies_along(view, axis, job);
    check_tally(tally_of_slices(view, axis, slices), view);
    Axes others = view.axes();
    others.erase(others.begin() + axis);
    const std::int64_t number = random.between(0, shape[axis] - 1);
    check_tally(slices[number], view.with(view.address() + (number * view.axes()[axis].byte_stride), others));
  }
}

TEST_CASE("a tally of elements that share their bytes is that of a plain loop") {
  const Dtype& dtype = dtype_named(GENERATE("q8_0", "q4_K", "mxfp4", "iq2_xs", "fp4", "int4"));
  Random random(dtype.name.size());
  for (const unsigned mask : {0x27, 0xb3, 0xff}) {
    std::vector<std::byte> bytes(40000);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(random.between(0, 255) & mask);
    const auto memory = std::make_shared<BufferMemory>(Machine{}, std::move(bytes));
    const Axes axes = packed_axes({9, 2304}, dtype.byte_size, Order::C);
    const TensorView whole = dtype.bits != 0
                                 ? packed_view(memory, BufferMemory::kStart, dtype, axes, Nibbles::HighFirst)
                                 : stored_view(memory, BufferMemory::kStart, dtype, axes);
    const Axes shorter{{9, axes[0].byte_stride}, {mask == 0xff ? 2047 : 2048, dtype.byte_size}};
    for (const Axes& each : {axes, Axes{axes[1], axes[0]}, shorter}) {
      CAPTURE(dtype.name, mask, shape_of(each));
      const TensorView view = whole.with(whole.address(), each);
      Job job(nullptr, 1);
      const Tally tally = tally_of(view, job);
      check_tally(tally, view);
      CHECK(count_matches(view, {}, job) == tally.count - tally.finite());
    }
  }
}

}  // namespace tensorloupe::test
