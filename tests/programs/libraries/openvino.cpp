// OpenVINO's tensors, linked against OpenVINO as it is shipped. Its package has no headers, so the functions
// that it exports are declared here. All that is inside a tensor is the library's own work.
#include <algorithm>
#include <cstring>

#include "../oracle.h"

namespace ov {
namespace element {
struct Type {
  int code = 0;
  std::string get_type_name() const;
  std::size_t size() const;
};
}  // namespace element

struct Shape : std::vector<std::size_t> {
  using vector::vector;
};
struct Strides : std::vector<std::size_t> {
  using vector::vector;
};
struct Coordinate : std::vector<std::size_t> {
  using vector::vector;
};

class Tensor {
 public:
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor(const element::Type& type, const Shape& shape, void* data, const Strides& strides);
  Tensor(const Tensor& whole, const Coordinate& begin, const Coordinate& end);
  ~Tensor();
  const element::Type& get_element_type() const;
  const Shape& get_shape() const;
  void set_shape(const Shape& shape);
  void copy_to(Tensor other) const;

 private:
  std::shared_ptr<void> implementation_;
  std::shared_ptr<void> library_;
};
}  // namespace ov

struct ov_tensor;
struct ov_shape_t {
  std::int64_t rank;
  const long* dims;
};
extern "C" int ov_tensor_create(int type, ov_shape_t shape, ov_tensor** tensor);
extern "C" int ov_tensor_data(const ov_tensor* tensor, void** data);

ov::element::Type type_named(const std::string& name) {
  ov::element::Type type;
  while (type.get_type_name() != name) ++type.code;
  return type;
}

void expect_tensor(const std::string& name, const char* dtype, const ov::Tensor& tensor) {
  const Index shape(tensor.get_shape().begin(), tensor.get_shape().end());
  std::string bytes(count_of(shape) * tensor.get_element_type().size(), '\0');
  tensor.copy_to({tensor.get_element_type(), tensor.get_shape(), bytes.data(), {}});
  expect_bytes(name, dtype, shape, bytes.data(), bytes.size());
}

int main() {
  std::vector<float> data = samples(120);
  const ov::element::Type f32 = type_named("f32");
  const ov::Tensor plain(f32, {4, 5, 6}, data.data(), {});
  const ov::Tensor untouched(f32, {2, 3}, data.data(), {});
  const ov::Tensor strided(f32, {2, 3}, data.data(), {40, 8});
  const ov::Tensor region(plain, {1, 1, 2}, {4, 4, 6});
  const ov::Tensor inner(region, {1, 0, 1}, {3, 3, 3});
  const ov::Tensor scalar(f32, {}, data.data(), {});
  const ov::Tensor empty(f32, {0, 3}, data.data(), {});
  ov::Tensor shrunk(f32, {4, 5}, data.data(), {});
  shrunk.set_shape({3, 2});
  expect_tensor("plain", "float32", plain);
  expect_items("untouched", "float32", {2, 3}, data.data());
  expect("strided", "float32", {2, 3}, [&](const Index& at) { return data[(10 * at[0]) + (2 * at[1])]; });
  expect_tensor("region", "float32", region);
  expect_tensor("inner", "float32", inner);
  expect_tensor("scalar", "float32", scalar);
  expect_bytes("empty", "float32", {0, 3}, nullptr, 0);
  expect_tensor("shrunk", "float32", shrunk);

  const char* const names[][2] = {{"bf16", "bfloat16"},     {"f16", "float16"}, {"f64", "float64"},
                                  {"i8", "int8"},           {"i16", "int16"},   {"i32", "int32"},
                                  {"i64", "int64"},         {"u8", "uint8"},    {"u16", "uint16"},
                                  {"u32", "uint32"},        {"u64", "uint64"},  {"f8e4m3", "float8_e4m3fn"},
                                  {"f8e5m2", "float8_e5m2"}};
  std::vector<ov::Tensor> each;
  for (const auto& [name, dtype] : names) {
    each.emplace_back(type_named(name), ov::Shape{2, 3}, data.data(), ov::Strides{});
    expect_tensor("each[" + std::to_string(each.size() - 1) + "]", dtype, each.back());
  }
  const ov::Tensor bits(type_named("u1"), {8}, data.data(), {});
  const ov::Tensor unset;

  ov_tensor* allocated = nullptr;
  const long lengths[] = {3, 4};
  void* buffer = nullptr;
  if (ov_tensor_create(f32.code, {2, lengths}, &allocated) != 0 || ov_tensor_data(allocated, &buffer) != 0)
    return 1;
  std::memcpy(buffer, data.data(), 12 * sizeof(float));
  expect_items("allocated", "float32", {3, 4}, data.data());
  keep(plain, untouched, strided, region, inner, scalar, empty, shrunk, each, bits, unset, allocated);
  stop_here("main");
  keep(plain, untouched, strided, region, inner, scalar, empty, shrunk, each, bits, unset, allocated);
}
