#pragma once

#include <initializer_list>
#include <string_view>

#include "core/host/memory.h"
#include "core/host/symbols.h"

namespace tensorloupe {

class Debugger;
class Value;

// Where pointers point, and what names mean. It lives for one command or summary.
struct Scope {
  std::shared_ptr<Memory> memory;
  Symbols* symbols = nullptr;
  Debugger* debugger = nullptr;  // For what only the stack tells. It may be null.

  // The object through whose member a path or a search came here. It may be null, and has a scope in its
  // turn.
  std::shared_ptr<const Value> enclosing;
};

// An object of the program: a type at an address. It holds no bytes, so its size costs nothing.
class Value {
 public:
  Value(TypePtr type, const Scope& scope, Address address)
      : Value(std::move(type), scope, scope.memory, address) {}

  // An object that is not in the program's memory. Its pointers still point there.
  Value(TypePtr type, Scope scope, std::shared_ptr<BufferMemory> bytes)
      : Value(std::move(type), std::move(scope), std::move(bytes), BufferMemory::kStart) {}

  Value(TypePtr type, Scope scope, std::shared_ptr<Memory> home, Address address)
      : type_(std::move(type)), scope_(std::move(scope)), home_(std::move(home)), address_(address) {}

  const TypePtr& type() const { return type_; }
  const TypeInfo& info() const { return type_->info(); }
  Address address() const { return address_; }

  // Where this object's own bytes are, and where its pointers point.
  const std::shared_ptr<Memory>& home() const { return home_; }
  const std::shared_ptr<Memory>& program() const { return scope_.memory; }
  const Scope& scope() const { return scope_; }

  Value part(TypePtr type, std::int64_t byte_offset) const;
  Value part(const Member& member) const;

  // Looks through bases and anonymous members too. Absent unless exactly one member has the name.
  std::optional<Value> find_member(std::string_view name) const;

  // The first of `names` that exists; libraries rename members between versions. Throws if none does.
  Value member(std::initializer_list<std::string_view> names) const;
  Value member(std::string_view name) const { return member({name}); }

  // These throw if the value is of another kind, or cannot be read.
  std::int64_t integer() const;
  Address pointer() const;
  Value pointee() const;  // Throws on null.

  // The same object with its type's definition from another module, if its own only declares the type.
  Value defined() const;

  // The same value, which now knows that it was reached through a member of `owner`.
  Value within(const Value& owner) const;

  Value without_reference() const { return info().kind == TypeKind::Reference ? pointee() : *this; }

 private:
  TypePtr type_;
  Scope scope_;
  std::shared_ptr<Memory> home_;
  Address address_;
};

// For a debugger that fills optimized-out parts with zeros: withholds every scalar in `bytes` that is zero.
void withhold_zero_scalars(const TypePtr& type, BufferMemory& bytes);

Error null_pointer();

// The error for a library type whose members are missing, or are not those that we know.
Error unknown_layout(const Value& value, std::string_view missing);

}  // namespace tensorloupe
