#pragma once

#include "core/libraries/torch/ivalues.h"

// Where the tensors are in a call of at::_ops::NAME::call. `load` reads a word of the program, and `visit`
// takes the address of a c10::TensorImpl. It returns false to give up, and so do these, also for what they
// cannot read.
namespace tensorloupe::torch {

inline constexpr std::uint64_t kLongestTensorList = 1 << 16;

// The c10::optional of old had its flag first.
enum class TensorForm : std::uint8_t { Reference, Optional, OldOptional, Array, List, Indices };

inline TensorForm form_of(const std::string& type) {
  return type.starts_with("c10::ArrayRef<")            ? TensorForm::Array
         : type.starts_with("c10::IListRef<")          ? TensorForm::List
         : type.starts_with("c10::List<")              ? TensorForm::Indices
         : type.starts_with("c10::optional<")          ? TensorForm::OldOptional
         : type.find("optional<") != std::string::npos ? TensorForm::Optional
                                                       : TensorForm::Reference;
}

bool each_in_array(std::uint64_t first, std::uint64_t length, const auto& load, const auto& visit) {
  for (std::uint64_t i = 0; i < length; ++i) {
    if (length > kLongestTensorList || !visit(load(first + (i * kWord)))) return false;
  }
  return true;
}

bool each_in_vector(std::uint64_t vector, const auto& load, const auto& visit) {
  return each_in_array(load(vector), (load(vector + kWord) - load(vector)) / kWord, load, visit);
}

// Of a c10::detail::ListImpl, whose other items are absent.
bool each_in_list(std::uint64_t list, const auto& load, const auto& visit) {
  const std::uint64_t vector = list + offset_of_members(load(list + (2 * kWord)));
  for (std::uint64_t item = load(vector); item < load(vector + kWord); item += kIValueBytes) {
    if ((load(item + kWord) & UINT32_MAX) == kTensorTag && !visit(load(item))) return false;
  }
  return true;
}

// `word` gives the argument's first and second.
bool each_in_argument(TensorForm form, const auto& word, const auto& load, const auto& visit) {
  const std::uint64_t address = word(0);
  switch (form) {
    case TensorForm::Reference:
      return visit(load(address));
    case TensorForm::Optional:
      return (load(address + kWord) & UINT8_MAX) == 0 || visit(load(address));
    case TensorForm::OldOptional:
      return (load(address) & UINT8_MAX) == 0 || visit(load(address + kWord));
    case TensorForm::Array:
      return each_in_array(address, word(1), load, visit);
    case TensorForm::Indices:
      return each_in_list(load(address), load, visit);
    case TensorForm::List:
      break;
  }
  // A c10::IListRef is a union and, after two words, a tag: 0 for an ArrayRef, 1 for a pointer to a
  // c10::List, and 2 for one to a vector of references.
  const std::uint64_t tag = load(address + (2 * kWord)) & UINT32_MAX;
  if (tag == 0) return each_in_array(load(address), load(address + kWord), load, visit);
  return tag == 2 &&
         each_in_vector(load(address), load, [&](std::uint64_t item) { return visit(load(item)); });
}

// libstdc++ stores a tuple's members in reverse, and libc++ in order.
inline std::uint64_t offset_of_result(const Operator& called, std::size_t position) {
  const std::span items(called.schema.results);
  std::uint64_t offset = 0;
  for (const Schema::Item& before : called.has_libcxx ? items.first(position) : items.subspan(position + 1))
    offset += before.is_list ? 3 * kWord : kWord;
  return offset;
}

// Of results in memory at `address`.
bool each_in_result(const Operator& called, std::size_t position, std::uint64_t address, const auto& load,
                    const auto& visit) {
  address += offset_of_result(called, position);
  return called.schema.results[position].is_list ? each_in_vector(address, load, visit)
                                                 : visit(load(address));
}

// At the entry of at::_ops::NAME::call.
class UnboxedArguments final : public CallArguments {
 public:
  using Word = std::function<std::uint64_t(std::size_t position, int number)>;
  UnboxedArguments(const Operator& called, Word word, Memory& memory);

  std::vector<Address> tensors(std::size_t position) override;
  bool flag(std::size_t position) override { return (word(position) & UINT8_MAX) != 0; }
  std::optional<double> number(std::size_t position) override;
  json::Json value(std::size_t position) override;

 private:
  std::uint64_t word(std::size_t position, int number = 0) { return word_(position, number); }

  const Operator& called_;
  Word word_;
  Memory& memory_;
};

// read_call, for a Tracer or a LiveCall; and add_results, with what the function has returned.
Operation read_unboxed(const Operator& called, auto& call, const Scope& scope, bool are_plain) {
  const auto word = [&](std::size_t position, int number) {
    return call.argument(position, called.signature, number);
  };
  UnboxedArguments arguments(called, word, *scope.memory);
  arguments.are_plain = are_plain;
  arguments.wants_recipe = call.modes().saves_cases;
  return read_call(called, arguments, scope);
}
void add_returned(Operation& operation, const Operator& called, std::uint64_t result, const Scope& scope);

}  // namespace tensorloupe::torch
