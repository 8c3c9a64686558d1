#pragma once

#include "core/format/inventory_text.h"
#include "core/operand/open_context.h"

namespace tensorloupe {

// Whether a name matches a pattern of *, ? and [...], which may be in quotes.
bool matches_glob(std::string_view pattern, const std::string& name);

std::string unsearched_remark(const Inventory& inventory);

// The rows of a search, what it left out, and its limits.
class FoundTensors {
 public:
  static constexpr std::int64_t kMaxRows = 1 << 14;
  static constexpr std::int64_t kMaxVisits = 1 << 18;

  FoundTensors(const OpenContext& context, std::optional<std::string> pattern)
      : glob(std::move(pattern)), job_(context.job()) {}

  void skip_measuring(std::int64_t max_rows) {
    measures_ = false;
    max_rows_ = max_rows;
  }

  void add(ResolvedTensor resolved);

  // Runs `work`, and gives a failure of it a row.
  void add_or_report(const std::string& name, const std::function<void()>& work);

  void note_unsearched(const std::string& name);
  void remark(const std::string& text);  // Once.

  // It counts a visit.
  bool is_full();

  std::vector<Listed>& rows() { return inventory_.tensors; }
  Job& job() { return job_; }
  void move_into(Inventory& all);

  // Of the rows from here on.
  struct Place {
    std::int64_t frame = 0;
    std::string function;
    std::optional<std::int64_t> thread;
  };
  Place place;
  std::optional<std::string> glob;
  bool takes_gradients = false;

 private:
  Job job_;
  Inventory inventory_;
  std::int64_t visits_ = 0;
  std::int64_t max_rows_ = kMaxRows;
  bool measures_ = true;
  bool is_cut_ = false;
};

}  // namespace tensorloupe
