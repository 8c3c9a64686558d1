#pragma once

#include "core/libraries/torch/call.h"

// c10::IValue, which has a payload and then a tag. Only the first tags are the same in every release.
namespace tensorloupe::torch {

inline constexpr std::int64_t kIValueBytes = 16;

enum IValueTag : std::uint8_t {
  kNoneTag = 0,
  kTensorTag = 1,
  kDoubleTag = 3,
  kComplexTag = 4,
  kIntegerTag = 5
};

inline constexpr std::string_view kListClass = "N3c106detail8ListImplE";
inline constexpr std::string_view kStringClass = "N3c106ivalue14ConstantStringE";
inline constexpr std::string_view kComplexClass = "N3c106ivalue13ComplexHolderE";

// The items of a std::vector.
std::vector<Address> items_of_vector(Memory& memory, Address vector, std::int64_t item_bytes);

// The last of a vector of them.
std::vector<Address> top_of_stack(Memory& memory, Address stack, std::size_t count);

// The mangled class of what it counts a reference to, unless that is a tensor.
std::optional<std::string> class_in_value(Memory& memory, Address value);

// Of such an object. Its first member is a pointer: in a list, that of a vector.
// Up to 2.1, its counts of references take two words, and not one.
inline std::int64_t offset_of_members(std::uint64_t third_word) {
  constexpr std::uint64_t kLowestAddress = 1 << 12;
  return third_word != 0 && third_word < kLowestAddress ? 24 : 16;
}
inline Address members_of(Memory& memory, Address object) {
  return object + offset_of_members(memory.read_unsigned(object + 16, 8));
}

// Of a c10::detail::ListImpl.
inline std::vector<Address> items_of_list(Memory& memory, Address list) {
  return items_of_vector(memory, members_of(memory, list), kIValueBytes);
}

std::vector<Address> tensors_in_value(Memory& memory, Address value);
std::string text_at(Memory& memory, Address string);

// Empty if it cannot be read.
std::string text_in_value(Memory& memory, Address value);

// As CallArguments::value.
json::Json json_in_value(Memory& memory, Address value);

// While they are on their stack.
class BoxedArguments final : public CallArguments {
 public:
  BoxedArguments(Memory& memory, std::vector<Address> values);

  std::vector<Address> tensors(std::size_t position) override {
    return tensors_in_value(memory_, values_[position]);
  }
  bool flag(std::size_t position) override { return memory_.read_unsigned(values_[position], 1) != 0; }
  std::optional<double> number(std::size_t position) override;
  json::Json value(std::size_t position) override { return json_in_value(memory_, values_[position]); }
  bool owns(Address impl) override { return memory_.read_unsigned(impl + 8, 4) <= references_[impl]; }

 private:
  Memory& memory_;
  std::vector<Address> values_;
  std::map<Address, std::uint64_t> references_;
};

}  // namespace tensorloupe::torch
