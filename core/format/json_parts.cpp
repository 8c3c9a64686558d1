#include "core/format/json_parts.h"

#include "core/format/number.h"

namespace tensorloupe::json {

Json real(double value) { return std::isfinite(value) ? Json(value) : Json(brief(value, 1)); }

Json number(const Scalar& value) {
  return std::visit(
      []<class T>(const T& held) -> Json {
        if constexpr (std::is_same_v<T, Complex>) {
          return Json::array({real(held.real()), real(held.imag())});
        } else if constexpr (std::is_same_v<T, double>) {
          return real(held);
        } else {
          return held;
        }
      },
      value);
}

Json numbers(const std::vector<Scalar>& values) {
  Json list = Json::array();
  for (const Scalar& value : values) list.push_back(number(value));
  return list;
}

Json describe(const ResolvedTensor& resolved) {
  const TensorView& view = resolved.view;
  Json object;
  object["dtype"] = view.dtype().name;
  object["shape"] = view.shape();
  object["strides"] = view.encoding() == Encoding::Plain ? Json(strides_of(view.axes())) : Json();
  object["device"] = resolved.device;
  object["address"] = view.memory()->has_program_addresses() ? Json(view.address().value) : Json();
  object["type"] = resolved.type_name;
  if (resolved.annotations.name) object["own_name"] = *resolved.annotations.name;
  if (const auto& origin = resolved.annotations.origin)
    object.update({{"op", origin->op}, {"sources", origin->sources}});
  if (resolved.annotations.requires_grad) object["requires_grad"] = true;
  if (!resolved.note.empty()) object["note"] = resolved.note;
  return object;
}

void add_tally(Json& object, const Tally& tally, const Dtype& dtype,
               const std::function<Shape(std::int64_t)>& locate) {
  const auto value = [](const Element& element) { return number(element.value); };
  const auto place = [&](const Element& element) { return locate(element.index); };
  object["count"] = tally.count;
  object["nan"] = tally.nan;
  object["posinf"] = tally.posinf;
  object["neginf"] = tally.neginf;
  object["zeros"] = tally.zeros;
  object["first_nan"] = or_null(tally.first_nan, locate);
  object["first_posinf"] = or_null(tally.first_posinf, locate);
  object["first_neginf"] = or_null(tally.first_neginf, locate);
  object["min"] = or_null(tally.min, value);
  object["max"] = or_null(tally.max, value);
  object["argmin"] = or_null(tally.min, place);
  object["argmax"] = or_null(tally.max, place);
  object["sum"] = number(tally.sum(dtype));
  object["mean"] = or_null(tally.mean(dtype), number);
  object["std"] = or_null(tally.standard_deviation(), real);
  object["l2"] = real(tally.l2());
}

Json error_json(const Error& error) {
  constexpr auto kKinds = std::to_array({"usage", "evaluation", "not_a_tensor", "no_process", "optimized_out",
                                         "null", "empty", "unreadable", "not_in_core", "undefined", "freed",
                                         "uninitialized", "unsupported", "bad_file", "limit"});
  static_assert(kKinds.size() == static_cast<std::size_t>(ErrorKind::Limit) + 1);
  return {{"kind", kKinds.at(static_cast<std::size_t>(error.kind()))},
          {"cause", error.cause()},
          {"way_out", error.way_out()}};
}

Json unchecked_json(const Unchecked& unchecked) {
  Json groups = Json::array();
  for (const Unchecked::Group& group : unchecked.groups())
    groups.push_back({{"reason", group.reason}, {"count", group.count}, {"names", group.names}});
  return groups;
}

std::string text(const Json& object) { return object.dump(-1, ' ', true, Json::error_handler_t::replace); }

}  // namespace tensorloupe::json
