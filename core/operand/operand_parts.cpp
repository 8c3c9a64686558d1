#include "core/operand/operand_parts.h"

#include <fmt/core.h>

#include "core/adapters/kit/declared.h"
#include "core/adapters/library.h"
#include "core/base/text.h"

namespace tensorloupe {

std::vector<Index> evaluate_indices(const Expr& subscript, Evaluator& evaluator) {
  return evaluate_indices(subscript, [&](const Expr& tree) { return evaluator.integer(tree); });
}

std::optional<Shape> evaluate_numbers(const Operand::Numbers& trees, Evaluator& evaluator) {
  if (!trees) return std::nullopt;
  return mapped(*trees, [&](const Expr& tree) { return evaluator.integer(tree); });
}

ViewOptions evaluate_view_options(const Operand& operand, Evaluator& evaluator) {
  ViewOptions options = operand.literal_options();
  options.shape = evaluate_numbers(operand.shape(), evaluator);
  options.element_strides = evaluate_numbers(operand.strides(), evaluator);
  return options;
}

Address address_in(const Value& value) {
  return {value.home()->read_unsigned(value.address(), value.info().byte_size.value_or(0))};
}

Value object_at(const Scope& scope, Address address, std::string_view type_name) {
  const std::string name(trim(type_name.substr(0, type_name.find_last_not_of("*& ") + 1)));
  if (address.is_null()) throw null_pointer();
  const auto& aliases = from_libraries<&Library::type_aliases>();
  const auto alias = std::ranges::find(aliases, name, [](const auto& pair) { return pair.first; });
  Value object =
      Value(declared_type(alias == aliases.end() ? name : std::string(alias->second)), scope, address)
          .defined();
  if (has_adapter(object.type()) || !is_only_declared(object)) return object;
  throw Error(ErrorKind::Usage, fmt::format("neither the program nor tensorloupe knows the type '{}'", name),
              "give its whole name, such as at::Tensor");
}

Value object_as(const Value& value, std::string_view type_name, bool in_place) {
  const TypeKind kind = value.info().kind;
  if (!in_place && (kind == TypeKind::Pointer || kind == TypeKind::Signed || kind == TypeKind::Unsigned))
    return object_at(value.scope(), address_in(value), type_name);
  if (value.home() != value.program())
    throw Error(ErrorKind::Usage, "--as needs an address, and this value has none", "give the address");
  return object_at(value.scope(), value.address(), type_name);
}

}  // namespace tensorloupe
