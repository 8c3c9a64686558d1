#include "core/commands/trace_check.h"

#include <fmt/core.h>

#include <map>

#include "core/format/diff_text.h"
#include "core/format/number.h"
#include "core/host/text.h"
#include "core/io/formats.h"

namespace tensorloupe {
namespace {

using Kind = TraceFinding::Kind;

// A row for each statistic that is further off than it could be if every element were close.
std::string impossible_statistics(const Fingerprint& actual, const Fingerprint& expected, std::int64_t count,
                                  Tolerance tolerance, int precision) {
  constexpr std::size_t kMostRows = 6;
  constexpr double kRounding = 1e-12;
  const std::map<std::string, double> ours(actual.numbers.begin(), actual.numbers.end());
  const std::map<std::string, double> theirs(expected.numbers.begin(), expected.numbers.end());
  const auto size_of = [&](const std::string& key) {
    return theirs.contains(key) ? std::abs(theirs.at(key)) : 0;
  };
  const double root = std::sqrt(
      std::max(static_cast<double>(count) - size_of("nan") - size_of("posinf") - size_of("neginf"), 1.0));
  const auto bound = [&](double size) { return tolerance.atol + ((tolerance.rtol + kRounding) * size); };

  std::vector<std::string> rows;
  for (const auto& [key, wanted] : expected.numbers) {
    if (!ours.contains(key) || ours.at(key) == wanted || rows.size() == kMostRows) continue;
    const bool is_count = key == "nan" || key.ends_with("inf");
    const double allowed = is_count || std::isinf(wanted)  ? 0
                           : key == "l2"                   ? root * bound(wanted / root)
                           : key == "mean" || key == "std" ? bound(size_of("l2") / root)
                           : key == "min" || key == "max"  ? bound(std::max(size_of("min"), size_of("max")))
                                                           : bound(std::abs(wanted));
    if (std::abs(ours.at(key) - wanted) <= allowed) continue;
    const int fine = precision_to_tell_apart(ours.at(key), wanted, precision);
    rows.push_back(
        fmt::format("  {:<6} is {}, expected {}\n", key, brief(ours.at(key), fine), brief(wanted, fine)));
  }
  return join(rows, "");
}

TraceFinding by_fingerprint(const Heading& heading, const Fingerprint& actual,
                            const TraceReference::Expected& expected, const Fingerprint& wanted,
                            const ToleranceOptions& options, Tolerance tolerance, int precision) {
  const std::string title =
      fmt::format("{} against {}\n", short_heading(heading),
                  printable(expected.name + " " + signature(wanted.dtype, wanted.shape)));
  const std::string hint = "  only a trace with --values can say which elements differ\n";
  if (actual.shape != wanted.shape) return {Kind::Different, title + "  DIFFER in shape\n"};
  const std::string rows =
      impossible_statistics(actual, wanted, heading.view.element_count(), tolerance, precision);
  if (!rows.empty()) return {Kind::Different, title + "  DIFFER in their statistics\n" + rows + hint};

  // A hash knows no tolerance. It decides unless the user has asked for one, or the dtypes rule equal bytes
  // out.
  const bool is_lenient = options.rtol > 0 || options.atol > 0 || actual.dtype != wanted.dtype;
  if (is_lenient) {
    return {Kind::CloseByStatistics, title +
                                         "  note: not identical, but close by its statistics, which is no "
                                         "proof; such hits pass from now on\n" +
                                         hint};
  }
  return {Kind::Different,
          title + "  DIFFER in their hash, though their statistics are close; with --rtol, those decide\n" +
              hint};
}

TraceFinding by_values(const Heading& heading, const std::function<const TraceRecord&()>& record,
                       const TraceReference::Expected& expected, const ToleranceOptions& options,
                       int precision, Job& job) {
  const std::optional<Fingerprint>& wanted = expected.fingerprint;
  const Dtype& dtype = heading.view.dtype();
  // The values may have been widened, so the record has the dtype that counts.
  const Dtype* const recorded = wanted ? find_dtype(wanted->dtype) : nullptr;
  if (wanted) {
    const Fingerprint actual = record().fingerprint();
    if (std::tie(actual.dtype, actual.shape, actual.hash) ==
        std::tie(wanted->dtype, wanted->shape, wanted->hash))
      return {Kind::Close};
    if (!expected.values)
      return by_fingerprint(heading, actual, expected, *wanted, options,
                            options.between(dtype, recorded != nullptr ? *recorded : dtype), precision);
  }
  const TensorFile file = read_tensor_file(expected.values.value_or(Path()), &kNpyFormat, job);
  const Heading reference{.expression = expected.name,
                          .view = file.open(file.entry(std::nullopt), nullptr).opened()};
  const Tolerance tolerance =
      options.between(dtype, recorded != nullptr ? *recorded : reference.view.dtype());
  const Diagnosis diagnosis = diagnose(heading.view, reference.view, tolerance, job);
  if (diagnosis.is_close()) return {Kind::Close};
  return {Kind::Different, diff_text(heading, reference, diagnosis, precision)};
}

}  // namespace

TraceFinding check_against(const Heading& heading, const std::function<const TraceRecord&()>& record,
                           const TraceReference::Expected& expected, const ToleranceOptions& options,
                           int precision, Job& job) {
  TraceFinding finding = by_values(heading, record, expected, options, precision, job);
  const std::optional<std::string>& name = heading.native.name;
  if (finding.kind == Kind::Different && name && expected.own_name && name != expected.own_name) {
    finding.text +=
        printable(fmt::format("  note: this is '{}' and the record is of '{}', so the two runs may "
                              "be out of step rather than differ",
                              *name, *expected.own_name)) +
        "\n";
  }
  return finding;
}

}  // namespace tensorloupe
