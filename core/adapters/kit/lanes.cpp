#include "core/adapters/kit/lanes.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/declared.h"
#include "core/adapters/registry.h"
#include "core/tensor/derived.h"

namespace tensorloupe {
namespace {

constexpr std::string_view kUnknownLane = "part of an integer vector";

std::int64_t bytes_of_object(const Value& object) {
  return size_of(object.type(), object.program()->machine());
}

std::int64_t bytes_of_lane(const Value& wrapper) { return bytes_of_object(first_argument_at(wrapper, 0)); }

void require_room(const Value& wrapper, std::int64_t count, std::int64_t room) {
  if (count < 1 || count > room) throw unknown_layout(wrapper, fmt::format("room for {} lanes", count));
}

}  // namespace

TypePtr item_type(const TypePtr& array) {
  TypePtr item = array->target();
  const TypeInfo& info = item->info();
  const std::string& name = array->info().declared_name;
  // A template argument has lost its typedef, so the element must tell. NEON's int64x2_t says what it holds.
  const bool is_generic = info.name.starts_with("long long") && name.find("int64") == std::string::npos;
  if (info.kind != TypeKind::Signed || !(is_generic || name.ends_with("__m64")) || array->is_plain())
    return item;
  return integer_type(info.byte_size.value_or(0), std::string(kUnknownLane));
}

std::optional<Error> unknown_lanes(const TypeInfo& item) {
  if (item.name != kUnknownLane) return std::nullopt;
  return Error(ErrorKind::Unsupported,
               "the type of an integer vector such as __m256i does not tell its lanes",
               "give --dtype i8, i16, i32, i64 or the like");
}

std::int64_t lanes_in(const Value& wrapper, std::int64_t byte_count) {
  const std::int64_t size = bytes_of_lane(wrapper);
  return size == 0 ? 0 : byte_count / size;
}

Sequence read_lanes(const Value& wrapper, const Value& storage, std::optional<std::int64_t> count) {
  const std::int64_t room = lanes_in(wrapper, bytes_of_object(storage));
  require_room(wrapper, count.value_or(room), room);
  return read_elements(wrapper, storage.part(first_argument_at(wrapper, 0).type(), 0), count.value_or(room));
}

Tensor read_bit_mask(const Value& mask, const Value& words, std::int64_t count) {
  require_room(mask, count, 8 * bytes_of_object(words));
  const std::int64_t word_size = bytes_of_object(words.part(innermost_type(words.type()), 0));
  return checked_tensor(mask, bit_memory(words.home(), words.address(), word_size), DecodedMemory::kStart,
                        {&dtype_named("bool"), std::nullopt}, {count}, {1});
}

Tensor read_mask(const Value& mask, const Value& storage, std::int64_t count) {
  if (storage.info().kind == TypeKind::Unsigned) return read_bit_mask(mask, storage, count);
  const bool holds_bools = innermost_type(storage.type())->info().kind == TypeKind::Bool;
  const std::int64_t size = holds_bools ? 1 : bytes_of_lane(mask);
  require_room(mask, count, size == 0 ? 0 : bytes_of_object(storage) / size);
  const std::byte set{holds_bools ? std::uint8_t{1} : std::uint8_t{UINT8_MAX}};
  std::vector<std::byte> lanes(count * size);
  storage.home()->read_exactly(storage.address(), lanes);
  std::vector<std::byte> truths;
  for (std::int64_t i = 0; i < count; ++i) {
    const auto lane = std::span(lanes).subspan(i * size, size);
    const bool is_set = lane.front() == set;
    if (std::ranges::count(lane, is_set ? set : std::byte{0}) != size)
      throw invalid_object(mask, fmt::format("lane {} is neither set nor clear", i));
    truths.push_back(static_cast<std::byte>(is_set));
  }
  return {{std::make_shared<BufferMemory>(mask.program()->machine(), std::move(truths)),
           BufferMemory::kStart,
           dtype_named("bool"),
           {{count, 1}}}};
}

}  // namespace tensorloupe
