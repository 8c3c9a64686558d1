#pragma once

#include "core/files/file_formats.h"
#include "core/syntax/access_path.h"
#include "core/syntax/indices.h"
#include "core/syntax/syntax.h"
#include "core/tensor/view_options.h"

namespace tensorloupe {

// The view options, as they were typed. docs/commands.md has their meaning.
struct OperandOptions {
  std::optional<std::string> shape;
  std::optional<std::string> dtype;
  std::optional<std::string> strides;
  std::optional<std::string> order;
  bool grad = false;
  std::optional<std::string> as;
  std::optional<std::string> format;
  bool copy = false;
  bool raw = false;

  // As on a command line, with a space before each.
  std::string text() const;
};

// A tensor as the user named it, with the options that describe it. It is parsed once, and nothing in it has
// been evaluated, so it serves in any frame and in any run.
class Operand {
 public:
  // Throws for all that is wrong whatever the program.
  explicit Operand(std::string text, OperandOptions options = {});

  // A part of another operand, which must outlive this one.
  Operand(const Expr& part, OperandOptions options);

  const std::string& text() const { return *text_; }
  const Expr& tree() const { return *tree_; }
  const AccessPath& path() const { return path_; }

  // Whether it has an operator or a function that may be ours.
  bool has_formula() const { return has_formula_; }

  // The same text with no formula: its operators and functions are the debugger's.
  Operand without_formula() const;

  const OperandOptions& options() const { return *options_; }

  // --dtype and --order.
  const ViewOptions& literal_options() const { return literal_options_; }
  ReadOptions read_options() const { return {format_, options_->raw}; }

  // An integer expression for each axis.
  using Numbers = std::optional<std::vector<Expr>>;
  const Numbers& shape() const { return shape_; }
  const Numbers& strides() const { return strides_; }

 private:
  void analyze();

  // Shared, since the trees and the path point into them.
  std::shared_ptr<const std::string> text_;
  std::shared_ptr<const OperandOptions> options_;
  std::shared_ptr<const Expr> tree_;

  AccessPath path_;
  bool has_formula_ = false;
  ViewOptions literal_options_;
  const Format* format_ = nullptr;
  Numbers shape_;
  Numbers strides_;
};

// "2,3", and also "[2, 3]" or "(2, 3)", as a shape is printed here or by Python. "[]" is rank 0.
std::vector<Expr> listed_numbers(std::string_view option, const Expr& list);

}  // namespace tensorloupe
