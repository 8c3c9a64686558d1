#include "core/viewer/rows.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/format/number.h"
#include "core/format/statistics_text.h"

namespace tensorloupe::viewer {

Json group_json(std::string_view kind, std::string_view title, Json rows, std::vector<std::string> remarks,
                const Unchecked& unchecked) {
  std::vector<std::string> lines = unchecked.lines();
  for (std::vector<std::string>* texts : {&remarks, &lines}) {
    for (std::string& text : *texts) text = printable(text);
  }
  return {{"kind", kind},
          {"title", printable(title)},
          {"rows", std::move(rows)},
          {"remarks", remarks},
          {"unchecked", lines}};
}

Health Health::of(const TensorView& view, int precision, Job& job) {
  const Tally tally = tally_of(view, job);
  const Symptoms symptoms = symptoms_of(view, tally, job);
  Health health{tally.nan, tally.posinf + tally.neginf, std::nullopt, warnings_of(view, symptoms, precision),
                symptoms.has_poison()};
  if (tally.min && tally.max) health.range = {to_double(tally.min->value), to_double(tally.max->value)};
  return health;
}

Json Health::json(int precision) const {
  Json object{{"nan", nan}, {"inf", inf}, {"is_bad", nan + inf != 0 || is_poisoned}, {"warnings", warnings}};
  if (!range || !std::isfinite(range->second)) return object;
  const auto [low, high] = *range;
  precision = precision_to_tell_apart(low, high, precision);
  object["range"] = Json::array({low, high});
  object["range_text"] = fmt::format("{} to {}", brief(low, precision), brief(high, precision));
  return object;
}

Json difference_json(bool is_identical, bool is_close, const ErrorMeasures& error, int precision) {
  Json object{{"result", is_identical ? "same" : is_close ? "close" : "differs"}};
  std::vector<std::string> parts;
  if (error.snr && std::isfinite(*error.snr)) {
    object["snr"] = *error.snr;
    parts.push_back(fmt::format("SNR {:.1f} dB", *error.snr));
  }
  if (error.largest && !is_identical) parts.push_back("largest error " + brief(*error.largest, precision));
  object["text"] = join(parts, ", ");
  return object;
}

Json difference_json(const checkpoint::EntryDiff& diff, int precision) {
  using Result = checkpoint::EntryDiff::Result;
  if (diff.result == Result::NotCompared)
    return {{"result", "not compared"}, {"text", printable(join(diff.notes, "; "))}};
  return difference_json(diff.result == Result::Same, diff.result != Result::Differs, diff.error, precision);
}

}  // namespace tensorloupe::viewer
