#include "core/viewer/report.h"

#include <fmt/core.h>

#include <numeric>

#include "core/base/text.h"
#include "core/format/number.h"
#include "core/scan/statistics/matches.h"
#include "core/tensor/layout.h"
#include "core/viewer/page_files.h"
#include "core/viewer/windows.h"

namespace tensorloupe::viewer {
namespace {

// A file of about 10 MB, which a bug tracker still takes.
constexpr std::int64_t kMostCells = 1 << 18;

// A report of blocks also has this many NaNs as single elements, and as many infinities.
constexpr std::int64_t kMostSpecials = 256;

// How the elements are grouped into the cells that the file has.
struct Blocks {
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
};

Blocks blocks_for(const TensorView& view) {
  constexpr std::int64_t kMostChannels = 4;
  Blocks blocks{Shape(view.rank())};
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

// Those that the page's keys go to.
std::set<Shape> notable_indices(const TensorView& view, const Json& statistics, Job& job) {
  std::set<Shape> indices;
  for (const Json& place : statistics.at("places")) {
    if (!place.is_null()) indices.insert(place.get<Shape>());
  }
  const auto has = [&](const char* label) { return !statistics.at("places").at(label).is_null(); };
  for (const auto& [kind, is_there] : {std::pair{ElementTest::Kind::Nan, has("NaN")},
                                       {ElementTest::Kind::Inf, has("+Inf") || has("-Inf")}}) {
    if (!is_there) continue;
    for (const Element& element : first_matches(view, {kind}, kMostSpecials, job))
      indices.insert(unravel(element.index, view.shape()));
  }
  return indices;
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

Json part_json(const ResolvedTensor& tensor, const Blocks& blocks, int precision, Job& job) {
  const auto steps = blocks.steps;
  const TensorView matrices = blocks.matrices(tensor.view);
  const Axes matrix(matrices.axes().end() - 2, matrices.axes().end());
  const std::int64_t size = matrix[0].length * matrix[1].length;
  std::vector<Extent> cells;
  for (std::int64_t first = 0; first < matrices.element_count(); first += size) {
    std::ranges::copy(extents_of(matrices.with(address_of(matrices, first), matrix), steps[0], steps[1], job),
                      std::back_inserter(cells));
  }
  Json part{{"description", description_json(tensor)},
            {"statistics", statistics_json(tensor.view, precision, job)},
            {"range", robust_range_json(cells, false)},
            {"image_range", robust_range_json(cells, true)}};
  part["description"]["expression"] = printable(tensor.expression);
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

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

// So that no text in it can end the script.
std::string script_json(const Json& object) {
  std::string safe;
  for (const char c : json::text(object)) c == '<' ? safe += "\\u003c" : safe += c;
  return safe;
}

std::string_view page_file(std::string_view name) {
  return std::ranges::find(page_files(), name, &PageFile::name)->text;
}

// A module in a data: URL has no folder, so it imports the others by their bare names.
Json import_map() {
  Json imports;
  for (const auto& [name, text] : page_files()) {
    if (!name.ends_with(".js")) continue;
    std::string url = "data:text/javascript;charset=utf-8,";
    for (const unsigned char c : replaced(std::string(text), "from \"./", "from \""))
      c < ' ' || c > '~' || c == '%' || c == '#' ? url += fmt::format("%{:02X}", c)
                                                 : url += static_cast<char>(c);
    imports[std::string(name)] = url;
  }
  return {{"imports", imports}};
}

}  // namespace

Report report_of(const ResolvedTensor& tensor, const ResolvedTensor* reference, int precision, Job& job) {
  const Blocks blocks = blocks_for(tensor.view);
  Report report;
  if (!blocks.are_elements()) {
    std::vector<std::string> lengths;
    for (const std::int64_t length : blocks.lengths()) lengths.push_back(std::to_string(length));
    report.remark = fmt::format(
        "it has over {} elements, so the file has only the least and the greatest of each "
        "{}; the statistics are exact",
        kMostCells, join(lengths, " x "));
  }
  Json data{{"palette", palette_json()}, {"order", blocks.order}, {"remark", report.remark}};
  data["health"] = Health::of(tensor.view, precision, job).json(precision);
  const Reply thumbnail = thumbnail_reply(tensor.view, job);
  data["thumbnail"] = thumbnail.object;
  for (const double cell : thumbnail.numbers)
    data["thumbnail"]["words"].push_back(exact_text(dtype_named("float64"), cell));
  std::vector<std::pair<const char*, ResolvedTensor>> parts{{"tensor", tensor}};
  if (reference != nullptr) {
    const checkpoint::EntryDiff diff = compared(tensor, *reference, {}, job);
    data["comparison"] = comparison_json(diff, precision);
    data["health"]["difference"] = difference_json(diff, precision);
    for (const char* name : {"reference", "error"})
      parts.emplace_back(name, *reference).second.view = part_of(name, tensor, *reference);
  }
  for (const auto& [name, part] : parts) data["parts"][name] = part_json(part, blocks, precision, job);
  if (!blocks.are_elements()) {
    std::set<Shape> indices = notable_indices(tensor.view, data["parts"]["tensor"]["statistics"], job);
    if (reference != nullptr && !data["comparison"]["worst"].is_null())
      indices.insert(data["comparison"]["worst"].get<Shape>());
    for (const auto& [name, part] : parts) {
      for (const Shape& index : indices)
        data["parts"][name]["elements"].push_back(element_json(part.view, index, job));
    }
  }
  const std::string_view page = page_file("index.html");
  const std::size_t start = page.find("<link rel=\"stylesheet\"");
  report.html = fmt::format(
      "{}<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
      "style-src 'unsafe-inline'; script-src 'unsafe-inline' data:\">\n<style>{}</style>\n"
      "<script type=\"application/json\" id=\"report\">{}</script>\n<script type=\"importmap\">{}</script>\n"
      "<script type=\"module\">import \"main.js\";</script>\n{}",
      page.substr(0, start), page_file("style.css"), script_json(data), script_json(import_map()),
      page.substr(page.find("</head>", start)));
  return report;
}

}  // namespace tensorloupe::viewer
