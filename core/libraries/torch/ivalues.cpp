#include "core/libraries/torch/ivalues.h"

#include <bit>

#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/rtti.h"

namespace tensorloupe::torch {
namespace {

std::uint64_t tag_of(Memory& memory, Address value) { return memory.read_unsigned(value + 8, 4); }

}  // namespace

std::vector<Address> items_of_vector(Memory& memory, Address vector, std::int64_t item_bytes) {
  const Address first = memory.read_pointer(vector);
  const auto bytes = static_cast<std::int64_t>(memory.read_pointer(vector + 8).value - first.value);
  if (bytes % item_bytes != 0)
    throw Error(ErrorKind::Unsupported, "it is boxed in a way that we do not know", "");
  std::vector<Address> items(checked_list_length(bytes / item_bytes));
  for (std::int64_t i = 0; i < std::ssize(items); ++i) items[i] = first + (i * item_bytes);
  return items;
}

std::vector<Address> top_of_stack(Memory& memory, Address stack, std::size_t count) {
  const std::vector<Address> values = items_of_vector(memory, stack, kIValueBytes);
  if (values.size() < count) throw Error(ErrorKind::Unsupported, "its stack does not fit its schema", "");
  return {values.end() - count, values.end()};
}

std::optional<std::string> class_in_value(Memory& memory, Address value) {
  const std::uint64_t tag = tag_of(memory, value);
  if (tag <= kTensorTag || tag == kDoubleTag || tag == kIntegerTag) return std::nullopt;
  return mangled_class_name(memory, memory.read_pointer(value));
}

std::vector<Address> tensors_in_value(Memory& memory, Address value) {
  const bool is_list = class_in_value(memory, value) == kListClass;
  std::vector<Address> tensors;
  for (const Address item :
       is_list ? items_of_list(memory, memory.read_pointer(value)) : std::vector{value}) {
    if (tag_of(memory, item) == kTensorTag) tensors.push_back(memory.read_pointer(item));
  }
  return tensors;
}

std::string text_at(Memory& memory, Address string) {
  return own_name_in(memory, std_string_at(memory, string));
}

std::string text_in_value(Memory& memory, Address value) {
  std::string text;
  attempt([&] { text = text_at(memory, members_of(memory, memory.read_pointer(value))); });
  return text;
}

// What is left is a truth value or a device, whose other bytes are zeros.
json::Json json_in_value(Memory& memory, Address value) {
  const std::uint64_t tag = tag_of(memory, value);
  const std::int64_t payload = memory.read_signed(value, 8);
  if (tag == kNoneTag) return nullptr;
  if (tag == kTensorTag) return tensor_value(memory.read_pointer(value));
  if (tag == kDoubleTag) return std::bit_cast<double>(payload);
  const std::optional<std::string> held = class_in_value(memory, value);
  if (!held) return payload;
  if (held == kStringClass) return text_in_value(memory, value);
  if (held != kListClass) return {{"unknown", demangled("_ZTS" + *held)}};
  return mapped(items_of_list(memory, memory.read_pointer(value)),
                [&](Address item) { return json_in_value(memory, item); });
}

BoxedArguments::BoxedArguments(Memory& memory, std::vector<Address> values)
    : memory_(memory), values_(std::move(values)) {
  for (const Address value : values_) {
    for (const Address impl : tensors_in_value(memory, value)) ++references_[impl];
  }
}

std::optional<double> BoxedArguments::number(std::size_t position) {
  const std::uint64_t tag = tag_of(memory_, values_[position]);
  const std::int64_t payload = memory_.read_signed(values_[position], 8);
  if (tag == kTensorTag || tag == kComplexTag) return std::nullopt;
  return tag == kNoneTag     ? 0
         : tag == kDoubleTag ? std::bit_cast<double>(payload)
                             : static_cast<double>(payload);
}

}  // namespace tensorloupe::torch
