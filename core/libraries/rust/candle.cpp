// The crate candle-core. docs/libraries.md lists the versions checked.
//
//   Tensor   __0: an Arc of storage, layout and dtype. A Var holds a Tensor in __0.
//   storage  an Arc of a RwLock of an enum, which the debuggers show in different ways. With no GPU backend
//            compiled in, it is a word that counts as the dtype does, and then a Vec.
//   layout   shape and stride, each a Vec; start_offset, in elements
#include "core/adapters/kit/fields.h"
#include "core/adapters/registry.h"
#include "core/libraries/rust/library.h"

namespace tensorloupe {
namespace {

constexpr auto kCandleDtypes = std::to_array<ElementClass>({
    {"U8", "uint8"},
    {"U32", "uint32"},
    {"I16", "int16"},
    {"I32", "int32"},
    {"I64", "int64"},
    {"BF16", "bfloat16"},
    {"F16", "float16"},
    {"F32", "float32"},
    {"F64", "float64"},
    {"F8E4M3", "float8_e4m3fn"},
    {"F8E8M0", "float8_e8m0fnu"},
});

const Dtype& candle_dtype(const Value& tensor, const Value& code) {
  const std::optional<std::string> name = code.type()->enumerator_name(code.integer());
  if (!name) throw invalid_object(tensor, "its dtype is none of candle's");
  const auto* const known = std::ranges::find(kCandleDtypes, *name, &ElementClass::name);
  if (known != kCandleDtypes.end()) return dtype_named(known->dtype);
  throw Error(ErrorKind::Unsupported, "we do not know how candle stores " + *name,
              "look at the Vec that storage_and_layout() gives");
}

Value inside_arc(const Value& owner, const Value& arc) {
  const Value counted = rust_pointer(owner, arc).pointee();
  const Value count = counted.member("strong");
  if (count.home()->read_pointer(count.address()).is_null())
    throw Error(ErrorKind::Freed, "the tensor has been dropped", "stop while it is alive");
  return counted.member("data");
}

// Every Vec is laid out alike, so `any_vector` lends its type.
Value vector_of_storage(const Value& tensor, const Value& fields, const TypePtr& any_vector) {
  const Value storage = inside_arc(tensor, fields.member("storage")).member("data").member("value");
  const std::int64_t word = storage.program()->machine().pointer_size;
  if (storage.info().byte_size != word + any_vector->info().byte_size.value_or(0)) {
    throw Error(ErrorKind::Unsupported, "this candle has a GPU backend, with which its layout is not known",
                "look at a Vec from flatten_all() and to_vec1()");
  }
  if (storage.home()->read_signed(storage.address(), word) != fields.member("dtype").integer())
    throw invalid_object(tensor, "its storage has another dtype");
  return storage.part(any_vector, word);
}

Reading read_candle_tensor(const Value& tensor) {
  const Value fields = inside_arc(tensor, tensor.member("__0"));
  const Value layout = fields.member("layout");
  const Shape shape = read_shape(tensor, layout.member("shape").member("__0"));
  const Shape strides = read_shape(tensor, layout.member("stride"));
  if (shape.size() != strides.size())
    throw invalid_object(tensor, "its lengths and strides differ in number");
  const Value vector = vector_of_storage(tensor, fields, layout.member("stride").type());
  const Dtype& dtype = candle_dtype(tensor, fields.member("dtype"));
  const auto bytes = [&](const Value& count) { return checked_multiply(count.integer(), dtype.byte_size); };
  const Range data{rust_pointer(tensor, vector.member("buf")).pointer(), bytes(vector.member("len"))};
  Tensor found = checked_tensor(tensor, tensor.program(), data.begin + bytes(layout.member("start_offset")),
                                {&dtype, std::nullopt}, shape, strides);
  require_within(data, found.view);
  return found;
}

Reading read_candle_variable(const Value& variable) { return variable.member("__0"); }

constexpr auto kCandleAdapters = std::to_array<Adapter>({
    {"candle_core::tensor::Tensor", read_candle_tensor},
    {"candle_core::variable::Var", read_candle_variable},
});

}  // namespace

std::span<const Adapter> candle_adapters() { return kCandleAdapters; }

}  // namespace tensorloupe
