// Arrow's arrays and tensors, linked against Arrow as it is shipped.
#include <arrow/api.h>

#include "../oracle.h"

using Array = std::shared_ptr<arrow::Array>;

template <class Type>
Array numbers(long count, long null_at = -1) {
  typename arrow::TypeTraits<Type>::BuilderType builder;
  for (long i = 0; i < count; ++i) {
    const auto value = static_cast<Type::c_type>(static_cast<long>(sample(i)) % 5);
    if (!(i == null_at ? builder.AppendNull() : builder.Append(value)).ok()) std::abort();
  }
  return builder.Finish().ValueOrDie();
}

template <class Type>
Array reported(const std::string& name, const char* dtype, const Array& array) {
  const auto& typed = static_cast<const arrow::TypeTraits<Type>::ArrayType&>(*array);
  expect(name.c_str(), dtype, {array->length()}, [&](const Index& at) { return typed.Value(at[0]); });
  return array;
}

template <class Type>
void add(std::vector<Array>& each, const char* dtype) {
  each.push_back(
      reported<Type>("each[" + std::to_string(each.size()) + "]", dtype, numbers<Type>(30)->Slice(11, 17)));
}

int main() {
  using arrow::FloatType;
  std::vector<Array> each;
  add<arrow::BooleanType>(each, "bool");
  add<arrow::UInt8Type>(each, "uint8");
  add<arrow::Int8Type>(each, "int8");
  add<arrow::UInt16Type>(each, "uint16");
  add<arrow::Int16Type>(each, "int16");
  add<arrow::UInt32Type>(each, "uint32");
  add<arrow::Int32Type>(each, "int32");
  add<arrow::UInt64Type>(each, "uint64");
  add<arrow::Int64Type>(each, "int64");
  add<arrow::HalfFloatType>(each, "float16");
  add<arrow::DoubleType>(each, "float64");
  const Array plain = reported<FloatType>("plain", "float32", numbers<FloatType>(40));
  const Array empty = reported<FloatType>("empty", "float32", numbers<FloatType>(0));
  const auto typed =
      std::static_pointer_cast<arrow::FloatArray>(reported<FloatType>("typed", "float32", plain));
  const auto data = reported<FloatType>("data", "float32", plain->Slice(3))->data();
  const Array holed = numbers<FloatType>(20, 9);
  const Array around = holed->Slice(9, 2);
  const Array after = reported<FloatType>("after", "float32", holed->Slice(10));
  const auto chunked = std::make_shared<arrow::ChunkedArray>(arrow::ArrayVector{plain, after});
  reported<FloatType>("chunked[1]", "float32", chunked->chunk(1));

  const Array pairs = arrow::FixedSizeListArray::FromArrays(plain->Slice(2, 36), 2).ValueOrDie();
  const Array lists = arrow::FixedSizeListArray::FromArrays(pairs->Slice(3), 3).ValueOrDie()->Slice(1);
  expect("lists", "float32", {4, 3, 2}, [&](const Index& at) {
    const auto item = [](const Array& list, long i) {
      return static_cast<arrow::FixedSizeListArray&>(*list).value_slice(i);
    };
    return static_cast<arrow::FloatArray&>(*item(item(lists, at[0]), at[1])).Value(at[2]);
  });
  const Array holed_lists = arrow::FixedSizeListArray::FromArrays(holed, 4).ValueOrDie();
  const Array words = arrow::MakeArrayFromScalar(arrow::StringScalar("word"), 2).ValueOrDie();

  const auto tensor =
      arrow::Tensor::Make(arrow::float32(), typed->values(), {2, 3, 4}, {4, 40, 8}).ValueOrDie();
  const arrow::NumericTensor<FloatType> numeric(typed->values(), {5, 8});
  expect("tensor", "float32", {2, 3, 4}, [&](const Index& at) { return tensor->Value<FloatType>(at); });
  expect("numeric", "float32", {5, 8}, [&](const Index& at) { return numeric.Value(at); });
  const arrow::ArrayData unset;
  keep(each, plain, empty, typed, data, holed, around, after, chunked, lists, holed_lists, words, tensor,
       numeric, unset);
  stop_here("main");
  keep(each, plain, empty, typed, data, holed, around, after, chunked, lists, holed_lists, words, tensor,
       numeric, unset);
}
