#pragma once

#include <set>

#include "core/format/inventory_text.h"
#include "core/operand/open_context.h"
#include "core/operand/type_filter.h"

namespace tensorloupe {

// Whether a name matches a pattern of *, ? and [...], which may be in quotes.
bool matches_glob(std::string_view pattern, const std::string& name);

std::string unsearched_remark(const Inventory& inventory);

// Finds tensors and measures them. Whatever cannot be read gets a row that says why.
class TensorFinder {
 public:
  // `glob` keeps only the tensors whose own name matches, or whose expression does if they have none.
  TensorFinder(const OpenContext& context, std::optional<std::string> glob)
      : context_(context), glob_(std::move(glob)), job_(context.job()) {}

  // For a caller who reads the values later. The rows then have empty statistics.
  void skip_measuring(std::int64_t max_rows) {
    measures_ = false;
    max_rows_ = max_rows;
  }

  // Its variables, with their members and elements.
  void add_frame(const Frame& frame);

  // The rows from here on are of that thread, and `add_python_frames` searches it.
  void enter_thread(std::int64_t id) { thread_ = id; }
  void add_python_frames();

  // The named views that lead to a tensor in the selected frame.
  void add_views();

  // Whatever is in a file, or under a value. Throws if the operand leads nowhere.
  void add_operand(const Operand& operand);

  Inventory finish() &&;

  // Instead of that, for a search in several parts.
  void move_into(Inventory& all);

 private:
  void visit(const Value& object, const std::string& name, int depth);
  void visit_reading(const Reading& reading, const Value& value, const std::string& name, int depth);
  void visit_members(const Value& record, const std::string& prefix, int depth);
  void visit_entries(const Value& map, const std::string& name, int depth);

  // `find` gives an object that holds no tensor that we can find, and may lead to numbers all the same.
  void note_unsearched(const TypePtr& type, const std::function<Value()>& find, const std::string& name,
                       int depth);
  void note_unsearched(const std::string& name);

  // Runs `work`, and gives a failure of it a row.
  void add_or_report(const std::string& name, const std::function<void()>& work);
  void add(ResolvedTensor resolved);
  bool is_full();

  const OpenContext& context_;
  std::optional<std::string> glob_;
  Job job_;
  Inventory inventory_;
  std::optional<std::int64_t> thread_;
  std::int64_t frame_ = 0;
  std::string function_;
  std::int64_t visits_ = 0;
  std::int64_t max_rows_ = 1 << 14;
  bool measures_ = true;
  bool is_cut_ = false;
  TypeFilter holders_;
  std::set<std::pair<Address, std::string>> visited_;
};

}  // namespace tensorloupe
