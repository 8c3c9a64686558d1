#include <algorithm>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/type_name.h"

namespace tensorloupe {

Shape integers_inside(const Value& owner, Value holder, std::int64_t count) {
  if (count == 0) return {};
  while (holder.info().kind == TypeKind::Record)
    holder = holder.defined().member({"__vals_", "__dyn_vals_", "m_vals", "m_dyn_vals", "vals"});
  if (holder.info().length != count) throw unknown_layout(owner, "array for its lengths");
  return read_shape(owner, holder.part(holder.type()->target(), 0), count);
}

Shape lengths_of_extents(const Value& owner, std::string_view type_name,
                         const std::function<Value()>& stored) {
  // A dynamic extent is the largest size_t.
  const std::int64_t dynamic = owner.program()->machine().pointer_size == 4 ? UINT32_MAX : -1;
  Shape shape;
  for (std::size_t i = 1; i < template_arguments(type_name).size(); ++i)
    shape.push_back(integer_argument(type_name, i).value_or(dynamic));
  const std::int64_t count = std::ranges::count(shape, dynamic);
  const Shape lengths = count == 0 ? Shape{} : integers_inside(owner, stored(), count);
  auto next = lengths.begin();
  for (std::int64_t& length : shape) length = length == dynamic ? *next++ : length;
  return shape;
}

}  // namespace tensorloupe
