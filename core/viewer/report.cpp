#include "core/viewer/report.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/format/number.h"
#include "core/tensor/layout.h"
#include "core/viewer/page_files.h"
#include "core/viewer/windows.h"

namespace tensorloupe::viewer {
namespace {

// A file of about 10 MB, which a bug tracker still takes.
constexpr std::int64_t kMostCells = 1 << 18;

// How many rows and columns of each matrix make a cell.
std::array<std::int64_t, 2> steps_for(const TensorView& matrices) {
  const std::int64_t rows = matrices.axes()[matrices.rank() - 2].length;
  const std::int64_t columns = matrices.axes().back().length;
  const std::int64_t count = matrices.element_count() / rows / columns;
  if (count > kMostCells) {
    throw Error(ErrorKind::Limit,
                fmt::format("it has {} matrices, over the limit of {} for --html", count, kMostCells),
                "slice or reshape it");
  }
  std::array<std::int64_t, 2> steps{1, 1};
  while (count * divide_up(rows, steps[0]) * divide_up(columns, steps[1]) > kMostCells)
    steps.at(divide_up(rows, steps[0]) > divide_up(columns, steps[1]) ? 0 : 1) *= 2;
  return steps;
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

Json part_json(const ResolvedTensor& tensor, std::array<std::int64_t, 2> steps, int precision, Job& job) {
  const TensorView matrices = with_rank(tensor.view, std::max<std::int64_t>(tensor.view.rank(), 2));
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
  const bool is_whole = steps == std::array<std::int64_t, 2>{1, 1};
  if (is_whole) add_elements(part, tensor.view, precision, job);
  const Dtype& dtype = tensor.view.dtype();
  if (is_whole && dtype.kind != NumberKind::Complex && dtype.kind != NumberKind::Bool) return part;
  const Dtype& digits = dtype.kind == NumberKind::Real ? dtype : dtype_named("float64");
  std::vector<std::string> bounds;
  for (const auto& [low, high] : cells)
    bounds.insert(bounds.end(), {exact_text(digits, low), exact_text(digits, high)});
  part["bounds"] = join(bounds, " ");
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
  const auto steps = steps_for(with_rank(tensor.view, std::max<std::int64_t>(tensor.view.rank(), 2)));
  Report report;
  if (steps[0] * steps[1] > 1) {
    report.remark = fmt::format(
        "it has over {} elements, so the file has only the least and the greatest of each "
        "{} x {}; the statistics are exact",
        kMostCells, steps[0], steps[1]);
  }
  Json data{{"palette", palette_json()}, {"steps", steps}, {"remark", report.remark}};
  data["health"] = Health::of(tensor.view, precision, job).json(precision);
  const Reply thumbnail = thumbnail_reply(tensor.view, job);
  data["thumbnail"] = thumbnail.object;
  for (const double cell : thumbnail.numbers)
    data["thumbnail"]["words"].push_back(exact_text(dtype_named("float64"), cell));
  data["parts"]["tensor"] = part_json(tensor, steps, precision, job);
  if (reference != nullptr) {
    data["comparison"] = comparison_json(tensor, *reference, {}, precision, job);
    for (const char* name : {"reference", "error"}) {
      ResolvedTensor part = *reference;
      part.view = part_of(name, tensor, *reference);
      data["parts"][name] = part_json(part, steps, precision, job);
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
