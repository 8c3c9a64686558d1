// MLX's arrays, linked against MLX as it is shipped.
#include <mlx/ops.h>
#include <mlx/scheduler.h>
#include <mlx/transforms.h>

#include <future>

#include "../oracle.h"

namespace mx = mlx::core;

void expect_array(const std::string& name, const char* dtype, const mx::array& array) {
  mx::eval(array);
  const mx::array copy = mx::contiguous(array);
  mx::eval(copy);
  expect_bytes(name, dtype, Index(array.shape().begin(), array.shape().end()), copy.data<char>(),
               copy.nbytes());
}

int main() {
  const mx::array plain(samples(24).data(), {2, 3, 4});
  const mx::array turned = mx::transpose(plain, {2, 0, 1});
  const mx::array sliced = mx::slice(plain, {0, 1, 3}, {2, 3, 0}, {1, 1, -2});
  const mx::array spread = mx::broadcast_to(mx::slice(plain, {1, 2, 0}, {2, 3, 4}), {2, 5, 4});
  const mx::array deep = mx::reshape(plain, {1, 2, 1, 1, 3, 1, 1, 1, 2, 1, 1, 2});
  const mx::array scalar(2.5F);
  const mx::array empty = mx::zeros({0, 3});
  const mx::array product = mx::matmul(plain, mx::transpose(plain, {0, 2, 1}));
  expect_array("plain", "float32", plain);
  expect_array("turned", "float32", turned);
  expect_array("sliced", "float32", sliced);
  expect_array("spread", "float32", spread);
  expect_array("deep", "float32", deep);
  expect_array("scalar", "float32", scalar);
  expect_array("empty", "float32", empty);
  expect_array("product", "float32", product);

  const std::pair<mx::Dtype, const char*> dtypes[] = {
      {mx::bool_, "bool"},        {mx::uint8, "uint8"},        {mx::uint16, "uint16"},
      {mx::uint32, "uint32"},     {mx::uint64, "uint64"},      {mx::int8, "int8"},
      {mx::int16, "int16"},       {mx::int32, "int32"},        {mx::int64, "int64"},
      {mx::float16, "float16"},   {mx::float32, "float32"},    {mx::float64, "float64"},
      {mx::bfloat16, "bfloat16"}, {mx::complex64, "complex64"}};
  std::vector<mx::array> each;
  for (const auto& [dtype, name] : dtypes) {
    each.push_back(mx::astype(mx::astype(turned, mx::int32), dtype));
    expect_array("each[" + std::to_string(each.size() - 1) + "]", name, each.back());
  }

  const mx::array lazy = plain + plain;
  std::vector<mx::array> moved{plain};
  const mx::array taker = std::move(moved[0]);

  // The stream is held up, so `pending` has a buffer and no values.
  std::promise<void> release;
  mx::scheduler::enqueue(mx::default_stream(mx::Device::cpu),
                         [held = release.get_future().share()] { held.wait(); });
  const mx::array pending = plain * plain;
  mx::async_eval(pending);
  keep(plain, turned, sliced, spread, deep, scalar, empty, product, each, lazy, moved, pending);
  stop_here("main");
  release.set_value();
  mx::synchronize();
  expect_array("pending", "float32", plain * plain);
  stop_here("finished");
  keep(plain, turned, sliced, spread, deep, scalar, empty, product, each, lazy, moved, pending);
}
