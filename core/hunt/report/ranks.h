#pragma once

#include "core/base/unchecked.h"
#include "core/format/json_parts.h"
#include "core/io/file.h"

// The reports that the ranks of one job have written to a folder.
namespace tensorloupe::hunt {

struct Rank {
  std::int64_t number;
  std::int64_t count;
};

// Of this process, by its environment. Absent unless the job has several.
std::optional<Rank> own_rank(const std::function<const char*(const char*)>& value_of = std::getenv);

// Where a rank has its trace, if all were given `folder`.
inline Path trace_folder(const Path& folder, std::int64_t rank) {
  return folder / ("rank-" + std::to_string(rank));
}

// Where a rank writes, if all were given `path`.
Path report_path(const Path& path, const std::optional<Rank>& rank);

// Throws if there is a file that holds anything but an earlier report.
void refuse_to_replace(const Path& report);

// From the key `unchecked` of a hunt's object.
Unchecked unchecked_in(const json::Json& groups);

// Whether every rank has a finding, or has ended.
bool have_all_reported(const Path& folder, std::int64_t rank_count);

// What is used of one rank's report.
struct RankReport {
  // Throws unless each of those keys has its type.
  explicit RankReport(const Path& path);

  nlohmann::json keys;
  std::int64_t rank;
  std::int64_t rank_count;
  bool is_found;
  bool is_finished;
  double time;
  std::int64_t collectives_before;
  std::int64_t checked;
  std::string op;
  std::string title;
  std::string text;
  std::optional<std::string> collective;  // That brought the bad value.
  std::optional<std::string> error;
  Unchecked unchecked;
};

class JobReport {
 public:
  // Throws if the folder has no report.
  explicit JobReport(const Path& folder);

  bool has_finding() const;

  // Whether every rank has run to its end.
  bool is_complete() const;

  // Of all ranks.
  Unchecked unchecked() const;

  std::string text() const;
  json::Json json() const;

 private:
  std::string role_of(const RankReport& report) const;
  std::string describe(const RankReport& report) const;
  std::vector<std::int64_t> origins() const;

  std::vector<RankReport> reports_;  // The earliest finding first.
  std::vector<std::int64_t> missing_;
  std::vector<std::string> remarks_;
  Unchecked unread_;
};

}  // namespace tensorloupe::hunt
