#include "core/commands/operand_parts.h"

#include <fmt/core.h>

#include "core/adapters/declared.h"
#include "core/host/text.h"

namespace tensorloupe {
namespace {

// As in Python, a comma may follow the last item.
std::vector<std::string_view> items_of(std::string_view list, const std::string& where) {
  std::vector<std::string_view> items = split_outside_groups(list, ',');
  if (items.size() > 1 && items.back().empty()) items.pop_back();
  for (const std::string_view item : items) {
    if (item.empty())
      throw Error(ErrorKind::Usage, "an item is missing in " + where, "put one between every two commas");
  }
  return items;
}

Index evaluate_index(std::string_view text, Evaluator& evaluator) {
  if (text == "...") return Ellipsis{};
  if (text == "None") return NewAxis{};
  std::vector<std::string_view> parts = split_outside_groups(text, ':');
  if (parts.size() == 1) return evaluator.integer(text);
  if (parts.size() > 3) {
    throw Error(ErrorKind::Usage, fmt::format("the slice '{}' has more than two colons", text),
                "write a qualified name as (ns::k)");
  }
  parts.resize(3);
  const auto bound = [&](std::string_view part) {
    return part.empty() ? std::nullopt : std::optional(evaluator.integer(part));
  };
  return Slice{bound(parts[0]), bound(parts[1]), bound(parts[2])};
}

// "2,3", and also "[2, 3]" or "(2, 3)", as a shape is printed here or by Python. "[]" is rank 0.
Shape evaluate_list(std::string_view option, std::string_view text, Evaluator& evaluator) {
  text = trim(text);
  const std::string where = fmt::format("--{} {}", option, text);
  if ((text.starts_with('[') || text.starts_with('(')) && skip_group(text, 0) == text.size()) {
    text = trim(text.substr(1, text.size() - 2));
    if (text.empty()) return {};
  }
  Shape numbers;
  for (const std::string_view item : items_of(text, where)) {
    numbers.push_back(evaluator.integer(item));
  }
  return numbers;
}

}  // namespace

std::vector<Index> evaluate_indices(std::string_view text, Evaluator& evaluator) {
  std::vector<Index> indices;
  for (const std::string_view item : items_of(text, fmt::format("[{}]", text)))
    indices.push_back(evaluate_index(item, evaluator));
  return indices;
}

ViewOptions literal_view_options(const Arguments& arguments) {
  ViewOptions options;
  if (const auto name = arguments.value("dtype")) options.dtype = &dtype_named(*name);
  if (const auto order = arguments.value("order")) {
    const std::string letter = lowercase(*order);
    if (letter != "c" && letter != "f") {
      throw Error(ErrorKind::Usage, fmt::format("--order cannot be '{}'", *order),
                  "give C for row-major or F for column-major");
    }
    options.order = letter == "c" ? Order::C : Order::F;
  }
  return options;
}

ViewOptions evaluate_view_options(const Arguments& arguments, Evaluator& evaluator) {
  ViewOptions options = literal_view_options(arguments);
  if (const auto text = arguments.value("shape")) options.shape = evaluate_list("shape", *text, evaluator);
  if (const auto text = arguments.value("strides"))
    options.element_strides = evaluate_list("strides", *text, evaluator);
  return options;
}

Address address_in(const Value& value) {
  return {value.home()->read_unsigned(value.address(), value.info().byte_size.value_or(0))};
}

Value object_at(const Scope& scope, Address address, std::string_view type_name) {
  const std::string name(trim(type_name.substr(0, type_name.find_last_not_of("*& ") + 1)));
  if (address.is_null()) throw null_pointer();
  Value object =
      Value(declared_type(name == "torch::Tensor" ? "at::Tensor" : name), scope, address).defined();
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
