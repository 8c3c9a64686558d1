// ExecuTorch's EValue: a `payload`, which is a union, and a `tag`. Only the payload's as_tensor is found by
// name, since clang leaves out the inner union that has the rest. A string or a list starts with an ArrayRef:
// a pointer and a length. Up to 1.0 that is in the payload; from 1.1 the payload has 8 bytes, and points to
// it.
//
// A number, a string and a list of numbers read as tensors of rank 0 and 1.
#include <fmt/core.h>

#include "core/adapters/kit/fields.h"
#include "core/libraries/executorch/library.h"
#include "core/tensor/strings.h"

namespace tensorloupe {
namespace {

enum class Tag : std::uint8_t {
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

bool has_tag(const Value& evalue, Tag tag) { return evalue.member("tag").integer() == static_cast<int>(tag); }

Error none() {
  return Error(ErrorKind::Empty, "the EValue is None", "look at one that holds a value").knowing("None");
}

struct Items {
  Address first;
  std::int64_t length = 0;
};

// A list of integers or tensors holds pointers to EValues. What follows those is only scratch space.
Items items_in(const Value& evalue) {
  const bool is_inside = evalue.member("tag").address() > evalue.address() + 8;
  Memory& memory = is_inside ? *evalue.home() : *evalue.program();
  const Address array = is_inside ? evalue.address() : evalue.home()->read_pointer(evalue.address());
  const std::int64_t word = memory.machine().pointer_size;
  const Items items{memory.read_pointer(array), memory.read_signed(array + word, word)};
  if (items.length < 0 || items.length > INT32_MAX)
    throw invalid_object(evalue, fmt::format("its length would be {}", items.length));
  return items;
}

std::optional<Value> boxed_item(const Value& evalue, const Items& items, std::int64_t index) {
  Memory& memory = *evalue.program();
  const Address item = memory.read_pointer(items.first + (index * memory.machine().pointer_size));
  return item.is_null() ? std::nullopt : std::optional(Value(evalue.type(), evalue.scope(), item));
}

Tensor bare(TensorView view) {
  return {.view = std::move(view), .annotations = {.details_of_whole = ExecutorchLogging::Bare}};
}

Tensor number(const Value& evalue, std::string_view dtype) {
  return bare({evalue.home(), evalue.address(), dtype_named(dtype), {}});
}

Tensor numbers(const Value& evalue, std::string_view dtype) {
  const Items items = items_in(evalue);
  return bare(checked_tensor(evalue, evalue.program(), items.first, {&dtype_named(dtype), std::nullopt},
                             {items.length}, {1})
                  .view);
}

Tensor boxed_integers(const Value& evalue) {
  // Such a list holds sizes or axes, and each item takes three reads.
  constexpr std::int64_t kMaxLength = 1 << 14;
  const Items items = items_in(evalue);
  if (items.length > kMaxLength) {
    throw Error(ErrorKind::Limit,
                fmt::format("a list of {} integers is over the limit of {}", items.length, kMaxLength),
                "check that the EValue is constructed");
  }
  std::vector<std::int64_t> integers;
  for (std::int64_t i = 0; i < items.length; ++i) {
    const std::optional<Value> item = boxed_item(evalue, items, i);
    if (!item || !has_tag(*item, Tag::Int))
      throw invalid_object(evalue, fmt::format("item {} is no integer", i));
    integers.push_back(item->home()->read_signed(item->address(), 8));
  }
  return bare(view_of_items(integers, dtype_named("int64")));
}

List boxed_tensors(const Value& evalue) {
  const Items items = items_in(evalue);
  const auto item = [=](std::int64_t index) {
    const std::optional<Value> found = boxed_item(evalue, items, index);
    if (!found || has_tag(*found, Tag::None)) throw none();
    if (!has_tag(*found, Tag::Tensor))
      throw invalid_object(evalue, fmt::format("item {} is no tensor", index));
    return *found;
  };
  return {fmt::format("a list of {} tensors", items.length), items.length, item, true};
}

// It may be an at::Tensor, which knows nothing of how ExecuTorch logs it.
Reading held_tensor(const Value& evalue) {
  Reading reading = read_held(evalue.member("payload").member("as_tensor"));
  if (auto* tensor = std::get_if<Tensor>(&reading))
    tensor->annotations.details_of_whole = ExecutorchLogging::InMemoryOrder;
  return reading;
}

Reading read_evalue(const Value& object) {
  const Value evalue = object.defined();
  const std::int64_t tag = evalue.member("tag").integer();
  switch (tag >= 0 && tag <= UINT8_MAX ? static_cast<Tag>(tag) : Tag::ListScalar) {
    case Tag::None:
      throw none();
    case Tag::Tensor:
      return held_tensor(evalue);
    case Tag::String:
      return bare(string_view_of(evalue.program(), {}, [text = items_in(evalue)](std::int64_t) {
        return Range{text.first, text.length};
      }));
    case Tag::Double:
      return number(evalue, "float64");
    case Tag::Int:
      return number(evalue, "int64");
    case Tag::Bool:
      return number(evalue, "bool");
    case Tag::ListBool:
      return numbers(evalue, "bool");
    case Tag::ListDouble:
      return numbers(evalue, "float64");
    case Tag::ListInt:
      return boxed_integers(evalue);
    case Tag::ListTensor:
    case Tag::ListOptionalTensor:
      return boxed_tensors(evalue);
    case Tag::ListScalar:
      break;
  }
  throw Error(ErrorKind::Empty, fmt::format("the EValue has tag {}, which holds no value", tag),
              "check that it is constructed")
      .knowing(fmt::format("<Unknown EValue tag {}>", static_cast<std::int32_t>(tag)));
}

constexpr auto kEvalueAdapters = std::to_array<Adapter>({
    {"executorch::runtime::EValue", read_evalue},
    {"executorch::runtime::aten::EValue", read_evalue},
    {"torch::executor::EValue", read_evalue},
});

}  // namespace

std::span<const Adapter> executorch_evalue_adapters() { return kEvalueAdapters; }

}  // namespace tensorloupe
