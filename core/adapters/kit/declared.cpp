#include "core/adapters/kit/declared.h"

#include <algorithm>
#include <array>

#include "core/adapters/kit/type_name.h"

namespace tensorloupe {
namespace {

class SpelledType final : public Type {
 public:
  SpelledType(TypeKind kind, const std::string& name, std::optional<std::int64_t> size,
              TypePtr target = nullptr, std::vector<Member> members = {})
      : info_{kind, name, name, size, std::nullopt},
        target_(std::move(target)),
        members_(std::move(members)) {}

  const TypeInfo& info() override { return info_; }
  TypePtr target() override { return target_; }
  const std::vector<Member>& members() override { return members_; }
  Address locate_virtual_base(Type& /*base*/, Address /*object*/) override {
    throw std::logic_error("it has no bases");
  }
  TypePtr first_template_argument() override { return nullptr; }

 private:
  TypeInfo info_;
  TypePtr target_;
  std::vector<Member> members_;
};

constexpr std::int64_t kPointerSized = 0;

struct Builtin {
  std::string_view name;
  TypeKind kind;
  std::int64_t byte_size;
};

// Not char, whose sign its name does not tell; nor the 16-bit floats, which LLDB misnames.
constexpr auto kBuiltins = std::to_array<Builtin>({
    {"float", TypeKind::Float, 4},
    {"double", TypeKind::Float, 8},
    {"signed char", TypeKind::Signed, 1},
    {"unsigned char", TypeKind::Unsigned, 1},
    {"short", TypeKind::Signed, 2},
    {"unsigned short", TypeKind::Unsigned, 2},
    {"int", TypeKind::Signed, 4},
    {"unsigned int", TypeKind::Unsigned, 4},
    {"long", TypeKind::Signed, kPointerSized},
    {"unsigned long", TypeKind::Unsigned, kPointerSized},
});

}  // namespace

TypePtr declared_type(const std::string& name) {
  return std::make_shared<SpelledType>(TypeKind::Record, name, std::nullopt);
}

TypePtr integer_type(std::int64_t byte_size, const std::string& name) {
  return std::make_shared<SpelledType>(TypeKind::Signed, name, byte_size);
}

TypePtr pointer_type(TypePtr target, const Machine& machine) {
  const std::string name = target->info().name + " *";
  return std::make_shared<SpelledType>(TypeKind::Pointer, name, machine.pointer_size, std::move(target));
}

TypePtr record_type(const std::string& name, std::int64_t byte_size, std::vector<Member> members) {
  return std::make_shared<SpelledType>(TypeKind::Record, name, byte_size, nullptr, std::move(members));
}

TypePtr type_spelled(const std::string& name, const Machine& machine) {
  const auto* builtin = std::ranges::find(kBuiltins, template_name(name), &Builtin::name);
  if (builtin == kBuiltins.end()) return declared_type(name);
  return std::make_shared<SpelledType>(
      builtin->kind, name, builtin->byte_size == kPointerSized ? machine.pointer_size : builtin->byte_size);
}

Value first_argument_at(const Value& object, std::int64_t byte_offset) {
  if (TypePtr described = object.type()->first_template_argument())
    return object.part(std::move(described), byte_offset);
  const std::vector<std::string> arguments = template_arguments(object.info().name);
  if (arguments.empty()) throw unknown_layout(object, "template argument");
  return object.part(type_spelled(arguments.front(), object.program()->machine()), byte_offset);
}

Value pointer_in(const Value& object, std::int64_t word) {
  const Machine& machine = object.program()->machine();
  return object.part(pointer_type(first_argument_at(object, 0).type(), machine), word * machine.pointer_size);
}

}  // namespace tensorloupe
