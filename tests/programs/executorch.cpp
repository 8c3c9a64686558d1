// Classes with the names and the members of ExecuTorch's, which no distribution packages.
// With OLD they are as in 0.2: in torch::executor, with lists inside the EValue and fewer scalar types.
// With UNDESCRIBED the debug info only declares TensorImpl, as clang does for a library that is shipped.
#include <cstdint>
#include <memory>

#include "oracle.h"

#ifdef OLD
#define RUNTIME torch::executor
#define PORTABLE torch::executor
#define LIST(name) name
#else
#define RUNTIME executorch::runtime
#define PORTABLE executorch::runtime::etensor
#define LIST(name) name##_ptr
#endif

namespace PORTABLE {  // NOLINT(modernize-concat-nested-namespaces): they are, in the macro.

enum class ScalarType : std::int8_t {
  Half = 5,
  Float = 6,
#ifdef OLD
  Undefined = 23,
#else
  Undefined = 30,
#endif
};

struct Device {
  std::int8_t type_ = 0;
  std::int8_t index_ = 0;
};

#ifdef UNDESCRIBED
struct TensorImpl;
struct Fields {
#else
struct TensorImpl;
using Fields = TensorImpl;
struct TensorImpl {
#endif
  std::int32_t* sizes_;
  std::uint8_t* dim_order_;
  std::int32_t* strides_;
  const void* data_;
  long dim_;
  long numel_;
  std::size_t numel_bound_;
  ScalarType type_;
  std::uint8_t shape_dynamism_ = 0;
#ifndef OLD
  Device device_;
#endif
};

struct Tensor {
  Fields& fields() const { return *reinterpret_cast<Fields*>(impl_); }
  TensorImpl* impl_;
};

struct Flagged {
  union {
    Tensor value_;
  } storage_;
  bool init_;
};
template <class T>
struct optional : Flagged {};

}  // namespace PORTABLE

namespace RUNTIME {

enum class Tag : std::uint32_t {  // NOLINT(performance-enum-size): it is as wide in ExecuTorch.
  None,
  Tensor,
  String,
  Double,
  Int,
  Bool,
  ListBool,
  ListDouble,
  ListInt,
  ListTensor,
  ListScalar,
  ListOptionalTensor,
};

template <class T>
struct ArrayRef {
  const T* Data;
  std::size_t Length;
};

struct EValue;
struct BoxedEvalueList {
  ArrayRef<EValue*> wrapped_vals_;
  void* unwrapped_vals_;
};

#ifdef OLD
template <class T>
using Held = T;
#else
template <class T>
using Held = T*;
#endif

struct EValue {
  union Payload {
    union Copyable {
      std::int64_t as_int;
      double as_double;
      bool as_bool;
      Held<ArrayRef<char>> LIST(as_string);
      Held<ArrayRef<double>> LIST(as_double_list);
      Held<ArrayRef<bool>> LIST(as_bool_list);
      Held<BoxedEvalueList> LIST(as_int_list), LIST(as_tensor_list), LIST(as_list_optional_tensor);
    } copyable_union;
    PORTABLE::Tensor as_tensor;
  } payload;
  Tag tag;
};

template <class T>
struct Result {
  union {
    T value_;
    std::uint32_t error_;
  };
  bool hasValue_;
};

}  // namespace RUNTIME

namespace executorch::extension {
struct TensorPtr {
  PORTABLE::Tensor tensor_;
};
}  // namespace executorch::extension

using namespace PORTABLE;
using namespace RUNTIME;

template <class T>
T* kept(const std::vector<T>& items) {
  return items.empty() ? nullptr : (new std::vector<T>(items))->data();
}

template <class T>
Held<T> held(T list) {
#ifdef OLD
  return list;
#else
  return new T(list);
#endif
}

Tensor make(const std::vector<std::int32_t>& sizes, const void* data, int type = 6,
            const std::vector<std::uint8_t>& order = {}, const std::vector<std::int32_t>& strides = {}) {
  long count = 1;
  for (const int size : sizes) count *= size;
  return {reinterpret_cast<TensorImpl*>(new Fields{kept(sizes), kept(order), kept(strides), data,
                                                   std::ssize(sizes), count, static_cast<std::size_t>(count),
                                                   ScalarType(type)})};
}

EValue of(Tensor tensor) { return {{.as_tensor = tensor}, Tag::Tensor}; }
EValue of(Tag tag, EValue::Payload::Copyable value) { return {{value}, tag}; }
Held<BoxedEvalueList> boxed(const std::vector<EValue*>& items) {
  return held(BoxedEvalueList{{kept(items), items.size()}, nullptr});
}

int main() {
  const std::vector<float> values = samples(48);
  const float* const data = values.data();
  const Tensor plain = make({2, 3}, data);
  const TensorImpl* const impl = plain.impl_;
  const std::shared_ptr<Tensor> pointer = std::make_shared<Tensor>(plain);
  const executorch::extension::TensorPtr owner{plain};
  const optional<Tensor> maybe{{{plain}, true}};
  const optional<Tensor> nothing{};
  EValue tensor = of(plain);
  const Result<EValue> result{{tensor}, true};
  const Result<EValue> failure{{.error_ = 0x12}, false};
  const ArrayRef<Tensor> tensors{&plain, 1};
  for (const char* name : {"plain", "impl", "pointer", "owner", "maybe", "tensor", "result", "tensors[0]"})
    expect_items(name, "float32", {2, 3}, data);

  const Tensor channels_last = make({1, 3, 2, 4}, data, 6, {0, 2, 3, 1});
  const Tensor with_strides = make({1, 3, 2, 4}, data, 6, {0, 2, 3, 1}, {24, 1, 12, 3});
  for (const char* name : {"channels_last", "with_strides"})
    expect(name, "float32", {1, 3, 2, 4},
           [&](const Index& i) { return data[(((i[2] * 4) + i[3]) * 3) + i[1]]; });
  const Tensor gaps = make({2, 2}, data, 6, {}, {8, 2});
  expect("gaps", "float32", {2, 2}, [&](const Index& i) { return data[(i[0] * 8) + (i[1] * 2)]; });
  const Tensor scalar = make({}, data);
  expect_items("scalar", "float32", {}, data);
  const Tensor empty = make({0, 3}, nullptr);
  expect_items("empty", "float32", {0, 3}, data);

  std::vector<Tensor> of_each_type;
  of_each_type.reserve(32);
  for (int type = 0; type < 32; ++type) of_each_type.push_back(make({2, 3}, data, type));

  const std::vector<std::uint16_t> bits{0x347a, 0x3458, 0x35d6, 0, 0x30d0, 0x3ab1, 0x24e0};
  EValue half = of(make({1, 7}, bits.data(), 5));
  EValue none = of(Tag::None, {});
  EValue integer = of(Tag::Int, {.as_int = -42});
  EValue seven = of(Tag::Int, {.as_int = 7});
  const EValue real = of(Tag::Double, {.as_double = 3});
  const EValue truth = of(Tag::Bool, {.as_bool = true});
  const EValue text = of(Tag::String, {.LIST(as_string) = held(ArrayRef<char>{"a \"b\" \\ \x1b[2J...", 12})});
  const bool flags[] = {true, false};
  const EValue bools = of(Tag::ListBool, {.LIST(as_bool_list) = held(ArrayRef<bool>{flags, 2})});
  const std::vector<double> numbers{1, 0.5, 1e6, -0.0, 0.9999999, 1.0000001, 7};
  const EValue doubles =
      of(Tag::ListDouble, {.LIST(as_double_list) = held(ArrayRef<double>{numbers.data(), 7})});
  const EValue integers = of(Tag::ListInt, {.LIST(as_int_list) = boxed({&integer, &seven})});
  const EValue list = of(Tag::ListTensor, {.LIST(as_tensor_list) = boxed({&tensor, &half})});
  const EValue one = of(Tag::ListTensor, {.LIST(as_tensor_list) = boxed({&half})});
  const EValue no_tensors = of(Tag::ListTensor, {.LIST(as_tensor_list) = boxed({})});
  const EValue optionals =
      of(Tag::ListOptionalTensor, {.LIST(as_list_optional_tensor) = boxed({nullptr, &tensor, &none, &half})});
  const EValue scalars = of(Tag::ListScalar, {});
  const std::vector<EValue> inputs{tensor, integer};
  expect_items("doubles", "float64", {7}, numbers.data());
  expect_items("bools", "bool", {2}, flags);
  expect_items("integer", "int64", {}, &integer.payload.copyable_union.as_int);
  expect_items("list[-1]", "float16", {1, 7}, bits.data());
  expect_items("optionals[1][1]", "float32", {3}, data + 3);

  const Tensor null{nullptr};
  const Tensor unplanned = make({2, 3}, nullptr);
  const Tensor miscounted = make({2, 3}, data);
  miscounted.fields().numel_ = 7;
  const Tensor disordered = make({2, 3}, data, 6, {1, 1});
  const Tensor resized = make({2, 2}, data, 6, {}, {3, 1});
  resized.fields().shape_dynamism_ = 1;
  const EValue mixed = of(Tag::ListInt, {.LIST(as_int_list) = boxed({&integer, &none})});
#ifndef OLD
  const Tensor on_gpu = make({2, 3}, data);
  on_gpu.fields().device_ = {1, 2};
#endif
  stop_here("main");
}
