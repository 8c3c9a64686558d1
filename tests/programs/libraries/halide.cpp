// Halide's buffers. With COMPILER, also those of the library that builds and runs pipelines.
#ifdef COMPILER
#include <Halide.h>
#else
#include <HalideBuffer.h>
#endif

#include "../oracle.h"

using Halide::Runtime::Buffer;

template <class T>
void expect_buffer(const char* name, const char* dtype, const Buffer<T>& buffer) {
  Index shape;
  for (int axis = 0; axis < buffer.dimensions(); ++axis) shape.push_back(buffer.dim(axis).extent());
  expect(name, dtype, shape, [&](const Index& at) {
    std::vector<int> place(at.begin(), at.end());
    for (int axis = 0; axis < buffer.dimensions(); ++axis) place[axis] += buffer.dim(axis).min();
    const int* const position = place.data();
    return buffer(position);
  });
}

template <class T>
Buffer<T> filled(const char* name, const char* dtype, Buffer<T> buffer) {
  long position = 0;
  buffer.for_each_value([&](T& value) { value = static_cast<T>(static_cast<long>(sample(position++))); });
  expect_buffer(name, dtype, buffer);
  return buffer;
}

int main() {
  const Buffer<float> planar = filled("planar", "float32", Buffer<float>(5, 4, 3));
  const auto image = filled("image", "uint8", Buffer<std::uint8_t>::make_interleaved(5, 4, 3));
  const auto deep = filled("deep", "int16", Buffer<std::int16_t>(2, 3, 1, 2, 2));
  const auto mask = filled("mask", "bool", Buffer<bool>(7, 6));
  const auto scalar = filled("scalar", "float64", Buffer<double>::make_scalar());
  const Buffer<float> cropped = planar.cropped(0, 1, 3).cropped(1, 2, 2).transposed(0, 2);
  const Buffer<void> untyped = cropped;
  const halide_buffer_t* const raw = cropped.raw_buffer();
  for (const char* name : {"cropped", "untyped", "raw"}) expect_buffer(name, "float32", cropped);
  const Buffer<float> unset;
  static const Buffer<float> query(nullptr, 5, 4);
  Buffer<float> stale = planar;
  stale.set_host_dirty(false);
  stale.set_device_dirty();
#ifdef COMPILER
  const Halide::Var x;
  const Halide::Var y;
  Halide::Func ramp;
  ramp(x, y) = x + (10 * y);
  Halide::Buffer<int> result = ramp.realize({3, 2});
  result.set_name("ramp");
  expect_buffer("result", "int32", *result.get());
  const Halide::Buffer<int> undefined;
  keep(ramp, result, undefined);
#endif
  keep(planar, image, deep, mask, scalar, cropped, untyped, raw, unset, query, stale);
  stop_here("main");
  keep(planar, image, deep, mask, scalar, cropped, untyped, raw, unset, query, stale);
}
