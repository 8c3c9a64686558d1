#include "core/operand/operand_parts.h"

#include <fmt/core.h>

#include "core/adapters/kit/declared.h"
#include "core/adapters/library.h"
#include "core/base/text.h"

namespace tensorloupe {
namespace {

Index evaluate_index(std::vector<std::string_view> parts, Evaluator& evaluator) {
  if (parts.size() == 1) {
    if (parts[0] == "...") return Ellipsis{};
    if (parts[0] == "None") return NewAxis{};
    return evaluator.integer(parts[0]);
  }
  if (parts.size() > 3) {
    const std::string text = join({parts.begin(), parts.end()}, ":");
    throw Error(ErrorKind::Usage, fmt::format("the slice '{}' has more than two colons", text),
                "write a qualified name as (ns::k)");
  }
  parts.resize(3);
  const auto bound = [&](std::string_view part) {
    return part.empty() ? std::nullopt : std::optional(evaluator.integer(part));
  };
  return Slice{bound(parts[0]), bound(parts[1]), bound(parts[2])};
}

}  // namespace

std::vector<Index> evaluate_indices(const Postfix& subscript, Evaluator& evaluator) {
  const auto is_missing = [](const auto& item) { return item.size() == 1 && item[0].empty(); };
  std::span items(subscript.items);
  if (items.size() > 1 && is_missing(items.back())) items = items.first(items.size() - 1);
  if (std::ranges::any_of(items, is_missing)) throw missing_item(fmt::format("[{}]", subscript.operand));
  std::vector<Index> indices;
  for (const auto& item : items) indices.push_back(evaluate_index(item, evaluator));
  return indices;
}

std::optional<Shape> evaluate_numbers(const Operand::Numbers& texts, Evaluator& evaluator) {
  if (!texts) return std::nullopt;
  Shape numbers;
  for (const std::string& text : *texts) numbers.push_back(evaluator.integer(text));
  return numbers;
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
