// Classes with the names and the members of PyPTO's, which no distribution packages.
// With OLD they are as in 0.2: the raw tensor is a vector, and the two float8 codes are the other way round.
#include <cstdint>
#include <cstring>
#include <memory>

#include "oracle.h"

namespace npu::tile_fwk {

enum DataType {  // NOLINT(performance-enum-size): it is as wide in PyPTO.
  DT_INT4 = 0,
  DT_INT32 = 3,
  DT_FP8 = 5,
  DT_FP32 = 7,
  DT_HF8 = 10,
#ifdef OLD
  DT_FP8E5M2 = 17,
  DT_FP8E4M3,
#else
  DT_FP8E4M3 = 17,
  DT_FP8E5M2,
#endif
  DT_FP8E8M0,
  DT_FP4_E2M1X2,
  DT_FP4_E2M1 = 22,
};

using Shape = std::vector<std::int64_t>;
using Bytes = std::vector<std::uint8_t>;

#ifdef OLD
struct RawTensorData : Bytes {
  explicit RawTensorData(const Bytes& bytes) : Bytes(bytes) {}
#else
struct RawTensorData {
  explicit RawTensorData(const Bytes& bytes) : data_(std::make_shared<Bytes>(bytes)) {}
  std::shared_ptr<Bytes> data_;
#endif
  std::uint8_t* devPtr_ = nullptr;
  DataType dataType_{};
  Shape shape_;
  Shape stride_;
};

struct LogicalTensorData {
  std::shared_ptr<RawTensorData> data_;
  Shape shape_;
  Shape validShape_;
  Shape offset_;
  Shape stride_;
};

}  // namespace npu::tile_fwk

using namespace npu::tile_fwk;

template <class T>
std::shared_ptr<RawTensorData> make(DataType type, const Shape& shape, const std::vector<T>& values) {
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(values.data());
  auto raw = std::make_shared<RawTensorData>(Bytes(bytes, bytes + (values.size() * sizeof(T))));
  raw->dataType_ = type;
  raw->shape_ = shape;
  raw->stride_.assign(shape.size(), 1);
  for (std::size_t axis = shape.size(); --axis > 0;)
    raw->stride_[axis - 1] = raw->stride_[axis] * shape[axis];
  return raw;
}

int main() {
  const std::vector<float> values = samples(60);
  const std::shared_ptr<RawTensorData> shared = make(DT_FP32, {6, 10}, values);
  const RawTensorData& raw = *shared;
  const LogicalTensorData whole{shared, {6, 10}, {}, {0, 0}, {10, 1}};
  for (const char* name : {"shared", "raw", "whole"}) expect_items(name, "float32", {6, 10}, values.data());

  const auto tile =
      std::make_shared<LogicalTensorData>(LogicalTensorData{shared, {3, 4}, {2, 3}, {1, 5}, {4, 1}});
  const LogicalTensorData tail{shared, {8, 8}, {2, 3}, {1, 5}, {8, 1}};
  const LogicalTensorData overstated{shared, {2, 3}, {9, 9}, {1, 5}, {3, 1}};
  const LogicalTensorData dynamic{shared, {-1, 3}, {2, 3}, {1, 5}, {3, 1}};
  for (const char* name : {"tile", "tail", "overstated", "dynamic"})
    expect(name, "float32", {2, 3}, [&](const Index& i) { return values[((i[0] + 1) * 10) + i[1] + 5]; });
  const LogicalTensorData past_the_end{shared, {4, 4}, {0, 4}, {8, 0}, {4, 1}};
  expect_items("past_the_end", "float32", {0, 4}, values.data());

  const LogicalTensorData steps{make(DT_INT32, {3, 4}, std::vector{0, 0, 0, 1, 0, 0, 0, 1, 5, 5, 5, 5}),
                                {3, 4},
                                {2, 4},
                                {0, 0},
                                {4, 1}};
  const auto fp8 = make(DT_FP8, {2}, Bytes{0x38, 0x7e});
  const auto e4m3 = make(DT_FP8E4M3, {2}, Bytes{0x38, 0x7e});
  const auto e5m2 = make(DT_FP8E5M2, {2}, Bytes{0x3c, 0x7c});
  const auto fp4 = make(DT_FP4_E2M1, {2, 3}, Bytes{0x12, 0x30, 0x9a, 0xf0});
  const LogicalTensorData fp4_tile{fp4, {2, 2}, {}, {0, 1}, {2, 1}};
  const auto fp4_pairs = make(DT_FP4_E2M1X2, {2, 1}, Bytes{0x12, 0x9a});
  const auto int4 = make(DT_INT4, {2, 3}, Bytes{0x21, 0xf3, 0x8e});
  const auto hf8 = make(DT_HF8, {2}, Bytes{1, 2});
  const auto e8m0 = make(DT_FP8E8M0, {2}, Bytes{127, 128});

  const auto mirrored = make(DT_FP32, {2}, values);
  mirrored->devPtr_ = reinterpret_cast<std::uint8_t*>(0x1000);  // NOLINT(performance-no-int-to-ptr)
  const LogicalTensorData outside{shared, {3, 4}, {}, {1, 7}, {4, 1}};
  const LogicalTensorData other_rank{shared, {60}, {}, {0}, {1}};
  const LogicalTensorData unset{};
  const auto shrunk = make(DT_FP32, {7, 10}, values);
  stop_here("main");
}
