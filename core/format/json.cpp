#include "core/format/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/format/number.h"

namespace tensorloupe {
namespace {

using Json = nlohmann::ordered_json;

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

template <class T, class Convert>
Json or_null(const std::optional<T>& value, Convert convert) {
  return value ? Json(convert(*value)) : Json();
}

Json describe(const Heading& heading) {
  const TensorView& view = heading.view;
  Json object;
  object["dtype"] = view.dtype().name;
  object["shape"] = view.shape();
  Json& strides = object["strides"] = Json::array();
  for (const Axis& axis : view.axes()) strides.push_back(axis.byte_stride);
  if (!view.memory()->encoding().empty()) strides = nullptr;
  object["device"] = heading.device;
  object["address"] = view.memory()->has_program_addresses() ? Json(view.address().value) : Json();
  object["type"] = heading.type_name;
  if (!heading.note.empty()) object["note"] = heading.note;
  return object;
}

// JSON cannot hold bytes that are not UTF-8, so such a string comes as {"hex": "00ff"}.
Json string_value(const Text& text) {
  Json value = text.bytes;
  const auto written = [&](Json::error_handler_t handler) { return value.dump(-1, ' ', true, handler); };
  const bool is_utf8 = written(Json::error_handler_t::ignore) == written(Json::error_handler_t::replace);
  if (is_utf8) return value;
  std::string digits;
  for (const unsigned char byte : text.bytes) digits += fmt::format("{:02x}", byte);
  return Json::object({{"hex", digits}});
}

Json nested(const EdgeItems& items, std::size_t depth, std::size_t& next) {
  if (depth == items.axes.size())
    return items.dtype->is_string() ? string_value(items.texts[next++]) : number(items.values[next++]);
  const auto [length, has_gap] = items.axes[depth];
  Json list = Json::array();
  for (std::int64_t i = 0; i < length; ++i) {
    if (has_gap && i == length / 2) list.push_back("...");
    list.push_back(nested(items, depth + 1, next));
  }
  return list;
}

// `locate` turns one of the tally's indices into a list.
template <class Locate>
void add_tally(Json& object, const Tally& tally, const Dtype& dtype, const Locate& locate) {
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

std::string text(const Json& object) { return object.dump(-1, ' ', true, Json::error_handler_t::replace); }

// As text, one slice at a time: a tree of them all would take several times the memory.
std::string slices_text(const TensorView& view, const Statistics::AlongAxis& along) {
  Shape shape = view.shape();
  shape[along.axis] = 1;
  std::string list = "[";
  for (std::int64_t number = 0; number < std::ssize(along.slices); ++number) {
    Json object;
    add_tally(object, along.slices[number], view.dtype(), [&](std::int64_t index) {
      Shape place = unravel(index, shape);
      place[along.axis] = number;
      return place;
    });
    list += (number == 0 ? "" : ",") + text(object);
  }
  return list + "]";
}

}  // namespace

std::string values_json(const Heading& heading, const EdgeItems& items) {
  Json object = describe(heading);
  std::size_t next = 0;
  object["complete"] = std::ssize(items.values) == heading.view.element_count() &&
                       std::ranges::none_of(items.texts, &Text::is_cut);
  object["values"] = nested(items, 0, next);
  return text(object) + "\n";
}

std::string statistics_json(const Heading& heading, const Statistics& statistics) {
  const TensorView& view = heading.view;
  Json object = describe(heading);
  add_tally(object, statistics.tally, view.dtype(),
            [&](std::int64_t index) { return unravel(index, view.shape()); });
  object["mode"] = or_null(statistics.mode, [](const Mode& mode) { return number(mode.value); });
  object["mode_count"] = or_null(statistics.mode, [](const Mode& mode) { return mode.count; });
  object["first"] = numbers(statistics.first);
  object["last"] = numbers(statistics.last);
  object["hash"] = or_null(statistics.hash, [](std::uint64_t hash) { return fmt::format("{:016x}", hash); });
  object["histogram"] = or_null(statistics.histogram, [](const Histogram& histogram) {
    return Json::object({{"edges", histogram.edges}, {"counts", histogram.counts}});
  });
  if (!statistics.along) return text(object) + "\n";
  object["axis"] = statistics.along->axis;
  std::string line = text(object);
  line.insert(line.size() - 1, R"(,"slices":)" + slices_text(view, *statistics.along));
  return line + "\n";
}

}  // namespace tensorloupe
