#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/address.h"

namespace tensorloupe {

class Type;
using TypePtr = std::shared_ptr<Type>;

// An enum counts as the integer under it, a union as a record, and a SIMD vector as an array.
enum class TypeKind : std::uint8_t {
  Bool,
  Signed,
  Unsigned,
  Float,
  Complex,
  Pointer,
  Reference,
  Array,
  Record,
  Other,
};

// Everything but `declared_name` describes the type with its typedefs and qualifiers stripped.
struct TypeInfo {
  TypeKind kind = TypeKind::Other;
  std::string name;
  std::string declared_name;
  std::optional<std::int64_t> byte_size;  // Absent where the debug info only declares the type.
  std::optional<std::int64_t> length;     // Of an array, where the type gives it.
  bool is_reversed = false;               // Of a number: its byte order is not the machine's.
};

// A base class or a data member. Static members and bit-fields are not listed.
struct Member {
  std::string name;                         // Empty for a base, and for an anonymous struct or union.
  std::optional<std::int64_t> byte_offset;  // Absent for a virtual base.
  TypePtr type;
  bool is_base = false;
};

// Port: one type in the program's debug info. It serves for the command or the summary that
// obtained it, and only that thread may call it.
class Type {
 public:
  virtual ~Type() = default;

  virtual const TypeInfo& info() = 0;

  // What a pointer or a reference refers to, or what an array holds. Null for the other kinds.
  virtual TypePtr target() = 0;

  // The record's own members and direct bases.
  virtual const std::vector<Member>& members() = 0;

  // Where the virtual base `base` is in the object of this type at `object`, in the program's memory.
  // Throws if the debugger cannot tell.
  virtual Address locate_virtual_base(Type& base, Address object) = 0;

  // Null where the debug info does not give it.
  virtual TypePtr first_template_argument() = 0;

  // Of a record: it declares no destructor, and no constructor that copies or moves. Of an array: it is no
  // SIMD vector. False where the debugger cannot tell.
  virtual bool is_plain() { return false; }

  // Absent unless this is an enum with that value.
  virtual std::optional<std::string> enumerator_name(std::int64_t /*value*/) { return std::nullopt; }

  // The names that the program may have used for this type: more than one where the debugger merges types.
  virtual std::vector<std::string> possible_names() { return {info().name}; }
};

}  // namespace tensorloupe
