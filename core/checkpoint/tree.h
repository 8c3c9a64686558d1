#pragma once

#include <deque>

#include "core/checkpoint/listing.h"

namespace tensorloupe::checkpoint {

// A checkpoint as a tree of its dotted names. Numbered neighbours that are alike and not bad are folded into
// one.
class Tree {
 public:
  Tree(bool with_statistics, int precision) : with_statistics_(with_statistics), precision_(precision) {}

  void add(const ListedEntry& entry);

  // Whole lines.
  std::string text() &&;

 private:
  struct Leaf {
    std::string name;
    std::string dtype;  // Of a fold, each with "|" between.
    std::string shape;
    std::int64_t bytes = 0;
    std::int64_t elements = 0;
    std::optional<std::pair<double, double>> range;
    std::string remark;
    char mark = ' ';
    std::size_t shown = 0;  // How much of its name the rows above it have.

    std::string_view rest() const { return std::string_view(name).substr(std::min(shown, name.size())); }
    std::string_view next_part() const { return rest().substr(0, rest().find('.')); }
    bool ends_after_part() const { return rest().find('.') == std::string_view::npos; }
  };
  using Leaves = std::span<Leaf*>;

  static Leaves take_group(Leaves& leaves);
  static bool fold_into(Leaves first, Leaves next);
  TableRow with_size(TableRow row, Leaves leaves) const;
  void add_rows(Leaves leaves, const std::string& indent);
  void add_group(Leaves group, std::string label, std::int64_t copies, const std::string& indent);

  bool with_statistics_;
  int precision_;
  bool is_quantized_ = false;
  std::deque<Leaf> leaves_;
  Table table_{2};
};

}  // namespace tensorloupe::checkpoint
