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
std::optional<Rank> own_rank();

// Where a rank writes, if all were given `path`.
Path report_path(const Path& path, const std::optional<Rank>& rank);

// Throws if there is a file that holds anything but an earlier report.
void refuse_to_replace(const Path& report);

// From the key `unchecked` of a hunt's object.
Unchecked unchecked_in(const json::Json& groups);

// Whether every rank has a finding, or has ended.
bool have_all_reported(const Path& folder, std::int64_t rank_count);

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
  struct Report {
    std::int64_t rank;
    nlohmann::json keys;

    bool is_found() const { return keys.value("found", false); }
    bool is_received() const {
      return is_found() && keys.contains("collective") && keys["collective"].is_string();
    }
    std::int64_t clock() const { return keys.value("collectives_before", std::int64_t{0}); }
  };

  std::string role_of(const Report& report) const;
  std::string describe(const Report& report) const;
  std::vector<std::int64_t> origins() const;

  std::vector<Report> reports_;  // The earliest finding first.
  std::vector<std::int64_t> missing_;
  std::vector<std::string> remarks_;
  Unchecked unread_;
};

}  // namespace tensorloupe::hunt
