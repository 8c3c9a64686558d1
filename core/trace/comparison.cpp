#include "core/trace/comparison.h"

#include <fmt/core.h>

#include <map>

#include "core/base/text.h"
#include "core/files/file_formats.h"
#include "core/format/diff_text.h"
#include "core/format/number.h"
#include "core/trace/ports.h"

namespace tensorloupe {
namespace {

using Kind = TraceFinding::Kind;

struct Statistic {
  std::string key;
  double actual;
  double expected;
};

// Those that are further off than they could be if every element were close.
std::vector<Statistic> impossible_statistics(const Fingerprint& actual, const Fingerprint& expected,
                                             std::int64_t count, Tolerance tolerance) {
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

  std::vector<Statistic> rows;
  for (const auto& [key, wanted] : expected.numbers) {
    if (!ours.contains(key) || ours.at(key) == wanted || rows.size() == kMostRows) continue;
    const bool is_count = key == "nan" || key.ends_with("inf");
    const double allowed = is_count || std::isinf(wanted)  ? 0
                           : key == "l2"                   ? root * bound(wanted / root)
                           : key == "mean" || key == "std" ? bound(size_of("l2") / root)
                           : key == "min" || key == "max"  ? bound(std::max(size_of("min"), size_of("max")))
                                                           : bound(std::abs(wanted));
    if (std::abs(ours.at(key) - wanted) <= allowed) continue;
    rows.push_back({key, ours.at(key), wanted});
  }
  return rows;
}

}  // namespace

TraceFinding compare_fingerprints(const std::string& title, const Fingerprint& actual,
                                  const std::string& label, const Fingerprint& expected,
                                  const ToleranceOptions& options) {
  if (actual.is_identical_to(expected)) return {Kind::Close};
  const std::string heading = fmt::format("{} against {}\n", title,
                                          printable(label + " " + signature(expected.dtype, expected.shape)));
  const auto dtype_of = [](const Fingerprint& side) { return find_dtype(side.dtype); };
  const Dtype& own = dtype_of(actual) != nullptr ? *dtype_of(actual) : dtype_named("float64");
  const Tolerance tolerance = options.between(own, dtype_of(expected) != nullptr ? *dtype_of(expected) : own);
  std::int64_t count = 1;
  for (const std::int64_t length : actual.shape) count = checked_multiply(count, length);
  if (actual.shape != expected.shape)
    return {Kind::Different, [=](int) { return heading + "  DIFFER in shape\n"; }};
  const std::vector<Statistic> rows = impossible_statistics(actual, expected, count, tolerance);

  // A hash knows no tolerance. It decides unless the user has asked for one, or the dtypes rule equal bytes
  // out.
  const bool is_close =
      rows.empty() && (options.rtol > 0 || options.atol > 0 || actual.dtype != expected.dtype);
  const auto text = [=](int precision) {
    std::string lines =
        is_close ? "  note: not identical, but close by its statistics, which is no proof; such hits pass "
                   "from now on\n"
        : rows.empty()
            ? "  DIFFER in their hash, though their statistics are close; with --rtol, those decide\n"
            : "  DIFFER in their statistics\n";
    for (const auto& [key, ours, theirs] : rows) {
      const int fine = precision_to_tell_apart(ours, theirs, precision);
      lines += fmt::format("  {:<6} is {}, expected {}\n", key, brief(ours, fine), brief(theirs, fine));
    }
    return heading + lines + "  only a trace with --values can say which elements differ\n";
  };
  return {is_close ? Kind::CloseByStatistics : Kind::Different, text};
}

// The values may have been widened, so the record has the dtype that counts.
Tolerance tolerance_for(const ToleranceOptions& options, const TensorView& actual, const TraceEvent& expected,
                        const TensorView& values) {
  const Dtype* const recorded = expected.fingerprint ? find_dtype(expected.fingerprint->dtype) : nullptr;
  return options.between(actual.dtype(), recorded != nullptr ? *recorded : values.dtype());
}

ResolvedTensor open_values(const TraceEvent& event, Job& job) {
  const TensorFile file = read_tensor_file(event.values.value_or(Path()), &kNpyFormat, job);
  return {.expression = event.label,
          .type_name = "trace",
          .device = "cpu",
          .view = file.open(file.entry(std::nullopt), nullptr).opened(),
          .is_in_program = false};
}

TraceFinding compare_with_record(const ResolvedTensor& actual, const std::optional<Fingerprint>& fingerprint,
                                 const TraceEvent& expected, const ToleranceOptions& options, Job& job,
                                 const TraceEvent* event) {
  if (expected.error)
    throw Error(ErrorKind::BadFile, expected.label + " holds no tensor: " + *expected.error,
                "record it again");
  TraceFinding finding{Kind::Close};
  if (fingerprint && expected.fingerprint &&
      (!expected.values || fingerprint->is_identical_to(*expected.fingerprint))) {
    finding = compare_fingerprints(short_title(actual), *fingerprint, expected.label, *expected.fingerprint,
                                   options);
  } else {
    ResolvedTensor fitted = actual;
    ResolvedTensor reference = open_values(expected, job);
    if (event != nullptr) fit_ports(fitted.view, *event, reference.view, expected, job);
    const Diagnosis diagnosis = diagnose(fitted.view, reference.view,
                                         tolerance_for(options, actual.view, expected, reference.view), job);
    if (!diagnosis.is_close())
      finding = {Kind::Different,
                 [=](int precision) { return diff_text(fitted, reference, diagnosis, precision); }};
  }
  const std::optional<std::string>& name = actual.annotations.name;
  if (finding.kind != Kind::Different || !name || !expected.own_name || name == expected.own_name ||
      is_module(expected))
    return finding;
  const std::string note = printable(fmt::format(
      "  note: this is '{}' and the record is of '{}', so the two runs may be out of step rather than differ",
      *name, *expected.own_name));
  return {finding.kind, [=](int precision) { return finding.text(precision) + note + "\n"; }};
}

}  // namespace tensorloupe
