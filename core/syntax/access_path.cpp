#include "core/syntax/access_path.h"

#include <algorithm>
#include <utility>

#include "core/base/text.h"
#include "core/syntax/syntax.h"

namespace tensorloupe {
namespace {

AccessPath::Source source_of(const Expr& head) {
  using enum AccessPath::Source;
  if (head.kind == Expr::Kind::File || file_part(head.text)) return File;
  if (head.text.starts_with('@')) return Named;
  if (python_part(head.text)) return Python;
  return parse_address(head.text) ? Address : Program;
}

// Moves the subscript that the tree ends with to its root. False if there is none.
bool raise_last_subscript(Expr& tree) {
  if (tree.kind == Expr::Kind::Subscript) return true;
  if (tree.children.empty() || tree.last().text.end() != tree.text.end() ||
      !raise_last_subscript(tree.children.back()))
    return false;
  Expr subscript = std::move(tree.children.back());
  subscript.text = tree.text;
  subscript.is_plain = false;
  tree.children.back() = std::move(subscript.children.front());
  tree.text = trim({tree.text.begin(), tree.last().text.end()});
  subscript.children.front() = std::move(tree);
  tree = std::move(subscript);
  return true;
}

}  // namespace

std::size_t AccessPath::leading_indices() const {
  return std::ranges::find_if_not(subscripts, &Expr::is_single_index) - subscripts.begin();
}

AccessPath access_path(const Expr& tree, std::size_t most_subscripts) {
  const bool has_prefix = (tree.is_prefix("*") || tree.is_prefix("&")) && tree.first().is_plain;
  AccessPath path{.prefix = has_prefix ? tree.symbol[0] : '\0', .object = has_prefix ? &tree.first() : &tree};
  if (!path.object->is_plain && tree.text.ends_with(']')) {
    const auto copy = std::make_shared<Expr>(tree);
    for (Expr* at = copy.get(); most_subscripts > 0 && raise_last_subscript(*at); --most_subscripts)
      at = &at->children.front();
    path.object = copy.get();
    path.regrouped = copy;
  }
  for (; path.object->kind == Expr::Kind::Subscript; path.object = &path.object->first())
    path.subscripts.push_back(path.object);
  std::ranges::reverse(path.subscripts);
  for (path.head = path.object; path.head->is_plain && path.head->is_step();) path.head = &path.head->first();
  path.source = source_of(*path.head);
  return path;
}

}  // namespace tensorloupe
