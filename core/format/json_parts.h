#pragma once

#include <nlohmann/json.hpp>

#include "core/base/unchecked.h"
#include "core/format/resolved_tensor.h"
#include "core/scan/statistics/tally.h"

// What the JSON of every command is made of.
namespace tensorloupe::json {

using Json = nlohmann::ordered_json;

// Of the numbers inside a warning, which is text.
inline constexpr int kWarningPrecision = 4;

Json real(double value);
Json number(const Scalar& value);
Json numbers(const std::vector<Scalar>& values);

template <class T, class Convert>
Json or_null(const std::optional<T>& value, const Convert& convert) {
  return value ? Json(convert(*value)) : Json();
}

// The keys of all that describe a tensor.
Json describe(const ResolvedTensor& resolved);

// The keys from `count` to `l2`. `locate` turns one of the tally's indices into a list.
void add_tally(Json& object, const Tally& tally, const Dtype& dtype,
               const std::function<Shape(std::int64_t)>& locate);

inline void add_tally(Json& object, const Tally& tally, const TensorView& view) {
  add_tally(object, tally, view.dtype(), [&](std::int64_t index) { return unravel(index, view.shape()); });
}

// `kind`, `cause` and `way_out`.
Json error_json(const Error& error);

// An object for each reason, with `reason`, `count` and `names`.
Json unchecked_json(const Unchecked& unchecked);

// On one line, in ASCII, without a newline.
std::string text(const Json& object);

}  // namespace tensorloupe::json
