#include "core/adapters/kit/fields.h"

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/registry.h"
#include "core/base/text.h"

namespace tensorloupe {
namespace {

Sequence elements_of(const Value& container) {
  const std::optional<Row> row = row_of(container);
  if (!row || !row->length) throw unknown_layout(container, "elements");
  return {row->first, *row->length, size_of(row->first.type(), container.program()->machine())};
}

bool is_terminated(Memory& memory, Range text) {
  std::array<std::byte, 1> last{};
  return text.size >= 0 && !memory.read(text.end(), last) && last.front() == std::byte{0};
}

// Each element is in a base of its own, whose first template argument is its index.
std::optional<Value> find_in_tuple(const Value& part, std::int64_t index) {
  const std::string name = template_name(part.info().name);
  if ((name == "std::_Head_base" || name == "std::__tuple_leaf") &&
      integer_argument(part.info().name, 0) == index)
    return part.member({"_M_head_impl", "__value_"});
  for (const Member& member : part.type()->members()) {
    if (!member.is_base && member.name != "__base_") continue;
    if (auto found = find_in_tuple(part.part(member), index)) return found;
  }
  return std::nullopt;
}

}  // namespace

std::string own_name_in(Memory& memory, Range text) {
  return text.size == 0 ? "" : memory.read_text(text.begin, std::min(text.size, kMaxOwnName));
}

std::int64_t required_integer_argument(const Value& object, std::size_t position) {
  if (const auto number = integer_argument(object.info().name, position)) return *number;
  throw unknown_layout(object, "number as template argument " + std::to_string(position));
}

Value tuple_element(const Value& tuple, std::int64_t index) {
  if (auto found = find_in_tuple(tuple, index)) return *found;
  throw unknown_layout(tuple, "element " + std::to_string(index));
}

std::int64_t checked_rank(const Value& owner, std::int64_t rank) {
  if (rank < 0 || rank > kMaxRank) throw invalid_object(owner, "its rank would be " + std::to_string(rank));
  return rank;
}

Shape read_shape(const Value& owner, const Value& first, std::int64_t rank) {
  if (checked_rank(owner, rank) == 0) return {};
  if (first.info().kind == TypeKind::Pointer) {
    if (first.pointer().is_null()) throw invalid_object(owner, "it has a rank but no shape");
    return read_shape(owner, first.pointee(), rank);
  }
  Shape shape;
  for (std::int64_t i = 0; i < rank; ++i)
    shape.push_back(first.part(first.type(), i * first.info().byte_size.value_or(0)).integer());
  return shape;
}

Shape read_shape(Memory& memory, Address first, std::int64_t rank, std::int64_t item_size) {
  Shape shape;
  for (std::int64_t i = 0; i < rank; ++i)
    shape.push_back(memory.read_signed(first + (i * item_size), item_size));
  return shape;
}

Shape read_shape(const Value& owner, const Value& container) {
  const Sequence items = elements_of(container);
  return read_shape(owner, items.first, items.length);
}

Range bytes_in(const Value& container) {
  // The name of a vector<char> does not tell the sign of its elements, so one that is only declared has none.
  if (is_only_declared(container)) {
    const Address begin = container.home()->read_pointer(container.address());
    const Address end =
        container.home()->read_pointer(container.address() + container.home()->machine().pointer_size);
    return {begin, static_cast<std::int64_t>(end.value - begin.value)};
  }
  const Sequence items = elements_of(container);
  return {items.first.address(), items.length * items.byte_stride};
}

Value behind(const Value& pointer) {
  const std::optional<Value> target = dereference(pointer);
  if (!target) throw unknown_layout(pointer, "pointer");
  return target->defined();
}

Reading read_held(const Value& held) {
  std::optional<Reading> reading = recognize(held);
  if (!reading) throw unknown_layout(held, "tensor");
  return *reading;
}

// libstdc++ keeps a pointer, a length, and then either the capacity or the characters themselves.
// libc++ keeps an odd capacity, a length and a pointer; or twice the length in one byte, and the characters.
// On Apple's ARM it has those in reverse, and marks the capacity in its highest bit.
Range std_string_at(Memory& memory, Address address, std::optional<std::int64_t> byte_size) {
  const std::int64_t word = memory.machine().pointer_size;
  const Address first = memory.read_pointer(address);
  const std::int64_t second = memory.read_signed(address + word, word);
  const Address third = memory.read_pointer(address + (2 * word));

  const auto capacity = static_cast<std::int64_t>(first == address + (2 * word) ? 15 : third.value);
  if (byte_size != 3 * word && first.value % 2 == 0 && second <= capacity &&
      is_terminated(memory, {first, second}))
    return {first, second};

  // No pointer has a highest byte.
  if (const auto last = static_cast<std::int64_t>(third.value >> 56); last != 0) {
    constexpr std::int64_t kMark = 0x80;
    const Range text = last == kMark ? Range{first, second} : Range{address, last};
    const bool fits = last == kMark
                          ? static_cast<std::uint64_t>(second) < third.value << 1 >> 1
                          : last < (3 * word) - 1 && std::ssize(memory.read_text(address, last + 1)) == last;
    if (fits && is_terminated(memory, text)) return text;
  }

  const bool is_long = first.value % 2 == 1;
  const Range text =
      is_long ? Range{third, second} : Range{address + 1, static_cast<std::int64_t>(first.value % 256 / 2)};
  const bool fits = static_cast<std::uint64_t>(text.size) < (is_long ? first.value : (3 * word) - 1);
  if (memory.machine().byte_order == std::endian::little && fits && is_terminated(memory, text)) return text;
  throw Error(ErrorKind::Uninitialized, "the std::string at " + hex(address) + " fits no known layout",
              "it is not constructed yet, or destroyed, or overwritten");
}

Range std_string_in(const Value& string) {
  return std_string_at(*string.home(), string.address(), string.info().byte_size);
}

}  // namespace tensorloupe
