#include "core/viewer/report.h"

#include <fmt/core.h>

#include <numeric>
#include <ranges>

#include "core/base/text.h"
#include "core/format/number.h"
#include "core/scan/statistics/matches.h"
#include "core/tensor/layout.h"
#include "core/viewer/page_files.h"
#include "core/viewer/pictures.h"

namespace tensorloupe::viewer {
namespace {

using Kind = ElementTest::Kind;

// A file of about 10 MB, which a bug tracker still takes.
constexpr std::int64_t kMostCells = 1 << 18;

// A report of blocks also has this many NaNs as single elements, and as many infinities.
constexpr std::int64_t kMostSpecials = 256;

// How the elements are grouped into the cells that the file has.
struct Blocks {
  Shape shape;                              // The tensor's.
  Shape order;                              // Of the axes, as the cells are stored.
  std::array<std::int64_t, 2> steps{1, 1};  // A block's lengths on the last two of those.

  bool are_elements() const { return steps[0] * steps[1] == 1; }

  TensorView matrices(const TensorView& view) const {
    return with_rank(permuted(view, order), std::max<std::int64_t>(view.rank(), 2));
  }

  // On each of the tensor's axes.
  Shape lengths() const {
    Shape lengths(order.size(), 1);
    for (std::size_t i = 0; i < std::min(order.size(), steps.size()); ++i)
      lengths[order[order.size() - 1 - i]] = steps.at(1 - i);
    return lengths;
  }

  Shape start_of_cell(std::int64_t cell) const {
    Shape start = lengths();
    for (const std::int64_t axis : std::views::reverse(order)) {
      const std::int64_t count = divide_up(shape[axis], start[axis]);
      start[axis] *= std::exchange(cell, cell / count) % count;
    }
    return start;
  }

  Shape start_of_block_with(Shape index) const {
    std::ranges::transform(index, lengths(), index.begin(),
                           [](auto at, auto length) { return at - (at % length); });
    return index;
  }

  std::vector<Extent> cells_of(const TensorView& view, Job& job) const {
    const TensorView all = matrices(view);
    const Axes matrix(all.axes().end() - 2, all.axes().end());
    std::vector<Extent> cells;
    for (std::int64_t first = 0; first < all.element_count(); first += matrix[0].length * matrix[1].length)
      std::ranges::copy(extents_of(all.with(address_of(all, first), matrix), steps[0], steps[1], job),
                        std::back_inserter(cells));
    return cells;
  }
};

Blocks blocks_for(const TensorView& view) {
  constexpr std::int64_t kMostChannels = 4;
  Blocks blocks{view.shape(), Shape(view.rank())};
  std::iota(blocks.order.begin(), blocks.order.end(), 0);
  if (view.element_count() <= kMostCells) return blocks;
  // A block spans rows and columns, and never an image's channels.
  std::ranges::stable_sort(blocks.order, {}, [&](std::int64_t axis) {
    return std::min(view.axes()[axis].length, kMostChannels + 1);
  });
  const TensorView matrices = blocks.matrices(view);
  const std::int64_t rows = matrices.axes()[matrices.rank() - 2].length;
  const std::int64_t columns = matrices.axes().back().length;
  const std::int64_t count = matrices.element_count() / rows / columns;
  if (count > kMostCells) {
    throw Error(ErrorKind::Limit,
                fmt::format("it has {} matrices, over the limit of {} for --html", count, kMostCells),
                "slice or reshape it");
  }
  for (auto& steps = blocks.steps;
       count * divide_up(rows, steps[0]) * divide_up(columns, steps[1]) > kMostCells;) {
    const std::int64_t down = divide_up(rows, steps[0]);
    const std::int64_t across = divide_up(columns, steps[1]);
    // Square, unless that would leave a side with only a few.
    const bool has_few = std::min(down, across) <= 2 * kMostChannels;
    steps.at((has_few ? down > across : steps[0] <= steps[1]) ? 0 : 1) *= 2;
  }
  return blocks;
}

// Where the page's keys go to: the places in the statistics, the worst mismatch, and the first NaNs and
// infinities.
std::set<Shape> key_targets(const TensorView& view, const Json& places, const Json& worst, Job& job) {
  std::set<Shape> indices;
  for (const Json& index : places) {
    if (!index.is_null()) indices.insert(index.get<Shape>());
  }
  if (!worst.is_null()) indices.insert(worst.get<Shape>());
  const auto has = [&](const char* label) { return !places.at(label).is_null(); };
  for (const auto& [kind, is_there] :
       {std::pair{Kind::Nan, has("NaN")}, {Kind::Inf, has("+Inf") || has("-Inf")}}) {
    if (!is_there) continue;
    for (const Element& element : first_matches(view, {kind}, kMostSpecials, job))
      indices.insert(unravel(element.index, view.shape()));
  }
  return indices;
}

// What a search finds, in C order: each of the `elements` that matches, and the start of each other block
// that does.
std::set<Shape> search_results(const TensorView& view, Kind kind, const std::set<Shape>& elements,
                               const Blocks& blocks, std::span<const Extent> cells, Job& job) {
  std::set<Shape> found;
  for (std::int64_t i = 0; i < std::ssize(cells); ++i) {
    if (kind == Kind::Nan ? std::isnan(cells[i].low) : std::isinf(cells[i].peak()))
      found.insert(blocks.start_of_cell(i));
  }
  std::set<Shape> exact;
  for (const Shape& index : elements) {
    if (count_matches(view.with(address_of(view, ravel(index, view.shape())), {}), {kind}, job) == 0)
      continue;
    found.erase(blocks.start_of_block_with(index));
    exact.insert(index);
  }
  found.merge(exact);
  return found;
}

void add_elements(Json& part, const TensorView& view, int precision, Job& job) {
  std::vector<std::string> values;
  std::vector<std::string> texts;
  std::vector<std::string> bits;
  const Dtype& dtype = view.dtype();
  job.each_block(view, Walk::in_c_order(view),
                 [&](std::span<const std::byte> elements, BlockReader& /*reader*/) {
                   for (; !elements.empty(); elements = elements.subspan(dtype.byte_size)) {
                     const Scalar value = dtype.decode(elements.data());
                     values.push_back(exact_text(dtype, value));
                     texts.push_back(brief(value, precision));
                     bits.push_back(bits_text(view, elements.first(dtype.byte_size)));
                   }
                   return true;
                 });
  part.update({{"values", join(values, " ")}, {"texts", join(texts, " ")}, {"bits", join(bits, " ")}});
}

Json part_json(const ResolvedTensor& tensor, const Blocks& blocks, std::span<const Extent> cells,
               int precision, Job& job) {
  Json part{{"description", description_json(tensor)},
            {"statistics", statistics_json(tensor.view, precision, job)}};
  part["description"]["block"] = blocks.lengths();
  const Dtype& dtype = tensor.view.dtype();
  const Dtype& digits = dtype.kind == NumberKind::Real ? dtype : dtype_named("float64");
  part["has_float32_digits"] = digits.digits != Digits::Double;
  if (blocks.are_elements()) {
    add_elements(part, tensor.view, precision, job);
    if (dtype.kind != NumberKind::Complex && dtype.kind != NumberKind::Bool) return part;
  }
  std::vector<std::string> bounds;
  std::vector<std::string> peaks;
  for (const Extent& cell : cells) {
    bounds.insert(bounds.end(), {exact_text(digits, cell.low), exact_text(digits, cell.high)});
    const bool is_whole_number =
        dtype.kind != NumberKind::Real && dtype.kind != NumberKind::Complex && std::abs(cell.peak()) < 0x1p53;
    peaks.push_back(is_whole_number ? fmt::format("{:.0f}", cell.peak()) : brief(cell.peak(), precision));
  }
  part["bounds"] = join(bounds, " ");
  if (!blocks.are_elements()) part["texts"] = join(peaks, " ");
  return part;
}

}  // namespace

Report report_of(const ResolvedTensor& tensor, const ResolvedTensor* reference, int precision, Job& job) {
  const Blocks blocks = blocks_for(tensor.view);
  Report report;
  if (!blocks.are_elements()) {
    report.remark = fmt::format(
        "it has over {} elements, so the file has only the least and the greatest of each "
        "{}; the statistics are exact",
        kMostCells, join(decimal_texts(blocks.lengths()), " x "));
  }
  Json data{{"palette", palette_json()}, {"order", blocks.order}, {"remark", report.remark}};
  data["health"] = Health::of(tensor.view, precision, job).json(precision);
  const Reply thumbnail = thumbnail_reply(tensor.view, job);
  data["thumbnail"] = thumbnail.object;
  for (const double cell : thumbnail.numbers)
    data["thumbnail"]["words"].push_back(exact_text(dtype_named("float64"), cell));
  std::vector<std::pair<std::string, ResolvedTensor>> parts{{"tensor", tensor}};
  if (reference != nullptr) {
    const checkpoint::EntryDiff diff = compared(tensor, *reference, {}, job);
    data["comparison"] = comparison_json(diff, precision);
    data["health"]["difference"] = difference_json(diff, precision);
    for (const char* name : {"reference", "error"})
      parts.emplace_back(name, comparison_part(name, tensor, *reference));
  }
  std::set<Shape> targets;
  for (const auto& [name, part] : parts) {
    const std::vector<Extent> cells = blocks.cells_of(part.view, job);
    Json stored = part_json(part, blocks, cells, precision, job);
    for (const char* scale : {"scale", "image_scale"}) {
      const Json included = name == "reference" ? data["parts"]["tensor"][scale]["range"] : Json::array();
      stored[scale] = scale_json(cells, scale != std::string_view("scale"), included);
    }
    if (name == "tensor") {
      const Json worst = reference != nullptr ? data["comparison"]["worst"] : Json();
      if (!blocks.are_elements())
        targets = key_targets(part.view, stored["statistics"]["places"], worst, job);
      for (const auto& [what, kind] : {std::pair{"nan", Kind::Nan}, {"inf", Kind::Inf}})
        data["matches"][what] = search_results(part.view, kind, targets, blocks, cells, job);
    }
    for (const Shape& index : targets) stored["elements"].push_back(element_json(part.view, index, job));
    data["parts"][name] = std::move(stored);
  }
  report.html = standalone_page(json::text(data));
  return report;
}

}  // namespace tensorloupe::viewer
