#pragma once

#include "core/format/inventory_text.h"
#include "core/operand/open_context.h"
#include "core/syntax/glob.h"

namespace tensorloupe {

// A line for each reason why something was not searched. Tensors that cannot be read have their rows.
std::vector<std::string> unsearched_remarks(const Inventory& inventory);

// The last lines of a list of only the bad tensors.
std::vector<std::string> verdict_remarks(const Inventory& inventory);

// The rows of a search, what it left out, and its limits. Those hold for each variable, so that a large one
// hides no other.
class FoundTensors {
 public:
  static constexpr std::int64_t kMaxRows = 1 << 14;
  static constexpr std::int64_t kMaxVisits = 1 << 18;

  FoundTensors(const OpenContext& context, std::optional<std::string> pattern)
      : glob(std::move(pattern)), job_(context.job()) {}

  void skip_measuring(std::int64_t max_rows) { max_unmeasured_ = max_rows; }

  // What follows is under this variable.
  void begin(const std::string& name);

  void add(ResolvedTensor resolved);

  // Runs `work`, and gives a failure of it a row.
  void add_or_report(const std::string& name, const std::function<void()>& work);

  // A tensor that has no values yet, so that none go unchecked.
  void add_without_values(const std::string& name, const Error& error);

  void note_unsearched(const std::string& name);
  void note_unsearched(const std::string& name, std::string_view reason);
  void remark(const std::string& text);  // Once.

  // Ask before each visit, which it counts. After a yes, the rest of the variable counts as not searched.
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
  bool keeps_only_bad = false;

 private:
  struct Spent {
    std::int64_t visits = 0;
    std::int64_t healthy_rows = 0;
    std::int64_t other_rows = 0;
  };

  void add_row(const std::string& name, std::variant<Listed::Measured, Error> state);

  Job job_;
  Inventory inventory_;
  std::optional<std::int64_t> max_unmeasured_;
  std::string variable_;
  Spent in_variable_;
  Spent in_all_;
  std::int64_t unshown_ = 0;
  bool is_cut_ = false;
};

}  // namespace tensorloupe
