#include "core/pane/health.h"

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/structs.h"
#include "core/adapters/registry.h"

namespace tensorloupe {
namespace {

class NoSymbols final : public Symbols {
 public:
  TypePtr find_type(const std::string& /*name*/) override { return nullptr; }
  std::optional<Address> find_symbol(const std::string& /*name*/) override { return std::nullopt; }
  std::optional<std::string> symbol_at(Address /*address*/) override { return std::nullopt; }
};

}  // namespace

bool gets_health(const TypePtr& type) {
  const TypeInfo& info = type->info();
  if (info.kind == TypeKind::Reference) return gets_health(type->target());
  const bool is_array = info.kind == TypeKind::Array;
  if (!is_array && (info.kind != TypeKind::Record || element_type_of(type))) return false;
  const bool is_sequence = is_array || is_container(type);
  const TypePtr item = is_array ? type->target() : is_sequence ? type->first_template_argument() : type;
  NoSymbols symbols;
  const Scope scope{std::make_shared<BufferMemory>(Machine{}, std::vector<std::byte>()), &symbols};
  const std::optional<NumberLayout> layout = item ? numbers_in(item, scope) : std::nullopt;
  if (!layout || layout->element.dtype->kind == NumberKind::Bool) return false;
  if (is_sequence) {
    // Those of characters are text, as a debugger takes any array of bytes to be.
    const TypeInfo number = innermost_type(item)->info();
    return number.name != "char" && !(is_array && number.byte_size == 1);
  }
  const bool wraps_a_tensor = layout->tensor_members == 1 && layout->members.empty();
  return has_adapter(type) || layout->is_one_vector(info.byte_size.value_or(0)) ||
         (wraps_a_tensor && layout->is_real());
}

std::optional<Tensor> numbers_of(const Value& value) {
  const std::optional<Reading> reading = recognize(value);
  if (!reading) return struct_as_tensor(value.without_reference());
  if (const auto* sequence = std::get_if<Sequence>(&*reading)) return as_tensor_of_items(*sequence);
  const auto* const tensor = std::get_if<Tensor>(&*reading);
  return tensor != nullptr ? std::optional(*tensor) : std::nullopt;
}

}  // namespace tensorloupe
