// The values of unboxed arguments, from their C++ types. In bytes:
//
//   optional     the value, and then a flag. That of c10 had its flag first, or for an ArrayRef none.
//   ArrayRef     0 its items; 8 their count
//   string_view  the same in c10 and libc++, and the other way round in libstdc++
//   Scalar       0 a tag; 16 the value
#include <bit>

#include "core/adapters/kit/type_name.h"
#include "core/libraries/torch/ivalues.h"
#include "core/libraries/torch/unboxed.h"

namespace tensorloupe::torch {
namespace {

using json::Json;

class ValueReader {
 public:
  // It gives the word at an offset in an object, which need not be aligned.
  using Words = std::function<std::uint64_t(std::int64_t offset)>;

  ValueReader(Memory& memory, const Operator& called)
      : memory_(memory), is_old_(called.has_own_optional), has_libcxx_(called.has_libcxx) {}

  Words at(Address address) const {
    return [this, address](std::int64_t offset) { return memory_.read_unsigned(address + offset, kWord); };
  }

  Json read(const std::string& type, const Words& word) const {
    const std::string name = template_name(type);
    if (name == "c10::OptionalArrayRef")
      return read_optional("c10::ArrayRef<" + template_arguments(type).front() + ">", word);
    if (name.ends_with("::optional")) return read_optional(template_arguments(type).front(), word);
    if (name == "c10::ArrayRef") {
      const std::string item = template_arguments(type).front();
      Json list = Json::array();
      for (std::int64_t i = 0; i < checked_list_length(static_cast<std::int64_t>(word(kWord))); ++i)
        list.push_back(read(item, at(Address{word(0)} + (i * size_of(item)))));
      return list;
    }
    if (name == "c10::List")
      return mapped(items_of_list(memory_, {word(0)}),
                    [&](Address item) { return json_in_value(memory_, item); });
    if (name == "std::array") {
      Json list = Json::array();
      for (std::int64_t i = 0; i < integer_argument(type, 1); ++i) list.push_back(low_byte(word(i)) != 0);
      return list;
    }
    if (name.ends_with("basic_string_view")) {
      const std::int64_t size_at = name.starts_with("std::") && !has_libcxx_ ? 0 : kWord;
      return memory_.read_text({word(kWord - size_at)}, static_cast<std::int64_t>(word(size_at)));
    }
    if (type == "at::Tensor") return tensor_value({word(0)});
    if (type == "c10::Scalar") return read_scalar(word);
    if (type == "bool") return low_byte(word(0)) != 0;
    if (type == "double") return std::bit_cast<double>(word(0));
    if (type == "long" || type == "c10::SymInt") return static_cast<std::int64_t>(word(0));
    if (type == "c10::Device") return word(0) & UINT16_MAX;
    return size_of(type) == 1 ? Json(low_byte(word(0))) : Json{{"unknown", type}};
  }

 private:
  static std::int64_t low_byte(std::uint64_t word) { return static_cast<std::int8_t>(word); }

  static std::int64_t size_of(const std::string& type) {
    constexpr auto kBytes = std::to_array<std::string_view>(
        {"bool", "signed char", "c10::ScalarType", "c10::Layout", "c10::MemoryFormat"});
    if (std::ranges::count(kBytes, type) != 0) return 1;
    return type == "c10::Device"   ? 2
           : type == "c10::Scalar" ? 4 * kWord
           : type.ends_with('>')   ? 2 * kWord
                                   : kWord;
  }

  Json read_optional(const std::string& held, const Words& word) const {
    if (is_old_ && held.starts_with("c10::ArrayRef<")) return word(0) == 0 ? Json() : read(held, word);
    const std::int64_t size = size_of(held);
    if (low_byte(word(is_old_ ? 0 : size)) == 0) return nullptr;
    const std::int64_t start = !is_old_ ? 0 : size < kWord ? 1 : held == "c10::Scalar" ? 2 * kWord : kWord;
    return read(held, [&](std::int64_t offset) { return word(start + offset); });
  }

  // After the tags of a double and an integer come that of an unsigned one, since 2.3; of a complex number;
  // and of a truth value.
  Json read_scalar(const Words& word) const {
    const std::uint64_t tag = word(0) & UINT32_MAX;
    const std::uint64_t bits = word(2 * kWord);
    if (tag == 0) return std::bit_cast<double>(bits);
    if (tag == 1) return static_cast<std::int64_t>(bits);
    if (tag == 2 && !is_old_) return bits;
    if (tag == 4 || (tag == 3 && (is_old_ || bits == 1))) return bits != 0;
    return {{"complex",
             {json::real(std::bit_cast<double>(bits)), json::real(std::bit_cast<double>(word(3 * kWord)))}}};
  }

  Memory& memory_;
  bool is_old_;
  bool has_libcxx_;
};

}  // namespace

Json UnboxedArguments::value(std::size_t position) {
  std::string type = called_.types[position];
  if (form_of(type) == TensorForm::List) return mapped(tensors(position), tensor_value);
  // A class with a destructor goes by its address too.
  const bool is_by_address =
      type.ends_with('&') || type == "c10::SymInt" || type.ends_with("optional<c10::SymInt>") ||
      type.ends_with("optional<at::Generator>") || type.starts_with("c10::optional<c10::basic_string_view<");
  for (const std::string_view end : {"&", " const"}) {
    if (type.ends_with(end)) type.resize(type.size() - end.size());
  }
  const ValueReader reader(memory_, called_);
  if (is_by_address) return reader.read(type, reader.at({word(position)}));
  return reader.read(type, [&](std::int64_t offset) {
    return word(position, static_cast<int>(offset / kWord)) >> (8 * (offset % kWord));
  });
}

}  // namespace tensorloupe::torch
