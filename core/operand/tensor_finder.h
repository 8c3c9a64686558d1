#pragma once

#include "core/operand/found_tensors.h"
#include "core/operand/object_search.h"

namespace tensorloupe {

// Finds tensors and measures them. Whatever cannot be read gets a row that says why.
class TensorFinder {
 public:
  // `glob` keeps only the tensors whose own name matches, or whose expression does if they have none.
  TensorFinder(const OpenContext& context, std::optional<std::string> glob)
      : context_(context), found_(context, std::move(glob)), objects_(found_) {}

  // For a caller who reads the values later. The rows then have empty statistics.
  void skip_measuring(std::int64_t max_rows) { found_.skip_measuring(max_rows); }

  // A gradient then gets a row after its tensor's.
  void include_gradients() { found_.takes_gradients = true; }

  // The others are only counted.
  void keep_only_bad() { found_.keeps_only_bad = true; }

  void note_unsearched(const std::string& name, std::string_view reason) {
    found_.note_unsearched(name, reason);
  }

  // Its variables, with their members and elements.
  void add_frame(const Frame& frame);

  // The rows from here on are of that thread.
  void enter_thread(std::int64_t id) { found_.place.thread = id; }

  // Those of the frame that `py:NAME` looks in first; or of all the user's own frames in the selected thread.
  void add_python_locals();
  void add_python_frames();

  // The named views that lead to a tensor in the selected frame.
  void add_views();

  // Whatever is in a file, or under a value. Throws if the operand leads nowhere.
  void add_operand(const Operand& operand);

  Inventory finish() &&;

  // Instead of that, for a search in several parts.
  void move_into(Inventory& all) { found_.move_into(all); }

 private:
  void add_file(const Operand& operand);
  void add_object(const Operand& operand);

  const OpenContext& context_;
  FoundTensors found_;
  ObjectSearch objects_;
};

}  // namespace tensorloupe
