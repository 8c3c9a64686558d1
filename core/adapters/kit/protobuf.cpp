// RepeatedField, always 16 bytes:
//   counted   current_size_, total_size_, arena_or_elements_; in 5.28 the first two are size_ and capacity_
//   small     soo_rep_: a word with bit 2 set, that points to the items, then size and capacity;
//             or a word with the arena and, in its low 2 bits, the size, then the items themselves
//   resolved  soo_rep_: resolver_ (the distance to the message's metadata; bit 0 set if the items are on the
//             heap), size_, then the items themselves or heap_rep_, which is 8 bytes before them
//
// RepeatedPtrField, with current_size_ in its second word:
//   arena_, current_size_, total_size_, rep_, which is one word before the pointers
//   tagged_rep_or_elem_, which is the only item or, with bit 0 set, such a rep
#include "core/adapters/kit/protobuf.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"

namespace tensorloupe::protobuf {
namespace {

constexpr std::uint64_t kNotSmall = 4;
constexpr std::int64_t kInlineBytes = 8;
constexpr std::int64_t kHeapHeader = 8;

Address untagged(std::uint64_t pointer, std::uint64_t tag_bits) { return {pointer & ~tag_bits}; }

Items described_numbers(const Value& field) {
  if (const auto items = field.find_member("arena_or_elements_"))
    return {items->pointer(), field.member({"current_size_", "size_"}).integer()};
  const Value rep = field.member("soo_rep_");
  if (const auto resolver = rep.find_member("resolver_")) {
    const bool is_inline = (field.program()->read_unsigned(resolver->address(), 4) & 1) == 0;
    return {is_inline ? rep.member("soo_data_").address() : rep.member("heap_rep_").pointer() + kHeapHeader,
            rep.member("size_").integer()};
  }
  const Value large = rep.member("long_rep");
  const std::uint64_t word = large.member("elements_int").integer();
  if ((word & kNotSmall) != 0) return {untagged(word, 7), large.member("size").integer()};
  return {rep.member("short_rep").member("data").address(), static_cast<std::int64_t>(word & 3)};
}

Error unknown_release(const Value& field) {
  return {ErrorKind::Unsupported,
          field.info().name + " fits no known layout: it is damaged, or from a protobuf that we do not know",
          "build with -fstandalone-debug (clang) or -femit-class-debug-always (g++)"};
}

Items probed_numbers(const Value& field, std::int64_t item_size, Address message) {
  Memory& memory = *field.program();
  if (memory.machine().pointer_size != 8) throw unknown_release(field);
  const Address at = field.address();
  const Shape halves = read_shape(memory, at, 4, 4);
  const std::uint64_t first_word = memory.read_pointer(at).value;
  const Address second_word = memory.read_pointer(at + 8);
  if (at + (halves[0] & ~1) == message + 8)
    return {(halves[0] & 1) == 0 ? at + 8 : second_word + kHeapHeader, halves[1]};

  const auto is_readable = [&](Address address, std::int64_t size) {
    return !memory.probe_ends({address, std::max<std::int64_t>(size, 1)});
  };
  const auto is_list = [&](Items items, std::int64_t capacity) {
    return items.count >= 0 && items.count <= capacity &&
           (capacity == 0 || is_readable(items.first, items.count * item_size));
  };
  std::vector<Items> readings;
  if (const Items counted{second_word, halves[0]}; is_list(counted, halves[1])) readings.push_back(counted);
  const Address pointer = untagged(first_word, 7);
  if ((first_word & kNotSmall) != 0) {
    if (const Items large{pointer, halves[2]}; halves[3] > 0 && is_list(large, halves[3]))
      readings.push_back(large);
  } else if (pointer.is_null() || is_readable(pointer, 1)) {
    readings.push_back({at + 8, static_cast<std::int64_t>(first_word & 3)});
  }
  if (readings.size() == 2 && readings.front().count == 0 && readings.back().count == 0) readings.pop_back();
  if (readings.size() != 1) throw unknown_release(field);
  return readings.front();
}

}  // namespace

Items repeated_numbers(const Value& field, std::int64_t item_size, Address message) {
  const Items items =
      is_only_declared(field) ? probed_numbers(field, item_size, message) : described_numbers(field);
  const bool is_inline = Range{field.address(), 16}.contains({items.first, 1});
  if (items.count < 0 || (is_inline && items.count * item_size > kInlineBytes))
    throw invalid_object(field, "its size would be " + std::to_string(items.count));
  return items;
}

Items repeated_pointers(const Value& field) {
  Memory& memory = *field.program();
  const std::int64_t word = memory.machine().pointer_size;
  const std::optional<Value> size = field.find_member("current_size_");
  const std::int64_t count = size ? size->integer() : memory.read_signed(field.address() + word, 4);
  if (count < 0) throw invalid_object(field, "its size is negative");
  if (count == 0) return {};
  if (const auto rep = field.find_member("rep_")) return {rep->pointer() + word, count};

  const Address tagged = size ? field.member("tagged_rep_or_elem_").address() : field.address();
  const std::uint64_t pointer = memory.read_pointer(tagged).value;
  if ((pointer & 1) != 0) {
    // With 4-byte pointers, the header's size depends on the release.
    if (word != 8) throw unknown_release(field);
    return {untagged(pointer, 1) + kHeapHeader, count};
  }
  if (!size) {
    // A rep starts with how many items it has, which is from the size up to the capacity.
    const std::int64_t capacity = memory.read_signed(field.address() + (word + 4), 4);
    const Address rep = capacity >= count ? memory.read_pointer(field.address() + (word + 8)) : Address{};
    const std::int64_t allocated = rep.is_null() ? 0 : memory.read_signed(rep, 4);
    if (allocated >= count && allocated <= capacity) return {rep + word, count};
  }
  if (count != 1) throw unknown_release(field);
  return {tagged, 1};
}

Shape offset_table(const Scope& scope, std::string_view file, std::int64_t count) {
  const std::string owner = fmt::format("TableStruct_{}_2eproto", file);
  const std::optional<Address> table =
      scope.symbols->find_symbol(fmt::format("_ZN{}{}7offsetsE", owner.size(), owner));
  if (!table) return {};
  std::vector<std::byte> bytes(4 * count);
  if (const auto fault = scope.memory->read(*table, bytes))
    count = static_cast<std::int64_t>(fault->address.value - table->value) / 4;
  BufferMemory copy(scope.memory->machine(), std::move(bytes));
  return read_shape(copy, BufferMemory::kStart, count, 4);
}

Offsets find_offsets(Offsets table, std::size_t count, const std::function<bool(Offsets)>& fits) {
  const auto is_offset = [](std::int64_t entry) { return entry >= 16 && entry < 1024; };
  for (; table.size() >= count; table = table.subspan(1)) {
    if (std::ranges::all_of(table.first(count), is_offset) && fits(table)) return table;
  }
  return {};
}

// Its one member is the pointer, under any name, with up to three bits of tags.
Range bytes_of(const Value& field) {
  if (field.info().name.ends_with("Cord")) {
    throw Error(ErrorKind::Unsupported, "its bytes are in an absl::Cord, which we cannot read",
                "look at a Tensor made from it with FromProto()");
  }
  Memory& memory = *field.program();
  const Address text =
      untagged(memory.read_pointer(field.address()).value, memory.machine().pointer_size - 1);
  return text.is_null() ? Range{} : std_string_at(memory, text);
}

}  // namespace tensorloupe::protobuf
