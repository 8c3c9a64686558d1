#include "core/viewer/tensor_json.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/compute/operations.h"
#include "core/format/diff_text.h"
#include "core/format/number.h"
#include "core/format/statistics_text.h"
#include "core/scan/statistics/statistics.h"
#include "core/tensor/layout.h"

namespace tensorloupe::viewer {
namespace {

constexpr std::int64_t kBins = 48;

bool has_own_bits(const TensorView& view) {
  return view.dtype().block == nullptr && view.dtype().kind != NumberKind::Complex &&
         std::ranges::count(std::array{Encoding::Plain, Encoding::Packed, Encoding::SeparateRows,
                                       Encoding::Sparse, Encoding::Members},
                            view.encoding()) != 0;
}

int bit_count(const Dtype& dtype) {
  return dtype.bits != 0 ? dtype.bits : static_cast<int>(8 * dtype.byte_size);
}

// The widths of the groups in which its bits are best read.
std::vector<int> bit_fields(const Dtype& dtype) {
  const FloatFormat* const format = dtype.format;
  if (format != nullptr && 1 + format->exponent_bits + format->fraction_bits == bit_count(dtype))
    return {1, format->exponent_bits, format->fraction_bits};
  return dtype.bits != 0 ? std::vector{dtype.bits} : std::vector<int>(dtype.byte_size, 8);
}

Json histogram_json(const Histogram& histogram, int precision) {
  precision = precision_to_tell_apart(histogram.edges[0], histogram.edges[1], precision);
  std::vector<std::string> edges(histogram.edges.size());
  std::ranges::transform(histogram.edges, edges.begin(), [&](double edge) { return brief(edge, precision); });
  return {{"edges", edges}, {"counts", histogram.counts}};
}

}  // namespace

Json description_json(const ResolvedTensor& tensor) {
  const TensorView& view = tensor.view;
  const std::string title = title_line(tensor);
  const std::string start = printable(fmt::format("{}: {} ", tensor.expression, signature(view)));
  return {{"expression", printable(tensor.expression)},
          {"signature", signature(view)},
          {"dtype", view.dtype().name},
          {"shape", view.shape()},
          {"details", title.substr(start.size())},
          {"note", printable(tensor.note)},
          {"is_complex", view.dtype().kind == NumberKind::Complex},
          {"bit_fields", bit_fields(view.dtype())}};
}

Json statistics_json(const TensorView& view, int precision, Job& job) {
  const TensorView source = fetched_if_small(view, job);
  const Tally tally = tally_of(source, job);
  const std::vector<std::string> texts = measure_texts(view, tally, precision, "");
  Json measures = Json::array();
  for (std::size_t i = 0; i < texts.size(); ++i)
    measures.push_back(Json::array({kMeasureLabels.at(i), texts[i]}));
  const auto index = [&](std::int64_t position) { return unravel(position, view.shape()); };
  const auto index_of = [&](const Element& element) { return index(element.index); };
  const std::optional<Histogram> histogram = histogram_of(source, tally, kBins, job);
  return {{"measures", measures},
          {"warnings", warnings_of(view, symptoms_of(source, tally, job), precision)},
          {"places",
           {{"NaN", json::or_null(tally.first_nan, index)},
            {"+Inf", json::or_null(tally.first_posinf, index)},
            {"-Inf", json::or_null(tally.first_neginf, index)},
            {"min", json::or_null(tally.min, index_of)},
            {"max", json::or_null(tally.max, index_of)}}},
          {"histogram", histogram ? histogram_json(*histogram, precision) : Json()}};
}

checkpoint::EntryDiff compared(const ResolvedTensor& tensor, const ResolvedTensor& reference,
                               const Closeness& closeness, Job& job) {
  const Tolerance tolerance = closeness.tolerance.between(tensor.view.dtype(), reference.view.dtype());
  return checkpoint::judged({tensor, reference, diagnose(tensor.view, reference.view, tolerance, job)},
                            closeness);
}

Json comparison_json(const checkpoint::EntryDiff& diff, int precision) {
  if (!diff.values) throw std::logic_error("a comparison without values");
  const auto& [tensor, reference, diagnosis] = *diff.values;
  const bool is_close = diff.result != checkpoint::EntryDiff::Result::Differs;
  const Comparison found = diagnosis.comparison.value_or(Comparison{});
  std::vector<DiffRow> rows = diff_rows(tensor.view, diagnosis, precision);
  // The first row speaks of single elements, which do not decide under --snr or --cosine.
  if (diagnosis.comparison && is_close == found.first.has_value()) {
    rows.front().label = "each";
    rows.insert(rows.begin(), {is_close ? "close" : "DIFFER", "by its SNR or its cosine"});
  }
  for (const std::string& note : diff.notes) rows.push_back({"note", printable(note)});
  if (!reference.note.empty()) rows.push_back({"note", printable(reference.note)});
  Json pairs = Json::array();
  for (const auto& [label, content] : rows) pairs.push_back(Json::array({label, content}));
  const std::optional<Comparison::Pair>& worst = found.worst ? found.worst : found.first;
  return {{"is_close", is_close},
          {"rows", pairs},
          {"worst", worst ? Json(unravel(worst->index, tensor.view.shape())) : Json()}};
}

std::string exact_text(const Dtype& dtype, const Scalar& value) {
  const auto digits = [&](double real) {
    if (std::isnan(real)) return std::string("nan");
    return dtype.digits == Digits::Double ? fmt::format("{}", real)
                                          : fmt::format("{}", static_cast<float>(real));
  };
  if (const auto* real = std::get_if<double>(&value)) return digits(*real);
  const auto* complex = std::get_if<Complex>(&value);
  if (complex == nullptr) return brief(value, 0);
  const std::string imaginary = digits(complex->imag());
  return digits(complex->real()) + (imaginary.starts_with('-') ? "" : "+") + imaginary + "j";
}

std::string bits_text(const TensorView& view, std::span<const std::byte> element) {
  if (!has_own_bits(view) || element.size() > sizeof(std::uint64_t)) return "";
  const int count = bit_count(view.dtype());
  const std::uint64_t bits = BufferMemory({}, {element.begin(), element.end()})
                                 .read_unsigned(BufferMemory::kStart, std::ssize(element));
  return fmt::format("{:0{}x}", bits & (~std::uint64_t{0} >> (64 - count)), divide_up(count, 4));
}

Json element_json(const TensorView& view, const Shape& index, Job& job) {
  BlockReader reader = job.reader_for(view);
  const auto element = reader.read({address_of(view, ravel(index, view.shape())), {}, 0, 1});
  return {{"index", index},
          {"value", exact_text(view.dtype(), view.dtype().decode(element.data()))},
          {"bits", bits_text(view, element)}};
}

ResolvedTensor comparison_part(std::string_view part, const ResolvedTensor& tensor,
                               ResolvedTensor reference) {
  const std::optional<TensorView> aligned = with_unit_axes(reference.view, tensor.view.shape());
  if (!aligned) {
    throw Error(
        ErrorKind::Usage,
        fmt::format("the shapes differ: {} against {}", signature(tensor.view), signature(reference.view)),
        "slice, transpose or reshape one of them");
  }
  reference.view = part == "reference" ? *aligned : compute::error_between(tensor.view, *aligned).opened();
  return reference;
}

}  // namespace tensorloupe::viewer
