#include "core/libraries/eigen/storage.h"

#include "core/adapters/kit/type_name.h"

namespace tensorloupe::eigen {

Value first_element(const Value& owner) {
  const Value data = owner.member("m_data");
  if (data.info().kind == TypeKind::Pointer) return {data.type()->target(), data.scope(), data.pointer()};
  const Value array = data.info().kind == TypeKind::Array ? data : data.member("array");
  if (array.info().kind != TypeKind::Array) throw unknown_layout(data, "array");
  return array.part(array.type()->target(), 0);
}

std::int64_t constant(const Value& object, std::string_view type_name, std::size_t position) {
  if (const auto value = integer_argument(type_name, position)) return *value;
  throw unknown_layout(object, "sizes and options in its name");
}

Order storage_order(const Value& object, std::string_view type_name, std::size_t position) {
  constexpr std::int64_t kRowMajorBit = 1;
  return (constant(object, type_name, position) & kRowMajorBit) != 0 ? Order::C : Order::F;
}

Reading refuse_expression(const Value& object) {
  std::string name = template_name(object.info().name);
  const std::vector<std::string> arguments = template_arguments(object.info().name);
  if (name.ends_with("Base") && !arguments.empty()) name = template_name(arguments.front());
  throw holds_no_data(name,
                      "name what it refers to, or assign it to a dense matrix or tensor in the program");
}

}  // namespace tensorloupe::eigen
