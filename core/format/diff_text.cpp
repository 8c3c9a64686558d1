#include "core/format/diff_text.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/format/number.h"

namespace tensorloupe {
namespace {

std::string tuple_text(const Shape& axes) {
  const std::string list = list_text(axes);
  return "(" + list.substr(1, list.size() - 2) + ")";
}

struct PatternWords {
  std::string operator()(const pattern::Permuted& found) const {
    return fmt::format("{}: it equals reference.transpose{}",
                       found.axes.size() == 2 ? "transposed" : "permuted", tuple_text(found.axes));
  }

  std::string operator()(const pattern::Misordered& found) const {
    return fmt::format("{} in memory: {} equals {}.transpose{}.reshape{}",
                       found.axes.size() == 2 ? "transposed" : "permuted",
                       found.is_reference_permuted ? "it" : "the reference",
                       found.is_reference_permuted ? "reference" : "tensor", tuple_text(found.axes),
                       tuple_text(shape));
  }

  std::string operator()(const pattern::Scaled& found) const {
    if (found.factor == 0) return "all zeros, where the reference is not";
    const int precision = precision_to_tell_apart(found.factor, 1.0, 4);
    const std::string inverse =
        std::abs(found.factor) < 0.9 ? ", or over " + brief(1 / found.factor, precision) : "";
    return fmt::format("off by a constant factor: it is the reference times {}{}",
                       brief(found.factor, precision), inverse);
  }

  std::string operator()(const pattern::Shifted& found) const {
    const auto slice = [&](bool is_later) {
      std::vector<std::string> parts(found.axis, ":");
      parts.emplace_back(is_later ? "1:" : ":-1");
      return join(parts, ", ");
    };
    return fmt::format("shifted by one along axis {}: tensor[{}] equals reference[{}]", found.axis,
                       slice(found.shift > 0), slice(found.shift < 0));
  }

  std::string operator()(const pattern::Edges& found) const {
    return fmt::format("wrong only in the last tiles, of rows {}: and of columns {}: (both multiples of {})",
                       found.row, found.column, found.tile);
  }

  std::string operator()(const Confinement& found) const {
    return "wrong only in " + confinement_text(found, std::ssize(shape)) +
           (found.tile ? fmt::format(", the last tile ({} is a multiple of {})",
                                     found.stretches.front().start, *found.tile)
                       : "");
  }

  const Shape& shape;
};

class DiffReport {
 public:
  DiffReport(const TensorView& view, int precision) : view_(view), precision_(precision) {}

  void row(std::string_view label, const std::string& content) { rows_.push_back({label, content}); }

  void write(const Comparison& comparison, Tolerance tolerance) {
    const Discrepancy& found = comparison.discrepancy;
    const std::int64_t count = view_.element_count();
    const std::string bounds = fmt::format("rtol {:g} and atol {:g}", tolerance.rtol, tolerance.atol);
    if (!comparison.first) {
      if (found.max_abs == 0) return row("close", fmt::format("all {} elements are equal", count));
      row("close", fmt::format("all {} elements are within {}", count, bounds));
    } else {
      row("DIFFER", fmt::format("{} of {} elements ({}) mismatch, at {}", found.mismatches.count, count,
                                share_text(found.mismatches.count, count), bounds));
      row("first", pair_text(*comparison.first));
    }
    if (comparison.worst)
      row("worst", pair_text(*comparison.worst) + ", off by " + number(found.worst_error));
    write_one_sided("NaN", found.actual_nan, found.expected_nan);
    write_one_sided("Inf", found.actual_inf, found.expected_inf);
    write_measures(comparison);
  }

  std::vector<DiffRow> rows() && { return std::move(rows_); }

 private:
  std::string number(const Wide& value) const { return brief(static_cast<double>(value), precision_); }
  std::string place(std::int64_t index) const { return list_text(unravel(index, view_.shape())); }

  std::string pair_text(const Comparison::Pair& pair) const {
    const int fine = precision_to_tell_apart(pair.actual, pair.expected, precision_);
    return fmt::format("{} is {}, expected {}", place(pair.index), brief(pair.actual, fine),
                       brief(pair.expected, fine));
  }

  void write_one_sided(std::string_view label, Discrepancy::Count actual, Discrepancy::Count expected) {
    for (const auto& [side, found] : {std::pair("tensor", actual), std::pair("reference", expected)}) {
      if (found.count != 0)
        row(label, fmt::format("{} only in the {}, first at {}", found.count, side, place(found.first)));
    }
  }

  void write_measures(const Comparison& comparison) {
    const Discrepancy& found = comparison.discrepancy;
    const std::optional<double> mean = comparison.mean_abs();
    if (!mean) return;
    if (found.finite != view_.element_count())
      row("", fmt::format("over the {} pairs that are finite on both sides:", found.finite));
    row("abs", fmt::format("max {}    mean {}", number(found.max_abs), number(*mean)));
    if (const auto l2 = comparison.relative_l2())
      row("rel", fmt::format("max {}    l2 {}", number(found.max_rel), number(*l2)));
    if (comparison.ulp_dtype != nullptr)
      row("ULPs", fmt::format("max {} of {}", number(found.max_ulps), comparison.ulp_dtype->name));
    if (const auto snr = comparison.snr_decibels()) {
      // What matters in a cosine is how far it is from 1.
      const std::optional<double> cosine = comparison.cosine();
      const int fine =
          cosine && *cosine < 1 - 1e-13 ? precision_to_tell_apart(*cosine, 1.0, precision_) : precision_;
      row("SNR",
          fmt::format("{} dB    cosine {}", number(*snr), cosine ? brief(*cosine, fine) : "undefined"));
    }
  }

  const TensorView& view_;
  int precision_;
  std::vector<DiffRow> rows_;
};

}  // namespace

std::string confinement_text(const Confinement& confinement, std::int64_t rank) {
  std::vector<std::string> parts;
  parts.reserve(confinement.stretches.size());
  for (const auto& [start, stop, step] : confinement.stretches) {
    parts.push_back(stop - start == 1
                        ? std::to_string(start)
                        : fmt::format("{}:{}{}", start, stop, step == 1 ? "" : fmt::format(":{}", step)));
  }
  const bool is_one = parts.size() == 1 && confinement.stretches.front().count() == 1;
  const std::int64_t from_end = rank - confinement.axis;
  if (from_end > 2)
    return fmt::format("{} {} of axis {}", is_one ? "index" : "indices", join(parts, ", "), confinement.axis);
  const std::string_view noun = rank == 1 ? "element" : from_end == 1 ? "column" : "row";
  return fmt::format("{}{} {}{}", noun, is_one ? "" : "s", join(parts, ", "),
                     rank > 2 ? fmt::format(" (axis {})", confinement.axis) : "");
}

std::string pattern_text(const Pattern& pattern, const Shape& shape) {
  return std::visit(PatternWords{shape}, pattern);
}

std::vector<DiffRow> diff_rows(const TensorView& actual, const Diagnosis& diagnosis, int precision) {
  DiffReport report(actual, precision);
  if (diagnosis.comparison) {
    report.write(*diagnosis.comparison, diagnosis.tolerance);
  } else {
    report.row("DIFFER", "in shape");
  }
  for (const Pattern& pattern : diagnosis.patterns)
    report.row("looks", pattern_text(pattern, actual.shape()));
  return std::move(report).rows();
}

std::string diff_text(const ResolvedTensor& actual, const ResolvedTensor& expected,
                      const Diagnosis& diagnosis, int precision) {
  std::string lines;
  for (const auto& [label, content] : diff_rows(actual.view, diagnosis, precision))
    lines += label.empty() ? fmt::format("  {}\n", content) : fmt::format("  {:<6} {}\n", label, content);
  return fmt::format("{} against {}\n{}{}{}", short_title(actual), short_title(expected), lines,
                     note_line(actual), note_line(expected));
}

}  // namespace tensorloupe
