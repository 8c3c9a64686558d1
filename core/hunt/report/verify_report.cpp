#include "core/hunt/report/verify_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/format/diff_text.h"
#include "core/format/number.h"
#include "core/format/table.h"
#include "core/hunt/report/wording.h"

namespace tensorloupe::hunt {
namespace {

using json::Json;

std::string bound_text(const verify::Mismatch& mismatch, const Request& request) {
  const auto& [stored, terms, rounding, design, rounds_once] = mismatch.precision;
  if (request.closeness.tolerance.rtol || request.closeness.tolerance.atol)
    return "the tolerance that was given";
  if (terms == 0 || stored->is_integer()) return "what a rounding or a tie explains";
  return fmt::format("what {} explains{}{}{}", stored->name,
                     terms > 1 ? fmt::format(" for sums of up to {} terms", terms) : "",
                     design.empty() ? "" : ", with ", design);
}

std::int64_t random_count(const verify::Record& record) {
  std::int64_t count = 0;
  for (const auto& [op, calls] : record.random) count += calls;
  return count;
}

std::string ops_with(const verify::Record& record, std::int64_t verify::Row::* count) {
  std::set<std::string> ops;
  for (const auto& [kernel, row] : record.rows) {
    if (row.*count != 0) ops.insert(kernel.op);
  }
  return first_few({ops.begin(), ops.end()});
}

// As json::real has written it.
double real_in(const Json& number) {
  return number.is_string() ? std::stod(number.get<std::string>()) : number.get<double>();
}

}  // namespace

std::string mismatch_text(const verify::Mismatch& mismatch, const Request& request) {
  const std::string snr = mismatch.snr ? fmt::format("its SNR is {:.1f} dB", *mismatch.snr) : "";
  if (const auto& least = request.closeness.snr; least && mismatch.snr && mismatch.snr < least)
    return fmt::format("{}, below {} dB, against {}", snr, *least, mismatch.method);
  return fmt::format("{} of {} {} from {} by more than {}{}{}", mismatch.count,
                     counted(mismatch.reference.element_count(), "element"),
                     mismatch.count == 1 ? "differs" : "differ", mismatch.method,
                     bound_text(mismatch, request), snr.empty() ? "" : "; ", snr);
}

Json mismatch_json(const verify::Mismatch& mismatch) {
  const auto of_worst = [&](double value) { return mismatch.count == 0 ? Json() : json::real(value); };
  return {{"count", mismatch.count},
          {"actual", of_worst(mismatch.actual)},
          {"expected", of_worst(mismatch.expected)},
          {"error", of_worst(std::abs(mismatch.actual - mismatch.expected))},
          {"bound", of_worst(mismatch.bound)},
          {"snr_db", json::or_null(mismatch.snr, json::real)},
          {"dtype", mismatch.kernel.dtype},
          {"terms", mismatch.precision.terms},
          {"method", mismatch.method},
          {"patterns", patterns_json(mismatch.patterns, mismatch.reference.shape())}};
}

std::vector<std::string> worst_lines(const Finding& finding, int precision) {
  const auto* const wrong = std::get_if<verify::Mismatch>(&finding.verdict.cause);
  if (wrong == nullptr || wrong->count == 0) return {};
  const Shape shape = wrong->reference.shape();
  const int fine = precision_to_tell_apart(wrong->actual, wrong->expected, precision);
  return {fmt::format("@{}{} {} {}, expected {}: off by {}, where {} is allowed",
                      tensor_name("out", wrong->output),
                      shape.empty() ? "" : list_text(unravel(wrong->element, shape)),
                      wrong->reference.dtype().kind == NumberKind::Complex ? "has the part" : "is",
                      brief(wrong->actual, fine), brief(wrong->expected, fine),
                      brief(std::abs(wrong->actual - wrong->expected), precision), brief(wrong->bound, 2))};
}

std::vector<std::string> pattern_lines(const Finding& finding) {
  const auto* const wrong = std::get_if<verify::Mismatch>(&finding.verdict.cause);
  if (wrong == nullptr) return {};
  return mapped(wrong->patterns,
                [&](const Pattern& one) { return pattern_text(one, wrong->reference.shape()); });
}

std::vector<std::string> record_lines(const verify::Record& record, const Request& request) {
  const verify::Row all = record.total();
  std::vector<std::string> lines{fmt::format("{} verified against a reference{}", all.verified,
                                             all.wrong == 0 ? "" : fmt::format(", and {} wrong", all.wrong))};
  if (all.sampled != 0)
    lines.push_back(
        fmt::format("{} of those only on sampled rows and columns, with the edges of the tiles ({})",
                    all.sampled, ops_with(record, &verify::Row::sampled)));
  if (all.by_itself != 0)
    lines.push_back(fmt::format("{} of those only against the same kernel, as none is more precise ({})",
                                all.by_itself, ops_with(record, &verify::Row::by_itself)));
  if (record.left_out != 0)
    lines.push_back(fmt::format("{} left out by --verify-every {}", record.left_out, request.verifies_every));
  std::vector<std::string> random;
  random.reserve(record.random.size());
  for (const auto& [op, calls] : record.random) random.push_back(op);
  if (!random.empty())
    lines.push_back(
        fmt::format("{} not verified, as they are random ({})", random_count(record), first_few(random)));
  return lines;
}

std::string record_table(const verify::Record& record) {
  constexpr std::size_t kMostRows = 40;
  std::vector<std::pair<verify::Kernel, verify::Row>> rows(record.rows.begin(), record.rows.end());
  const auto exact =
      std::erase_if(rows, [](const auto& entry) { return !entry.second.snr && entry.second.wrong == 0; });
  std::ranges::stable_sort(rows, {}, [](const auto& entry) {
    return std::pair(entry.second.wrong == 0, entry.second.snr.value_or(HUGE_VAL));
  });
  if (rows.empty()) return "";
  std::vector<TableRow> table{
      {"operator", "dtype", "backend", "least SNR in", "SNR", "of bound", "calls", "wrong"}};
  for (const auto& [kernel, row] : std::span(rows).first(std::min(rows.size(), kMostRows))) {
    table.push_back({printable(kernel.op), kernel.dtype, printable(kernel.backend), printable(row.where),
                     row.snr ? fmt::format("{:.1f} dB", *row.snr) : "", brief(row.share, 2),
                     std::to_string(row.verified), std::to_string(row.wrong)});
  }
  const std::size_t rest = rows.size() - (table.size() - 1) + exact;
  return aligned(table, 4) +
         (rest == 0 ? "" : fmt::format("  and {} that lose less or nothing, which --json lists\n", rest));
}

Json record_json(const verify::Record& record) {
  Json rows = Json::array();
  for (const auto& [kernel, row] : record.rows) {
    rows.push_back({{"op", kernel.op},
                    {"backend", kernel.backend},
                    {"dtype", kernel.dtype},
                    {"verified", row.verified},
                    {"wrong", row.wrong},
                    {"sampled", row.sampled},
                    {"by_itself", row.by_itself},
                    {"share", json::real(row.share)},
                    {"snr_db", json::or_null(row.snr, json::real)},
                    {"where", row.where}});
  }
  const verify::Row all = record.total();
  return {{"verified", all.verified},
          {"sampled", all.sampled},
          {"left_out", record.left_out},
          {"not_verified", random_count(record) + record.without_reference},
          {"without_reference", record.without_reference},
          {"random", record.random},
          {"rows", rows}};
}

verify::Record record_in(const Json& object) {
  verify::Record record{.random = object.at("random"),
                        .without_reference = object.at("without_reference"),
                        .left_out = object.at("left_out")};
  for (const Json& row : object.at("rows")) {
    const Json& snr = row.at("snr_db");
    record.rows[{row.at("op"), row.at("backend"), row.at("dtype")}] = {
        row.at("verified"),       row.at("wrong"),
        row.at("sampled"),        row.at("by_itself"),
        real_in(row.at("share")), snr.is_null() ? std::nullopt : std::optional(real_in(snr)),
        row.at("where")};
  }
  return record;
}

}  // namespace tensorloupe::hunt
