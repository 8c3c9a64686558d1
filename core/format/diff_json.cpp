#include "core/format/diff_text.h"
#include "core/format/json.h"
#include "core/format/json_parts.h"

namespace tensorloupe {
namespace {

using namespace json;

struct PatternKeys {
  Json operator()(const pattern::Permuted& found) const {
    return {{"kind", "permuted"}, {"axes", found.axes}};
  }
  Json operator()(const pattern::Misordered& found) const {
    return {{"kind", "misordered"},
            {"axes", found.axes},
            {"side", found.is_reference_permuted ? "reference" : "tensor"}};
  }
  Json operator()(const pattern::Scaled& found) const {
    return {{"kind", "scaled"}, {"factor", found.factor}};
  }
  Json operator()(const pattern::Shifted& found) const {
    return {{"kind", "shifted"}, {"axis", found.axis}, {"shift", found.shift}};
  }
  Json operator()(const pattern::Edges& found) const {
    return {{"kind", "edges"}, {"row", found.row}, {"column", found.column}, {"tile", found.tile}};
  }
  Json operator()(const Confinement& found) const {
    Json slices = Json::array();
    for (const auto& [start, stop, step] : found.stretches) slices.push_back({start, stop, step});
    return {{"kind", "confined"},
            {"axis", found.axis},
            {"slices", slices},
            {"tile", or_null(found.tile, std::identity())}};
  }
};

Json measures(const Comparison& comparison, const Shape& shape) {
  const Discrepancy& found = comparison.discrepancy;
  const auto place = [&](const Comparison::Pair& pair) { return unravel(pair.index, shape); };
  const auto values = [](const Comparison::Pair& pair) { return numbers({pair.actual, pair.expected}); };
  const auto if_defined = [](bool is_defined, const Wide& value) {
    return is_defined ? real(static_cast<double>(value)) : Json();
  };
  return {{"mismatches", found.mismatches.count},
          {"first_mismatch", or_null(comparison.first, place)},
          {"first_values", or_null(comparison.first, values)},
          {"worst_mismatch", or_null(comparison.worst, place)},
          {"worst_values", or_null(comparison.worst, values)},
          {"nan_only_in_tensor", found.actual_nan.count},
          {"nan_only_in_reference", found.expected_nan.count},
          {"inf_only_in_tensor", found.actual_inf.count},
          {"inf_only_in_reference", found.expected_inf.count},
          {"finite", found.finite},
          {"max_abs", if_defined(found.finite != 0, found.max_abs)},
          {"mean_abs", or_null(comparison.mean_abs(), real)},
          {"max_rel", if_defined(found.expected_squares != 0, found.max_rel)},
          {"rel_l2", or_null(comparison.relative_l2(), real)},
          {"max_ulps", if_defined(found.finite != 0 && comparison.ulp_dtype != nullptr, found.max_ulps)},
          {"snr_db", or_null(comparison.snr_decibels(), real)},
          {"cosine", or_null(comparison.cosine(), real)}};
}

}  // namespace

Json patterns_json(const std::vector<Pattern>& patterns, const Shape& shape) {
  Json list = Json::array();
  for (const Pattern& pattern : patterns) {
    list.push_back(std::visit(PatternKeys{}, pattern));
    list.back()["text"] = pattern_text(pattern, shape);
  }
  return list;
}

Json diff_object(const ResolvedTensor& actual, const ResolvedTensor& expected, const Diagnosis& diagnosis) {
  const Shape shape = actual.view.shape();
  Json object = describe(actual);
  object["reference"] = describe(expected);
  object["rtol"] = diagnosis.tolerance.rtol;
  object["atol"] = diagnosis.tolerance.atol;
  object["close"] = diagnosis.is_close();
  object["count"] = actual.view.element_count();
  const Json measured = measures(diagnosis.comparison.value_or(Comparison{}), shape);
  for (const auto& [key, value] : measured.items()) object[key] = diagnosis.comparison ? value : Json();
  object["patterns"] = patterns_json(diagnosis.patterns, shape);
  return object;
}

std::string diff_json(const ResolvedTensor& actual, const ResolvedTensor& expected,
                      const Diagnosis& diagnosis) {
  return text(diff_object(actual, expected, diagnosis)) + "\n";
}

}  // namespace tensorloupe
