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
#include "core/io/cursor.h"
#include "core/io/json_input.h"
#include "core/trace/event.h"

namespace tensorloupe::hunt {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kMaxRanks = 1 << 20;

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
  return (ranks.size() == 1 ? "rank " : "ranks ") + some_of(decimal_texts(ranks), 16);
}

}  // namespace

RankReport::RankReport(const Path& path) try {
  const Bytes file = open_file(path);
  at_most(kMaxHeaderBytes, file.size(), "bytes");
  keys = parse_bounded_json(file.text());
  is_found = keys.at("found");
  rank = at_most(kMaxRanks, keys.value("rank", std::uint64_t{0}), "ranks");
  rank_count = at_most(kMaxRanks, keys.value("world_size", std::uint64_t{1}), "ranks");
  is_finished = keys.value("finished", true);
  time = keys.value("time", 0.0);
  collectives_before = keys.value("collectives_before", std::int64_t{0});
  checked = keys.value("checked", std::int64_t{0});
  op = keys.value("op", "");
  text = keys.value("text", "");
  if (is_found && keys.value("collective", nlohmann::json()).is_string())
    collective = keys["collective"].get<std::string>();
  if (keys.contains("error")) error = keys["error"].at("cause").get<std::string>();
  unchecked = unchecked_in(json::Json(keys.value("unchecked", nlohmann::json::array())));

  // An earlier release kept the blind spots apart, and had the title only in the text.
  for (const std::string& reason : keys.value("blind_spots", std::vector<std::string>())) {
    if (std::ranges::count(unchecked.groups(), reason, &Unchecked::Group::reason) == 0)
      unchecked.add(reason, "");
  }
  const std::size_t start = text.starts_with("tensor-hunt: ") ? text.find(' ') + 1 : 0;
  title = keys.value("title", text.empty() ? op : text.substr(start, text.find('\n') - start));
} catch (const nlohmann::json::exception&) {
  throw damaged("it is no report of a hunt");
}

std::optional<Rank> own_rank(const std::function<const char*(const char*)>& value_of) {
  const auto number_in = [&](const char* variable) {
    const char* const text = value_of(variable);
    return text != nullptr ? parse_integer(text) : std::nullopt;
  };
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
  if (fs::is_directory(path, ignored) || !path.has_filename() ||
      (rank && path.extension() != ".json" && path.extension() != ".html"))
    return path / fmt::format("rank-{}.json", number);
  if (!rank || std::ranges::count(numbers_in(path.filename().string()), number) != 0) return path;
  return path.parent_path() /
         fmt::format("{}-rank-{}{}", path.stem().string(), number, path.extension().string());
}

void refuse_to_replace(const Path& report) {
  std::error_code failure;
  if (std::filesystem::file_size(report, failure) == 0 || failure) return;
  bool is_report = false;
  attempt([&] {
    const nlohmann::json keys = RankReport(report).keys;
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
      const RankReport report(path);
      if (report.rank_count == rank_count && (report.is_found || report.is_finished))
        done.insert(report.rank);
    });
  }
  return std::ssize(done) >= rank_count;
}

JobReport::JobReport(const Path& folder) {
  for (const Path& path : report_files(folder)) {
    try {
      reports_.emplace_back(path);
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
  std::ranges::stable_sort(reports_, std::greater(), &RankReport::time);
  const std::int64_t count = reports_.front().rank_count;
  std::set<std::int64_t> seen;
  const std::size_t stale = std::erase_if(reports_, [&](const RankReport& report) {
    return report.rank_count != count || !seen.insert(report.rank).second;
  });
  if (stale != 0)
    remarks_.push_back(counted(static_cast<std::int64_t>(stale), "report") + " of an earlier job left out");
  for (std::int64_t rank = 0; rank < count && count > 1; ++rank) {
    if (!seen.contains(rank)) missing_.push_back(rank);
  }
  std::ranges::sort(reports_, {}, [&](const RankReport& report) {
    return std::tuple(!report.is_found, report.collective.has_value(), report.collectives_before,
                      report.is_found ? report.time : 0, report.rank);
  });
}

bool JobReport::has_finding() const { return reports_.front().is_found; }

bool JobReport::is_complete() const {
  return missing_.empty() && std::ranges::all_of(reports_, [&](const RankReport& report) {
           return role_of(report) != "unknown";
         });
}

Unchecked JobReport::unchecked() const {
  Unchecked all = unread_;
  for (const RankReport& report : reports_) all.add(report.unchecked);
  return all;
}

std::string JobReport::role_of(const RankReport& report) const {
  if (report.collective) return "received";
  if (report.is_found)
    return report.collectives_before == reports_.front().collectives_before ? "first" : "later";
  if (!report.is_finished || report.error) return "unknown";
  return report.unchecked.empty() ? "clean" : "unchecked";
}

std::vector<std::int64_t> JobReport::origins() const {
  std::vector<std::int64_t> ranks;
  for (const RankReport& report : reports_) {
    if (role_of(report) == "first") ranks.push_back(report.rank);
  }
  return ranks;
}

std::string JobReport::describe(const RankReport& report) const {
  const std::string checked = counted(report.checked, "operation") + " checked";
  if (report.collective)
    return fmt::format("it came through {}, and {} was the first to use it", *report.collective, report.op);
  if (report.is_found)
    return report.title +
           (role_of(report) == "later" ? "; that is after the first could have reached it" : "");
  if (report.error) return fmt::format("{}; {}", checked, *report.error);
  std::vector<std::string> parts = report.unchecked.lines();
  parts.insert(parts.begin(), checked);
  return report.is_finished ? join(parts, "; ") : "it is still running, or was killed";
}

std::string JobReport::text() const {
  const std::vector<std::int64_t> first = origins();
  std::string text = !has_finding()  ? "no rank has a finding"
                     : first.empty() ? "every finding came through a collective, so the value was made in "
                                       "one, or by a rank that has not reported it"
                     : first.size() == 1 ? ranks_text(first) + " went bad first"
                                         : ranks_text(first) + " went bad, with no collective between";
  Table table(2);
  for (const RankReport& report : reports_)
    table.add({fmt::format("rank {}", report.rank), role_of(report), printable(describe(report))});
  text += "\n" + table.text();
  if (!missing_.empty()) text += "  no report from " + ranks_text(missing_) + "\n";
  for (const std::string& remark : remarks_) text += "  " + printable(remark) + "\n";
  const std::string finding = has_finding() ? reports_.front().text : "";
  if (!finding.empty()) text += fmt::format("\nrank {}:\n", reports_.front().rank);
  for (const auto line : std::views::split(trim(finding), '\n'))
    text += printable(std::string(line.begin(), line.end())) + "\n";
  return text;
}

json::Json JobReport::json() const {
  json::Json ranks = json::Json::array();
  for (const RankReport& report : reports_) {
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
