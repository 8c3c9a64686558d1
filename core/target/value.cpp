#include "core/target/value.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/target/reordered_memory.h"

namespace tensorloupe {
namespace {

void collect_members(const Value& record, std::string_view name, std::vector<Value>& found) {
  const std::vector<Member>& members = record.type()->members();
  const auto own = std::ranges::find(members, name, &Member::name);
  if (own != members.end()) {
    found.push_back(record.part(*own));
    return;
  }
  for (const Member& member : members) {
    if (member.name.empty() && !member.type->members().empty())
      collect_members(record.part(member), name, found);
  }
}

void withhold_zeros_at(const TypePtr& type, std::int64_t offset, BufferMemory& bytes) {
  const TypeInfo& info = type->info();
  const std::int64_t size = info.byte_size.value_or(0);
  if (info.kind == TypeKind::Record) {
    for (const Member& member : type->members()) {
      if (member.byte_offset) withhold_zeros_at(member.type, offset + *member.byte_offset, bytes);
    }
  } else if (info.kind == TypeKind::Array) {
    const TypePtr element = type->target();
    const std::int64_t length = info.length.value_or(0);
    for (std::int64_t i = 0; i < length; ++i)
      withhold_zeros_at(element, offset + (i * element->info().byte_size.value_or(size / length)), bytes);
  } else if (size > 0) {
    std::vector<std::byte> scalar(size);
    const bool unread = bytes.read(BufferMemory::kStart + offset, scalar).has_value();
    if (unread || std::ranges::count(scalar, std::byte{0}) == size) {
      bytes.withhold(offset, size, Fault::Reason::PossiblyOptimizedOut);
    }
  }
}

}  // namespace

Value Value::part(TypePtr type, std::int64_t byte_offset) const {
  const std::endian usual = program()->machine().byte_order;
  const bool turns = type->info().is_reversed && home_->machine().byte_order == usual;
  const std::endian other = usual == std::endian::big ? std::endian::little : std::endian::big;
  return {std::move(type), scope_, turns ? in_byte_order(home_, other) : home_, address_ + byte_offset};
}

Value Value::part(const Member& member) const {
  if (member.byte_offset) return part(member.type, *member.byte_offset);
  if (home_ != program()) throw Fault{address_, Fault::Reason::OptimizedOut}.error();
  return {member.type, scope_, type_->locate_virtual_base(*member.type, address_)};
}

std::optional<Value> Value::find_member(std::string_view name) const {
  if (info().kind != TypeKind::Record) return std::nullopt;
  std::vector<Value> found;
  collect_members(*this, name, found);
  if (found.size() != 1) return std::nullopt;
  return found.front();
}

Value Value::member(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (auto found = find_member(name)) return *found;
  }
  throw unknown_layout(*this, fmt::format("member {}", *names.begin()));
}

std::int64_t Value::integer() const {
  const std::int64_t size = info().byte_size.value_or(0);
  if (info().kind == TypeKind::Signed) return home_->read_signed(address_, size);
  if (info().kind == TypeKind::Unsigned || info().kind == TypeKind::Bool) {
    return static_cast<std::int64_t>(home_->read_unsigned(address_, size));
  }
  throw unknown_layout(*this, "integer value");
}

Address Value::pointer() const {
  if (info().kind != TypeKind::Pointer && info().kind != TypeKind::Reference) {
    throw unknown_layout(*this, "plain pointer");
  }
  return home_->read_pointer(address_);
}

Value Value::pointee() const {
  const Address target = pointer();
  if (target.is_null()) throw null_pointer();
  return {type_->target(), scope_, target};
}

Value Value::defined() const {
  if (info().kind != TypeKind::Record || info().byte_size) return *this;
  TypePtr definition = scope_.symbols->find_type(info().name);
  return definition ? part(std::move(definition), 0) : *this;
}

Value Value::within(const Value& owner) const {
  Value inner = *this;
  inner.scope_.enclosing = std::make_shared<const Value>(owner);
  return inner;
}

void withhold_zero_scalars(const TypePtr& type, BufferMemory& bytes) { withhold_zeros_at(type, 0, bytes); }

Error null_pointer() { return {ErrorKind::Null, "the pointer is null", "stop after it has been set"}; }

Error unknown_layout(const Value& value, std::string_view missing) {
  const std::string by_hand = "give the data pointer with --shape and --dtype";
  if (value.info().kind == TypeKind::Record && !value.info().byte_size) {
    return {ErrorKind::NotATensor, fmt::format("the debug info does not define {}", value.info().name),
            "build with -fstandalone-debug (clang) or -femit-class-debug-always (g++), or " + by_hand};
  }
  return {ErrorKind::NotATensor, fmt::format("unknown layout: {} has no {}", value.info().name, missing),
          by_hand};
}

}  // namespace tensorloupe
