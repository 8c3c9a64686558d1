#pragma once

#include <memory>

#include "core/syntax/parser.h"

namespace tensorloupe {

// The parts of an operand's tree, which they point into. `*model.layers[i].w[0, :]` has the prefix '*', the
// object `model.layers[i].w` with the head `model`, and one trailing subscript.
struct AccessPath {
  enum class Source : std::uint8_t { Program, Address, Named, File, Python };

  char prefix = 0;  // '*', '&' or none.
  const Expr* object = nullptr;
  const Expr* head = nullptr;             // All of the object, unless that is plain.
  std::vector<const Expr*> subscripts;    // The text of each starts with the object.
  Source source = Source::Program;        // By how the head starts: 0x…, @, file: or py:.
  std::shared_ptr<const Expr> regrouped;  // A copy of the tree, if the subscripts had to move.

  // How many of the subscripts, from the first on, are single indices.
  std::size_t leading_indices() const;
};

// Unless the tree is plain, the object is all before the trailing subscripts, so `p + n[:4]` is `(p +
// n)[:4]`. It keeps all but the last `most_subscripts` of them.
AccessPath access_path(const Expr& tree, std::size_t most_subscripts = kMaxExpressionLength);

}  // namespace tensorloupe
