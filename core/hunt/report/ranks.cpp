// The clocks of two machines may differ by more than a step takes. So findings are ordered by how many
// collectives each rank had started, which all ranks count alike.
#include "core/hunt/report/ranks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "core/base/text.h"
#include "core/format/table.h"
#include "core/hunt/judge/call_site.h"
#include "core/io/json_input.h"
#include "core/trace/event.h"

namespace tensorloupe::hunt {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kMaxRanks = 1 << 20;

std::optional<std::int64_t> number_in(const char* variable) {
  const char* const text = std::getenv(variable);
  return text != nullptr ? parse_integer(text) : std::nullopt;
}

// An earlier release kept the blind spots apart.
Unchecked unchecked_of(const nlohmann::json& report) {
  Unchecked all = unchecked_in(json::Json(report.value("unchecked", nlohmann::json::array())));
  for (const std::string& reason : report.value("blind_spots", std::vector<std::string>())) {
    if (std::ranges::count(all.groups(), reason, &Unchecked::Group::reason) == 0) all.add(reason, "");
  }
  return all;
}

// An earlier release had it only as the first line of the text.
std::string title_in(const nlohmann::json& report) {
  if (report.contains("title")) return report["title"];
  const std::string text = report.value("text", report.value("op", ""));
  const std::size_t start = text.starts_with("tensor-hunt: ") ? text.find(' ') + 1 : 0;
  return text.substr(start, text.find('\n') - start);
}

// Throws unless each key that we use has its type.
nlohmann::json read_report(const Path& path) {
  const Bytes file = open_file(path);
  at_most(kMaxHeaderBytes, file.size(), "bytes");
  nlohmann::json keys = parse_bounded_json(file.text());
  try {
    std::ignore =
        std::tuple(keys.at("found").get<bool>(), keys.value("finished", true), keys.value("text", ""),
                   keys.value("op", ""), title_in(keys), keys.value("time", 0.0),
                   keys.value("collectives_before", 0.0), keys.value("checked", 0.0));
    unchecked_of(keys);
    if (keys.contains("error")) std::ignore = keys["error"].at("cause").get<std::string>();
    for (const char* const key : {"rank", "world_size"})
      at_most(kMaxRanks, keys.value(key, std::uint64_t{0}), "ranks");
  } catch (const nlohmann::json::exception&) {
    throw damaged("it is no report of a hunt");
  }
  return keys;
}

std::vector<Path> report_files(const Path& folder) {
  std::vector<Path> paths;
  std::error_code failure;
  if (fs::is_regular_file(folder, failure)) return {folder};
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, failure)) {
    if (entry.path().extension() == ".json") paths.push_back(entry.path());
  }
  if (failure) throw file_error("open the folder", folder, failure.value());
  std::ranges::sort(paths);
  return paths;
}

std::string ranks_text(const std::vector<std::int64_t>& ranks) {
  std::vector<std::string> numbers;
  numbers.reserve(ranks.size());
  for (const std::int64_t rank : ranks) numbers.push_back(std::to_string(rank));
  return (ranks.size() == 1 ? "rank " : "ranks ") + some_of(numbers, 16);
}

}  // namespace

std::optional<Rank> own_rank() {
  for (const auto& [rank, size] : kRankVariables) {
    const std::optional<std::int64_t> number = number_in(rank);
    const std::int64_t count = number_in(size).value_or(1);
    if (number && *number >= 0 && count > 1) return Rank{*number, count};
  }
  return std::nullopt;
}

Path report_path(const Path& path, const std::optional<Rank>& rank) {
  const std::int64_t number = rank ? rank->number : 0;
  std::error_code ignored;
  if (fs::is_directory(path, ignored) || !path.has_filename() || (rank && path.extension() != ".json"))
    return path / fmt::format("rank-{}.json", number);
  if (!rank || std::ranges::count(numbers_in(path.filename().string()), number) != 0) return path;
  return path.parent_path() / fmt::format("{}-rank-{}.json", path.stem().string(), number);
}

void refuse_to_replace(const Path& report) {
  std::error_code failure;
  if (std::filesystem::file_size(report, failure) == 0 || failure) return;
  bool is_report = false;
  attempt([&] {
    const nlohmann::json keys = read_report(report);
    is_report = keys.contains("time") && keys.contains("finished");
  });
  if (!is_report)
    throw Error(ErrorKind::BadFile, fmt::format("{} exists, and is no report of a hunt", shown_path(report)),
                "name another file for --report, or give --force to replace it");
}

Unchecked unchecked_in(const json::Json& groups) {
  constexpr std::int64_t kMostCounted = std::int64_t{1} << 32;
  Unchecked all;
  for (const json::Json& group : groups) {
    const std::string reason = group.at("reason");
    const auto names = group.value("names", group.value("ops", std::vector<std::string>()));
    for (const std::string& name : names) all.add(reason, name);
    const std::int64_t count =
        std::clamp(group.at("count").get<std::int64_t>(), std::int64_t{1}, kMostCounted);
    all.add(reason, "", std::max<std::int64_t>(count - std::ssize(names), 0));
  }
  return all;
}

bool have_all_reported(const Path& folder, std::int64_t rank_count) {
  std::set<std::int64_t> done;
  for (const Path& path : report_files(folder)) {
    attempt([&] {
      const nlohmann::json keys = read_report(path);
      if (keys.value("world_size", 0) == rank_count && (keys["found"] || keys.value("finished", true)))
        done.insert(keys.value("rank", 0));
    });
  }
  return std::ssize(done) >= rank_count;
}

JobReport::JobReport(const Path& folder) {
  for (const Path& path : report_files(folder)) {
    try {
      nlohmann::json keys = read_report(path);
      reports_.push_back({keys.value("rank", 0), std::move(keys)});
    } catch (const Error& error) {
      remarks_.push_back(fmt::format("{} is left out: {}", path.filename().string(), error.cause()));
      if (path.filename().string().find("rank-") != std::string::npos)
        unread_.add("a report cannot be read", path.filename().string());
    }
  }
  if (reports_.empty()) {
    throw Error(ErrorKind::BadFile,
                fmt::format("{} has no report{}", folder.string(),
                            remarks_.empty() ? "" : " (" + remarks_.front() + ")"),
                "give each rank's hunt --report with that folder");
  }

  // A larger job before this one may have left files.
  const auto time_of = [](const Report& report) { return report.keys.value("time", 0.0); };
  std::ranges::stable_sort(reports_, std::greater(), time_of);
  const std::int64_t count = reports_.front().keys.value("world_size", 1);
  std::set<std::int64_t> seen;
  const std::size_t stale = std::erase_if(reports_, [&](const Report& report) {
    return report.keys.value("world_size", 1) != count || !seen.insert(report.rank).second;
  });
  if (stale != 0)
    remarks_.push_back(counted(static_cast<std::int64_t>(stale), "report") + " of an earlier job left out");
  for (std::int64_t rank = 0; rank < count && count > 1; ++rank) {
    if (!seen.contains(rank)) missing_.push_back(rank);
  }
  std::ranges::sort(reports_, {}, [&](const Report& report) {
    return std::tuple(!report.is_found(), report.is_received(), report.clock(),
                      report.is_found() ? time_of(report) : 0, report.rank);
  });
}

bool JobReport::has_finding() const { return reports_.front().is_found(); }

bool JobReport::is_complete() const {
  return missing_.empty() &&
         std::ranges::all_of(reports_, [&](const Report& report) { return role_of(report) != "unknown"; });
}

Unchecked JobReport::unchecked() const {
  Unchecked all = unread_;
  for (const Report& report : reports_) all.add(unchecked_of(report.keys));
  return all;
}

std::string JobReport::role_of(const Report& report) const {
  if (report.is_received()) return "received";
  if (report.is_found()) return report.clock() == reports_.front().clock() ? "first" : "later";
  if (!report.keys.value("finished", true) || report.keys.contains("error")) return "unknown";
  return unchecked_of(report.keys).empty() ? "clean" : "unchecked";
}

std::vector<std::int64_t> JobReport::origins() const {
  std::vector<std::int64_t> ranks;
  for (const Report& report : reports_) {
    if (role_of(report) == "first") ranks.push_back(report.rank);
  }
  return ranks;
}

std::string JobReport::describe(const Report& report) const {
  const std::string op = report.keys.value("op", "");
  const std::string checked =
      counted(report.keys.value("checked", std::int64_t{0}), "operation") + " checked";
  if (report.is_received())
    return fmt::format("it came through {}, and {} was the first to use it",
                       report.keys["collective"].get<std::string>(), op);
  if (report.is_found())
    return title_in(report.keys) +
           (role_of(report) == "later" ? "; that is after the first could have reached it" : "");
  if (report.keys.contains("error"))
    return fmt::format("{}; {}", checked, report.keys["error"]["cause"].get<std::string>());
  std::vector<std::string> parts = unchecked_of(report.keys).lines();
  parts.insert(parts.begin(), checked);
  return report.keys.value("finished", true) ? join(parts, "; ") : "it is still running, or was killed";
}

std::string JobReport::text() const {
  const std::vector<std::int64_t> first = origins();
  std::string text = !has_finding()  ? "no rank has a finding"
                     : first.empty() ? "every finding came through a collective, so the value was made in "
                                       "one, or by a rank that has not reported it"
                     : first.size() == 1 ? ranks_text(first) + " went bad first"
                                         : ranks_text(first) + " went bad, with no collective between";
  Table table(2);
  for (const Report& report : reports_)
    table.add({fmt::format("rank {}", report.rank), role_of(report), printable(describe(report))});
  text += "\n" + table.text();
  if (!missing_.empty()) text += "  no report from " + ranks_text(missing_) + "\n";
  for (const std::string& remark : remarks_) text += "  " + printable(remark) + "\n";
  const std::string finding = has_finding() ? reports_.front().keys.value("text", "") : "";
  if (!finding.empty()) text += fmt::format("\nrank {}:\n", reports_.front().rank);
  for (const auto line : std::views::split(trim(finding), '\n'))
    text += printable(std::string(line.begin(), line.end())) + "\n";
  return text;
}

json::Json JobReport::json() const {
  json::Json ranks = json::Json::array();
  for (const Report& report : reports_) {
    ranks.push_back({{"rank", report.rank}, {"role", role_of(report)}});
    ranks.back().update(json::Json(report.keys));
  }
  const std::vector<std::int64_t> first = origins();
  return {{"found", has_finding()},
          {"first", first.empty() ? json::Json() : json::Json(first.front())},
          {"ranks", ranks},
          {"missing", missing_},
          {"unchecked", json::unchecked_json(unchecked())},
          {"remarks", remarks_}};
}

}  // namespace tensorloupe::hunt
