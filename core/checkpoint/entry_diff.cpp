#include "core/checkpoint/entry_diff.h"

#include <fmt/core.h>

#include <numeric>

#include "core/base/text.h"
#include "core/format/diff_text.h"
#include "core/format/json.h"
#include "core/tensor/layout.h"
#include "core/tensor/slice.h"
#include "core/trace/comparison.h"
#include "core/trace/ports.h"

namespace tensorloupe::checkpoint {
namespace {

using Result = EntryDiff::Result;

TensorView transposed(const TensorView& view, Shape order) {
  if (order.empty()) {
    order.resize(view.rank());
    std::iota(order.rbegin(), order.rend(), 0);
  }
  if (std::ssize(order) != view.rank()) {
    throw Error(
        ErrorKind::Usage,
        fmt::format("the map transposes {} axes, and the reference is {}", order.size(), signature(view)),
        "narrow the map's pattern");
  }
  return permuted(view, order);
}

// Values may have been widened for their file, so a trace's record has the dtype that counts.
const Dtype& dtype_of(const Collection::Item& item, const TensorView& view) {
  const Dtype* const recorded = item.fingerprint ? find_dtype(item.fingerprint->dtype) : nullptr;
  return recorded != nullptr ? *recorded : view.dtype();
}

void compare_statistics(EntryDiff& diff, const Collection::Item& ours, const Collection::Item& theirs,
                        const Rule& rule, Job& job) {
  const auto fingerprint_of = [&](const Collection::Item& item) {
    return (item.values ? parse_event(measure_event(*item.values, {}, job)).fingerprint : item.fingerprint)
        .value_or(Fingerprint{});
  };
  const Fingerprint actual = fingerprint_of(ours);
  const TraceFinding finding =
      compare_fingerprints(printable(diff.name + " " + signature(actual.dtype, actual.shape)), actual,
                           diff.reference_name, fingerprint_of(theirs), rule.closeness.tolerance);
  if (finding.kind == TraceFinding::Kind::Close && !rule.slice && !rule.reference_slice) {
    diff.result = Result::Same;
    return;
  }
  if (rule.closeness.snr || rule.closeness.cosine || rule.transpose || rule.slice || rule.reference_slice)
    throw Error(ErrorKind::Usage,
                "an SNR, a cosine, a slice or a transpose needs values, and a side has only statistics",
                "record it with --values");
  diff.result = finding.kind == TraceFinding::Kind::Different ? Result::Differs : Result::Close;
  if (diff.result == Result::Differs) diff.account = finding.text(json::kWarningPrecision);
  if (diff.result == Result::Close)
    diff.notes.emplace_back("it is close by its statistics, which is no proof");
}

// Notes it if the tensors would fit far better without the converter's change, or with another.
void try_other_changes(EntryDiff& diff, const Counterpart& counterpart, const TensorView& converted,
                       const TensorView& source, Job& job) {
  constexpr double kHopeless = 10;
  // What is added to a norm's weight may be small beside it.
  if (diff.error.snr > kHopeless && converted.rank() > 1) return;
  const double enough = std::max(diff.error.snr.value_or(0), 0.0) + kHopeless;
  const auto fits = [&](std::initializer_list<const Counterpart::Change*> changes) {
    std::optional<double> snr;
    attempt([&] {
      TensorView made = source;
      for (const auto* const change : changes) made = counterpart.made_from(made, converted.shape(), change);
      if (const auto aligned = with_unit_axes(made, converted.shape()))
        snr = compare(converted, *aligned, {}, job).snr_decibels();
    });
    return snr > enough;
  };
  const auto say = [&](const Counterpart::Change& change, std::string_view form) {
    diff.notes.push_back(fmt::format(fmt::runtime(form), change.subject, change.made));
  };
  if (const auto* const own = counterpart.kind.change; own != nullptr && !own->formula.empty()) {
    if (fits({})) return say(*own, "{} is not {}, as this architecture needs; otherwise it fits");
    if (fits({own, own})) return say(*own, "{} is {} twice; otherwise it fits");
  }
  for (const Counterpart::Change* const other : counterpart.kind.others) {
    if (fits({other}))
      return say(*other, "{} is {}, which we do not know this tensor to need; otherwise it fits");
  }
}

void compare_values(EntryDiff& diff, const Sides& sides, const Pairs::Pair& pair, const Rule& rule,
                    Job& job) {
  const Collection::Item ours = sides.tensor.open(pair.tensor, job);
  const Collection::Item theirs = sides.reference.open(pair.reference, job);
  if (!ours.values || !theirs.values) return compare_statistics(diff, ours, theirs, rule, job);

  EntryDiff::Values values{*ours.values, *theirs.values};
  values.tensor.expression = diff.name;
  values.reference.expression = diff.reference_name;
  TensorView& tensor = values.tensor.view;
  TensorView& reference = values.reference.view;
  const Closeness closeness = closeness_between(ours.event, theirs.event, rule.closeness);
  const Tolerance tolerance =
      closeness.tolerance.between(dtype_of(ours, tensor), dtype_of(theirs, reference));
  const bool is_quantized =
      tensor.encoding() == Encoding::Quantized || reference.encoding() == Encoding::Quantized;

  TensorView& converted = sides.is_reference_converted ? reference : tensor;
  TensorView& source = sides.is_reference_converted ? tensor : reference;
  const TensorView stored = source;
  if (pair.converted) {
    converted = pair.converted->part_of(converted);
    source = pair.converted->made_from(source, converted.shape(), pair.converted->kind.change);
  }
  if (rule.slice) tensor = apply_indices(tensor, *rule.slice);
  if (rule.reference_slice) reference = apply_indices(reference, *rule.reference_slice);
  if (rule.transpose) reference = transposed(reference, *rule.transpose);
  const PortFit fit = fit_ports(tensor, ours.event, reference, theirs.event, job);

  // The search for a pattern is wasted on a tensor that passes by its SNR.
  const std::optional<TensorView> aligned = with_unit_axes(reference, tensor.shape());
  require_numbers(tensor);
  require_numbers(reference);
  Diagnosis& diagnosis = values.diagnosis = {tolerance};
  if (aligned) diagnosis.comparison = compare(tensor, *aligned, tolerance, job);
  diff = judged(values, closeness);
  if (fit.is_unpermuted) diff.remark = kUnpermuted;
  if (diff.result != Result::Differs || !diff.values) return;
  add_patterns(diff.values->diagnosis, tensor, reference, job);
  diff.needs_snr = aligned && is_quantized && !closeness.snr && !closeness.cosine;
  if (pair.converted) try_other_changes(diff, *pair.converted, converted, stored, job);
}

}  // namespace

EntryDiff judged(const EntryDiff::Values& values, const Closeness& closeness) {
  EntryDiff diff{.name = values.tensor.expression,
                 .reference_name = values.reference.expression,
                 .result = Result::Differs,
                 .values = values};
  const std::optional<Comparison>& comparison = values.diagnosis.comparison;
  if (!comparison) return diff;
  diff.error = ErrorMeasures::of(*comparison);
  if (closeness.accepts(*comparison))
    diff.result = comparison->discrepancy.max_abs == 0 ? Result::Same : Result::Close;
  if (diff.result != Result::Differs && comparison->first)
    diff.notes.emplace_back("it passes all the same, as only its SNR or its cosine counts");
  if (closeness.snr && diff.error.snr && diff.error.snr < closeness.snr)
    diff.notes.push_back(fmt::format("its SNR is below {} dB", *closeness.snr));
  if (closeness.cosine && diff.error.cosine && diff.error.cosine < closeness.cosine)
    diff.notes.push_back(fmt::format("its cosine is below {}", *closeness.cosine));
  return diff;
}

EntryDiff diff_entry(const Sides& sides, const Pairs::Pair& pair, const Rule& rule, Job& job) {
  EntryDiff diff{sides.name_in(pair, false), sides.name_in(pair, true)};
  try {
    compare_values(diff, sides, pair, rule, job);
  } catch (const Error& error) {
    diff.result = Result::NotCompared;
    diff.notes = {error.what()};
    diff.failure = error.cause();
    for (const auto& [side, position] :
         {std::pair(&sides.tensor, pair.tensor), {&sides.reference, pair.reference}}) {
      if (const TensorFile* const file = side->file(); file != nullptr && diff.failure == error.cause())
        diff.failure = file->own_cause(file->entries[position], error);
    }
  }
  return diff;
}

std::string EntryDiff::text(int precision) const {
  std::string lines =
      values ? diff_text(values->tensor, values->reference, values->diagnosis, precision) : account;
  for (const std::string& note : notes) lines += "  note   " + printable(note) + "\n";
  return lines;
}

json::Json EntryDiff::json() const {
  json::Json object{{"name", name}, {"reference_name", reference_name}};
  if (values) object.update(diff_object(values->tensor, values->reference, values->diagnosis));
  object["close"] = result == Result::Same || result == Result::Close;
  if (result == Result::NotCompared) {
    object["error"] = join(notes, "; ");
  } else {
    object.update({{"by_statistics", !values}, {"notes", notes}});
  }
  return object;
}

}  // namespace tensorloupe::checkpoint
