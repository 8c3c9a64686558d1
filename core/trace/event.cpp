#include "core/trace/event.h"

#include <fmt/core.h>
#include <charconv>
#include "core/base/text.h"
#include "core/format/json_parts.h"
#include "core/io/json_input.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kVersion = 1;

json::Json start_of_record(const EventPlace& place) {
  json::Json object{{"version", kVersion}, {"run", place.run}, {"hit", place.hit}};
  if (!place.site.empty()) object["site"] = place.site;
  if (place.output) object["output"] = *place.output;
  if (!place.line.empty()) object["line"] = place.line;
  if (place.output) object["module"] = json::or_null(place.module, std::identity());
  if (place.step) object["step"] = *place.step;
  if (place.head_size != 0) object["head_size"] = place.head_size;
  return object;
}

std::optional<double> number_in(const nlohmann::json& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  if (value.is_string()) return parse_real(value.get<std::string>());
  if (!value.is_array() || value.size() != 2) return std::nullopt;
  return std::hypot(number_in(value[0]).value_or(0), number_in(value[1]).value_or(0));
}

std::string text_in(const nlohmann::json& record, const char* key) {
  if (!record.contains(key) || !record[key].is_string()) throw damaged(fmt::format("it has no {}", key));
  return record[key];
}

nlohmann::json parse_record(const std::string& line) {
  nlohmann::json record = parse_bounded_json(line);
  if (!record.contains("version") || !record["version"].is_number_integer())
    throw damaged("it has no version");
  if (record["version"] != kVersion) {
    throw Error(ErrorKind::BadFile, fmt::format("its format has version {}", record["version"].dump()),
                "use a newer tensorloupe");
  }
  return record;
}

Fingerprint fingerprint_in(const nlohmann::json& record) {
  Fingerprint found{text_in(record, "dtype"), lengths_in(record.value("shape", nlohmann::json()), "shape")};
  const std::string hash = text_in(record, "hash");
  std::from_chars(hash.data(), hash.data() + hash.size(), found.hash, 16);
  const auto add = [&](const std::string& key, const nlohmann::json& value) {
    if (const auto number = number_in(value)) found.numbers.emplace_back(key, *number);
  };
  for (const char* key : {"nan", "posinf", "neginf", "min", "max", "mean", "std", "l2"})
    add(key, record.value(key, nlohmann::json()));
  for (const char* key : {"first", "last"}) {
    const nlohmann::json values = record.value(key, nlohmann::json());
    for (std::size_t i = 0; values.is_array() && i < values.size(); ++i)
      add(fmt::format("{}[{}]", key, i), values[i]);
  }
  return found;
}

}  // namespace

std::string measure_event(const ResolvedTensor& tensor, const EventPlace& place, Job& job) {
  const TensorView view = fetched_if_small(tensor.view, job);
  const Tally tally = tally_of(view, job);
  json::Json object = start_of_record(place);
  object["thread"] = place.thread;
  object["tensor"] = tensor.expression;
  object.update(json::describe(tensor));
  json::add_tally(object, tally, view);
  object["first"] = json::numbers(first_values(view, tally, job));
  object["last"] = json::numbers(last_values(view, tally, job));
  object["hash"] = fmt::format("{:016x}", hash_of(view, job));
  return json::text(object);
}

std::string failed_event(const Error& error, const EventPlace& place) {
  json::Json object = start_of_record(place);
  object["error"] = error.what();
  return json::text(object);
}

TraceEvent parse_event(const std::string& line) {
  const nlohmann::json record = parse_record(line);
  const auto text = [&](const char* key) {
    return record.contains(key) ? std::optional(text_in(record, key)) : std::nullopt;
  };
  const auto number = [&](const char* key) {
    return record.contains(key) && record[key].is_number_integer() ? record[key].get<std::int64_t>() : 0;
  };
  TraceEvent event{.place = {number("run"), number("hit"), number("thread"), text("site").value_or(""),
                             number("output"), text("line").value_or("")},
                   .own_name = text("own_name"),
                   .op = text("op"),
                   .error = text("error"),
                   .type = text("type"),
                   .has_module_key = record.contains("module")};
  if (event.has_module_key && !record["module"].is_null()) event.place.module = text("module");
  if (record.contains("step")) event.place.step = number("step");
  event.place.head_size = number("head_size");
  if (!event.error) event.fingerprint = fingerprint_in(record);
  // The name comes from a file, and must not lead out of the folder.
  if (const auto name = text("values")) event.values = Path(*name).filename();
  return event;
}

std::vector<std::int64_t> numbers_in(std::string_view name) {
  std::vector<std::int64_t> numbers;
  for (std::size_t at = 0; (at = name.find_first_of("0123456789", at)) != std::string_view::npos;) {
    const std::size_t end = std::min(name.find_first_not_of("0123456789", at), name.size());
    numbers.push_back(parse_integer(name.substr(at, end - at)).value_or(0));
    at = end;
  }
  return numbers;
}

}  // namespace tensorloupe
