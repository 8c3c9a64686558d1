#include "core/hunt/engines/agent_plan.h"

#include "core/io/file.h"
#include "core/operand/operand_parts.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe::hunt {
namespace {

using json::Json;

// A path or a pattern need not be UTF-8, so texts go as their bytes.
Json as_bytes(const std::optional<std::string>& text) {
  return json::or_null(text,
                       [](const std::string& all) { return std::vector<char>(all.begin(), all.end()); });
}

std::optional<std::string> text_in(const Json& bytes) {
  if (bytes.is_null()) return std::nullopt;
  const std::vector<char> all = bytes;
  return std::string(all.begin(), all.end());
}

std::optional<double> number_in(const Json& text) {
  return text.is_null() ? std::nullopt : std::optional(std::bit_cast<double>(text.get<std::uint64_t>()));
}

Json describe_tensor(const OpenedTensor& opened, std::vector<std::vector<std::byte>>& copies, Job& job) {
  constexpr std::int64_t kLargestCopy = std::int64_t{1} << 30;
  if (!opened.tensor) return {{"error", opened.error ? opened.error->what() : ""}};
  TensorView view = opened.tensor->view;
  if (view.encoding() != Encoding::Plain || !view.memory()->has_program_addresses() ||
      opened.tensor->device != "cpu") {
    if (view.byte_count() > kLargestCopy) return {{"error", "it would have to be copied, and is too large"}};
    const std::vector<std::byte>& copy = copies.emplace_back(bytes_in_c_order(view, job));
    view = view.with({reinterpret_cast<std::uintptr_t>(copy.data())},
                     packed_axes(view.shape(), view.dtype().byte_size, Order::C));
  }
  return {{"type", opened.tensor->type_name},   {"address", view.address().value},
          {"dtype", view.dtype().name},         {"shape", view.shape()},
          {"strides", strides_of(view.axes())}, {"name", opened.tensor->annotations.name.value_or("")},
          {"note", opened.tensor->note}};
}

}  // namespace

std::string plan_text(const AgentPlan& plan) {
  const Request& request = plan.request;
  const auto folder = [](const std::optional<std::string>& typed) {
    return as_bytes(typed ? std::optional(absolute_path(*typed).string()) : std::nullopt);
  };
  const auto bits = [](const std::optional<double>& number) {
    return json::or_null(number, [](double value) { return std::bit_cast<std::uint64_t>(value); });
  };
  const auto& [tolerance, snr, cosine] = request.closeness;
  return json::text({{"when", request.when ? as_bytes(request.when->text) : Json()},
                     {"name", as_bytes(request.name)},
                     {"ignore", mapped(request.ignore, as_bytes)},
                     {"follows", request.follows},
                     {"ranges", request.with_ranges},
                     {"modules", request.records_modules},
                     {"fast", request.is_fast},
                     {"never_stops", request.never_stops},
                     {"to", folder(request.to)},
                     {"values", request.with_values},
                     {"force", request.force},
                     {"against", folder(request.against)},
                     {"closeness", {bits(tolerance.rtol), bits(tolerance.atol), bits(snr), bits(cosine)}},
                     {"verifies_every", request.verifies_every},
                     {"save_case", folder(request.save_case)},
                     {"at_finding", plan.at_finding},
                     {"by_rank", plan.has_trace_for_each_rank},
                     {"precision", plan.precision},
                     {"pid", plan.hunt_pid}});
}

AgentPlan parse_plan(std::string_view text) {
  const Json keys = Json::parse(text);
  const std::vector<std::optional<double>> limits = mapped(keys.at("closeness"), number_in);
  Request request{
      .name = text_in(keys.at("name")),
      .ignore = mapped(keys.at("ignore"), [](const Json& bytes) { return text_in(bytes).value_or(""); }),
      .is_fast = keys.at("fast"),
      .never_stops = keys.at("never_stops"),
      .follows = keys.at("follows"),
      .with_ranges = keys.at("ranges"),
      .to = text_in(keys.at("to")),
      .with_values = keys.at("values"),
      .force = keys.at("force"),
      .records_modules = keys.at("modules"),
      .against = text_in(keys.at("against")),
      .closeness = {{limits.at(0), limits.at(1)}, limits.at(2), limits.at(3)},
      .verifies_every = keys.at("verifies_every"),
      .save_case = text_in(keys.at("save_case"))};
  if (const auto when = text_in(keys.at("when"))) request.when = {*when, parse_element_test(*when)};
  return {request, keys.at("at_finding"), keys.at("by_rank"), keys.at("precision"), keys.at("pid")};
}

Json describe_tensors(const Finding& finding, std::vector<std::vector<std::byte>>& copies, Job& job) {
  Json all = Json::object();
  for (const auto& [name, opened] : named_tensors(finding)) all[name] = describe_tensor(*opened, copies, job);
  return all;
}

Tensor open_described(const Json& described, const Scope& scope) {
  if (described.contains("error")) throw Error(ErrorKind::Unsupported, described.at("error"), "");
  Tensor tensor{{scope.memory,
                 {described.at("address")},
                 dtype_named(described.at("dtype").get<std::string>()),
                 strided_axes(described.at("shape"), described.at("strides"), 1)}};
  if (const std::string name = described.at("name"); !name.empty()) tensor.annotations.name = name;
  tensor.note = described.at("note");
  return tensor;
}

}  // namespace tensorloupe::hunt
