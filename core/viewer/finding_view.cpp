#include "core/viewer/finding_view.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/format/number.h"
#include "core/hunt/report/ranks.h"
#include "core/hunt/report/report.h"
#include "core/viewer/page_files.h"
#include "core/viewer/pictures.h"

namespace tensorloupe::viewer {
namespace {

constexpr std::string_view kHuntPageStart = R"(id="report">{"hunt":)";

std::string text_at(const Json& object, const char* key) {
  return object.contains(key) && object[key].is_string() ? printable(object[key].get<std::string>()) : "";
}

// The user's line that has made it, which for a backward node is the forward one.
Json source_view(const Json& hunt) {
  for (const char* const key : {"forward", "python", "native"}) {
    const std::vector<SourceFrame> frames = hunt::frames_in(hunt.at(key));
    if (const SourceFrame* const frame = users_frame(frames))
      return {{"place", printable(frame->place() + " in " + frame->function)},
              {"text", printable(frame->source)}};
  }
  return {};
}

Json curves_view(const Json& hunt, int precision) {
  Json curves = Json::array();
  for (const Json& point : hunt.at("history")) {
    const std::string name = text_at(point, "name");
    if (curves.empty() || curves.back()["name"] != name) {
      curves.push_back({{"name", name}});
      for (const Json& grown : hunt.at("grew")) {
        if (grown.at("name") == point.at("name")) curves.back()["since"] = grown.at("since");
      }
    }
    curves.back()["points"].push_back(
        {point.at("step"), point.at("max_abs"), brief(point.at("max_abs").get<double>(), precision)});
  }
  return curves;
}

Json module_rows(const Json& hunt, int precision) {
  Json rows = Json::array();
  const auto add = [&](std::int64_t step, const Json& module, const std::string& name, Json health) -> Json& {
    Json row{{"name", printable(name)},
             {"key", printable(fmt::format("step {}: {}", step, name))},
             {"signature", fmt::format("step {}", step)},
             {"has_values", false},
             {"health", std::move(health)}};
    add_section(row, step, module.is_null() ? std::nullopt : std::optional(module.get<std::string>()));
    return rows.emplace_back(std::move(row));
  };
  for (const Json& point : hunt.at("timeline")) {
    const double largest = point.at("max_abs");
    add(point.at("step"), point.at("name"), hunt::module_text(point.at("name")),
        {{"range", Json::array({0, largest})},
         {"range_text", "magnitudes up to " + brief(largest, precision)}});
  }
  if (rows.empty() || hunt.at("step").is_null()) return rows;
  add(hunt.at("step"), hunt.at("module"), hunt.at("op"), Json::object())["is_finding"] = true;
  return rows;
}

}  // namespace

void add_section(Json& row, std::optional<std::int64_t> step, const std::optional<std::string>& module) {
  if (step) row["step"] = *step;
  if (module) row["module"] = printable(hunt::module_text(*module));
}

void add_finding(Json& group, const Json& hunt, int precision) {
  if (!hunt.value("found", false)) return;
  const std::string outcome = text_at(hunt, "outcome");
  group["finding"] = {{"title", hunt.at("title")},
                      {"facts", Json::array({Json::array({"Cause", text_at(hunt, "explanation")}),
                                             Json::array({"Where", text_at(hunt, "where")}),
                                             Json::array({"Then", outcome.empty() ? "" : "it " + outcome}),
                                             Json::array({"Remedy", text_at(hunt, "remedy")})})},
                      {"source", source_view(hunt)},
                      {"curves", curves_view(hunt, precision)},
                      {"text", hunt.at("text")}};
  if (group["rows"].empty()) group["rows"] = module_rows(hunt, precision);
}

std::string hunt_page(const Json& hunt, const std::string& summary) {
  Json group = group_json("hunt", "tensorloupe hunt", Json::array(), {},
                          hunt::unchecked_in(hunt.value("unchecked", Json::array())));
  add_finding(group, hunt, json::kWarningPrecision);
  if (!group.contains("finding")) {
    const bool is_clear = group["unchecked"].empty() && !hunt.contains("error");
    group["finding"] = {
        {"title", !hunt.at("finished") ? "The hunt has not ended"
                  : is_clear           ? "No finding"
                                       : "No finding, but not all was checked"},
        {"facts",
         Json::array({Json::array({"Error", text_at(hunt.value("error", Json::object()), "cause")})})},
        {"curves", Json::array()},
        {"text", ""}};
  }
  group["finding"]["text"] = group["finding"]["text"].get<std::string>() + summary;
  return standalone_page(json::text({{"hunt", group}, {"palette", palette_json()}}));
}

bool is_hunt_page(std::string_view text) { return text.find(kHuntPageStart) != std::string_view::npos; }

}  // namespace tensorloupe::viewer
