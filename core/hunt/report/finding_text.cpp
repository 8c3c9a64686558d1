#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "core/adapters/library.h"
#include "core/base/text.h"
#include "core/format/number.h"
#include "core/format/table.h"
#include "core/hunt/report/advice.h"
#include "core/hunt/report/error_table.h"
#include "core/hunt/report/growth_report.h"
#include "core/hunt/report/verify_report.h"
#include "core/hunt/report/wording.h"
#include "core/io/file.h"

namespace tensorloupe::hunt {
namespace {

constexpr std::size_t kMostFrames = 4;
constexpr std::size_t kMostRows = 12;
constexpr std::size_t kLongestText = 110;

std::string shortened(const std::string& text) {
  return text.size() <= kLongestText ? text : text.substr(0, kLongestText) + "...";
}

// Lines with a label before the first.
std::string paragraph(std::string_view label, const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines)
    text += fmt::format("  {:<7} {}\n", text.empty() ? label : "", printable(line));
  return text;
}

// The innermost of all, and then the user's own. The first of those has its source.
std::vector<std::string> frame_lines(const std::vector<SourceFrame>& frames, std::size_t innermost) {
  std::vector<std::string> lines;
  std::size_t users = 0;
  std::size_t others = 0;
  for (const SourceFrame& frame : frames) {
    if (frame.is_users ? users++ >= kMostFrames
                       : frame.function.empty() || users != 0 || others++ >= innermost)
      continue;
    lines.push_back(fmt::format("{} in {}", frame.place(), shortened(frame.function)));
    if (const std::string source = frame.is_users && users == 1 ? source_line(frame) : ""; !source.empty())
      lines.push_back("    " + source);
  }
  return lines;
}

// "torch", for a file in site-packages.
std::string package_of(const SourceFrame& frame) {
  constexpr std::string_view kFolder = "-packages/";
  const std::size_t at = frame.file.rfind(kFolder);
  if (at == std::string::npos) return "";
  const std::size_t start = at + kFolder.size();
  return frame.file.substr(start, frame.file.find('/', start) - start);
}

// Before the user's own come the innermost line of the library that computes, and that of one which uses it.
std::vector<std::string> python_lines(const std::vector<SourceFrame>& frames, bool shows_libraries) {
  if (std::ranges::none_of(frames, &SourceFrame::is_users)) return frame_lines(frames, kMostFrames);
  std::vector<std::string> lines;
  for (auto frame = frames.begin(); shows_libraries && !frame->is_users; ++frame) {
    const std::string package = package_of(*frame);
    const bool computes = std::ranges::count(from_libraries<&Library::python_packages>(), package) != 0;
    if (package.empty() || (computes && !lines.empty())) continue;
    lines.push_back(fmt::format("{} in {}, of {}", frame->place(), shortened(frame->function), package));
    if (const std::string source = source_line(*frame); !source.empty()) lines.push_back("    " + source);
    if (!computes) break;
  }
  std::ranges::move(frame_lines(frames, 0), std::back_inserter(lines));
  return lines;
}

std::vector<std::string> line_if_any(const std::string& text) {
  return text.empty() ? std::vector<std::string>() : std::vector{text};
}

std::vector<std::string> sample_lines(const std::optional<Sample>& sample) {
  if (!sample) return {};
  return {fmt::format("the first bad one is sample {} of the batch, which is {}[{}]", sample->index,
                      sample->holder, sample->row)};
}

std::vector<std::string> way_lines(const Finding& finding) {
  std::vector<std::string> lines = finding.trail ? trail_lines(*finding.trail) : std::vector<std::string>();
  if (finding.trail) lines.push_back("it " + outcome_text(finding));
  return lines;
}

// Python's own frames say more than the interpreter's.
std::vector<std::string> lines_below_python(std::vector<SourceFrame> frames) {
  const auto interpreter = std::ranges::find_if(frames, [](const SourceFrame& frame) {
    const std::string module = std::filesystem::path(frame.module).filename();
    return module.starts_with("python") || module.starts_with("libpython");
  });
  frames.erase(interpreter, frames.end());
  const std::vector<std::string> lines = frame_lines(frames, 2);
  return lines.empty() && !frames.empty() ? std::vector{frames.front().place()} : lines;
}

std::string title_of(const Finding::Measured& measured, const std::string& name) {
  const std::string& label = measured.opened.source.label;
  return printable(fmt::format("@{}{}{}", name, label.empty() ? "" : " " + label,
                               measured.name.empty() ? "" : " '" + measured.name + "'"));
}

// A kernel's fault may depend on the strides.
TableRow tensor_row(const Finding::Measured& measured, const std::string& name, bool has_strides,
                    int precision) {
  TableRow row{title_of(measured, name)};
  if (const auto& error = measured.opened.error) row.push_back(printable(error->what()));
  if (!measured.opened.tensor) return row;
  const TensorView& view = measured.opened.tensor->view;
  const Tally& tally = measured.statistics.tally;
  row.push_back(signature(view));
  if (has_strides) row.push_back(strides_text(view));
  row.insert(row.end(), {std::to_string(tally.nan), std::to_string(tally.posinf + tally.neginf)});
  std::ranges::copy(measure_cells(view.dtype(), tally, precision), std::back_inserter(row));
  return row;
}

std::string tensor_table(const Finding& finding, int precision) {
  const bool has_strides = finding.reference.has_value();
  std::vector<TableRow> rows{{"tensor", "dtype[shape]", "NaN", "Inf", "min", "max", "mean", "std"}};
  if (has_strides) rows.front().insert(rows.front().begin() + 2, "strides");
  std::size_t left_out = 0;
  for (const auto& [prefix, tensors] : {std::pair{"out", &finding.outputs}, {"in", &finding.inputs}}) {
    for (std::size_t i = 0; i < tensors->size(); ++i) {
      const Finding::Measured& measured = (*tensors)[i];
      const bool is_named =
          i == (tensors == &finding.outputs ? finding.verdict.output : finding.verdict.input);
      if (!is_named && (!measured.is_relevant || rows.size() > kMostRows)) {
        ++left_out;
        continue;
      }
      rows.push_back(tensor_row(measured, tensor_name(prefix, i), has_strides, precision));
      if (is_named && finding.reference)
        rows.push_back(tensor_row(*finding.reference, "reference", true, precision));
    }
  }
  if (left_out != 0) rows.push_back({fmt::format("and {} more, which --last --json lists", left_out)});
  return rows.size() == 1 ? "" : aligned(rows, has_strides ? 3 : 2);
}

// "@out[0, 3] is nan, from @in0 = -2"
std::vector<std::string> element_lines(const Finding& finding, int precision) {
  const Verdict& verdict = finding.verdict;
  if (!verdict.output || !verdict.element || finding.reference) return {};
  const Finding::Measured& bad = finding.outputs[*verdict.output];
  if (!bad.opened.tensor || !bad.element) return {};
  std::vector<std::string> operands;
  for (std::size_t i = 0; i < finding.inputs.size(); ++i) {
    if (const auto& element = finding.inputs[i].element)
      operands.push_back(fmt::format("@in{} = {}", i, brief(*element, precision)));
  }
  const TensorView& view = bad.opened.tensor->view;
  return {fmt::format("@{}{} is {}{}{}", tensor_name("out", *verdict.output),
                      view.rank() == 0 ? "" : list_text(unravel(*verdict.element, view.shape())),
                      brief(*bad.element, precision), operands.empty() ? "" : ", from ",
                      join(operands, ", "))};
}

std::vector<std::string> cause_lines(const Finding& finding, const std::string& explanation) {
  const std::optional<std::size_t> input = finding.verdict.input;
  if (explanation.empty()) return {};
  if (!input) return {explanation};
  const std::string& name = finding.inputs[*input].name;
  return {fmt::format("@in{}{} was bad already", *input, name.empty() ? "" : ", which is " + name + ","),
          explanation};
}

// An instruction's operands are single numbers, which the line `first` has.
std::string tables_of(const Finding& finding, int precision) {
  if (const auto* const trap = std::get_if<Verdict::Trapped>(&finding.verdict.cause)) return trap->locals;
  std::string text = tensor_table(finding, precision);
  if (const auto* const differs = std::get_if<Verdict::Differs>(&finding.verdict.cause))
    text +=
        (differs->comparison.text ? differs->comparison.text(precision) : "") + error_table(differs->rows);
  return text;
}

}  // namespace

std::string source_line(const SourceFrame& frame) {
  constexpr std::uintmax_t kLargestFile = 16 << 20;
  if (!frame.source.empty()) return shortened(frame.source);
  std::error_code failure;
  if (!frame.line || std::filesystem::file_size(frame.file, failure) > kLargestFile) return "";
  std::ifstream file(frame.file);
  std::string line;
  for (std::int64_t number = 0; number < *frame.line; ++number) {
    if (!std::getline(file, line)) return "";
  }
  return shortened(std::string(trim(line)));
}

std::string location_text(const Finding& finding) {
  const ModelLocation& location = finding.location;
  std::vector<std::string> parts;
  if (location.layer) {
    parts.push_back(fmt::format("layer {}", *location.layer));
  } else if (location.module) {
    parts.push_back(module_text(*location.module));
  }
  if (location.is_backward) parts.emplace_back("in the backward pass");
  if (finding.token_position)
    parts.push_back(fmt::format("at the token of position {}", *finding.token_position));
  // A program that only computes has no steps to speak of.
  if (finding.step && (*finding.step != 0 || location.is_backward ||
                       (finding.trail && finding.trail->end <= Trail::End::Optimiser)))
    parts.push_back(fmt::format("in step {}", *finding.step));
  if (!finding.test_case.empty()) parts.push_back("in " + finding.test_case);
  return join(parts, ", ");
}

std::string finding_title(const Finding& finding, const Request& request) {
  return printable(fmt::format("{}{} {}{}{}", shortened(finding.op),
                               finding.name.empty() ? "" : " '" + finding.name + "'",
                               wording_of(finding, request).headline,
                               finding.index ? fmt::format(", as operation {}", *finding.index) : "",
                               finding.rank ? fmt::format(", in rank {}", *finding.rank) : ""));
}

std::string advice_text(const Finding& finding) {
  if (named_tensors(finding).empty()) return "";
  const Verdict& verdict = finding.verdict;
  const std::string name = verdict.input || finding.outputs.empty()
                               ? tensor_name("in", verdict.input.value_or(0))
                               : tensor_name("out", verdict.output.value_or(0));
  return fmt::format(
      "  try     {}; continue finds the next; tensor-hunt --off ends the hunt\n",
      finding.reference ? "tensor-diff @" + name + " --against @reference" : "tensor-stats @" + name);
}

std::string finding_text(const Finding& finding, const Request& request, int precision) {
  const Wording wording = wording_of(finding, request);
  const bool has_script = std::ranges::any_of(finding.python, &SourceFrame::is_users);
  return "tensor-hunt: " + finding_title(finding, request) + "\n" +
         paragraph("cause", cause_lines(finding, wording.explanation)) +
         paragraph("first", element_lines(finding, precision)) +
         paragraph("worst", worst_lines(finding, precision)) + paragraph("looks", pattern_lines(finding)) +
         paragraph("batch", sample_lines(finding.sample)) +
         paragraph("where", line_if_any(location_text(finding))) +
         paragraph("forward", python_lines(finding.location.forward, true)) +
         paragraph("python", python_lines(finding.python, !finding.location.is_backward)) +
         paragraph("native", has_script ? lines_below_python(finding.native)
                                        : frame_lines(finding.native, kMostFrames)) +
         tables_of(finding, precision) + paragraph("then", way_lines(finding)) +
         paragraph("trap", dropped_branch_lines(finding)) +
         paragraph("grew", growth_lines(finding.growth, precision)) +
         paragraph("remedy", line_if_any(wording.remedy)) + paragraph("note", wording.notes) +
         paragraph("case", line_if_any(finding.case_folder));
}

}  // namespace tensorloupe::hunt
