#include "core/trace/comparison.h"

#include <fmt/core.h>

#include <map>

#include "core/base/text.h"
#include "core/files/file_formats.h"
#include "core/format/diff_text.h"
#include "core/format/number.h"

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

// One side of a comparison. What it does not have is null.
struct Subject {
  std::string title;
  std::optional<std::string> own_name;
  std::function<Fingerprint()> fingerprint;
  std::function<ResolvedTensor()> values;
};

void require_tensor(const TraceEvent& event) {
  if (event.error)
    throw Error(ErrorKind::BadFile, event.label + " holds no tensor: " + *event.error, "record it again");
}

TraceFinding by_fingerprint(const std::string& subject, const Fingerprint& actual, const std::string& label,
                            const Fingerprint& wanted, const ToleranceOptions& options) {
  const std::string title =
      fmt::format("{} against {}\n", subject, printable(label + " " + signature(wanted.dtype, wanted.shape)));
  const auto dtype_of = [](const Fingerprint& side) { return find_dtype(side.dtype); };
  const Dtype& own = dtype_of(actual) != nullptr ? *dtype_of(actual) : dtype_named("float64");
  const Tolerance tolerance = options.between(own, dtype_of(wanted) != nullptr ? *dtype_of(wanted) : own);
  std::int64_t count = 1;
  for (const std::int64_t length : actual.shape) count = checked_multiply(count, length);
  if (actual.shape != wanted.shape)
    return {Kind::Different, [=](int) { return title + "  DIFFER in shape\n"; }};
  const std::vector<Statistic> rows = impossible_statistics(actual, wanted, count, tolerance);

  // A hash knows no tolerance. It decides unless the user has asked for one, or the dtypes rule equal bytes
  // out.
  const bool is_close =
      rows.empty() && (options.rtol > 0 || options.atol > 0 || actual.dtype != wanted.dtype);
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
    return title + lines + "  only a trace with --values can say which elements differ\n";
  };
  return {is_close ? Kind::CloseByStatistics : Kind::Different, text};
}

TraceFinding by_values(const Subject& subject, const TraceEvent& expected, const ToleranceOptions& options,
                       Job& job) {
  require_tensor(expected);
  const std::optional<Fingerprint>& wanted = expected.fingerprint;
  const bool has_values = subject.values && expected.values;
  if (wanted && subject.fingerprint) {
    const Fingerprint actual = subject.fingerprint();
    if (std::tie(actual.dtype, actual.shape, actual.hash) ==
        std::tie(wanted->dtype, wanted->shape, wanted->hash))
      return {Kind::Close};
    if (!has_values) return by_fingerprint(subject.title, actual, expected.label, *wanted, options);
  }
  if (!has_values) {
    throw Error(ErrorKind::BadFile, "one side has only values, and the other only statistics",
                "record the trace with --values");
  }
  const ResolvedTensor actual = subject.values();
  const ResolvedTensor reference = open_values(expected, job);
  const Tolerance tolerance = tolerance_for(options, actual.view, expected, reference.view);
  const Diagnosis diagnosis = diagnose(actual.view, reference.view, tolerance, job);
  if (diagnosis.is_close()) return {Kind::Close};
  return {Kind::Different, [=](int precision) { return diff_text(actual, reference, diagnosis, precision); }};
}

TraceFinding compare_event(const Subject& subject, const TraceEvent& expected,
                           const ToleranceOptions& options, Job& job) {
  TraceFinding finding = by_values(subject, expected, options, job);
  if (finding.kind == Kind::Different && subject.own_name && expected.own_name &&
      subject.own_name != expected.own_name) {
    const std::string note = fmt::format(
        "  note: this is '{}' and the record is of '{}', so the two runs may be out of step rather than "
        "differ",
        *subject.own_name, *expected.own_name);
    finding.text = [text = finding.text, note](int precision) {
      return text(precision) + printable(note) + "\n";
    };
  }
  return finding;
}

}  // namespace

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

TraceFinding TraceComparison::check(const ResolvedTensor& actual,
                                    const std::function<Fingerprint()>& fingerprint,
                                    const TraceEvent& expected, Job& job) const {
  return compare_event({short_title(actual), actual.annotations.name, fingerprint, [&] { return actual; }},
                       expected, tolerance, job);
}

TraceFinding TraceComparison::check(const TraceEvent& actual, const TraceEvent& expected, Job& job) const {
  require_tensor(actual);
  Subject subject{printable(actual.label), actual.own_name};
  if (const auto& known = actual.fingerprint) {
    subject.title += printable(" " + signature(known->dtype, known->shape));
    subject.fingerprint = [fingerprint = *known] { return fingerprint; };
  }
  if (actual.values) subject.values = [&] { return open_values(actual, job); };
  return compare_event(subject, expected, tolerance, job);
}

}  // namespace tensorloupe
