#pragma once

#include <deque>

#include "core/io/cursor.h"

// Python's pickle, protocols 1 to 5, as data. Nothing in it is imported or called: a call is only a node.
namespace tensorloupe::pickle {

struct Node {
  enum class Kind : std::uint8_t { Other, Integer, Real, Text, Blob, Sequence, Global, Call, Persistent };
  Kind kind = Kind::Other;
  std::int64_t number = 0;  // A bool is an integer. Of a real, its bits. Of a blob, its place in `blobs`.
  std::string text;         // Of a global, "module.name".

  // Of a call: the function, and the tuple of its arguments. Either may be null for another kind.
  const Node* function = nullptr;
  const Node* arguments = nullptr;
  const Node* state = nullptr;  // What the object was then given for its attributes.

  // The items of a list, a tuple, a set or any other object that was given some; a persistent id.
  std::vector<const Node*> items;

  // The keys and values, in turn, of a dict or of any other object that was given some.
  std::vector<const Node*> pairs;
};

// The nodes may refer to each other in cycles.
struct Graph {
  std::deque<Node> nodes;
  std::vector<Bytes> blobs;  // Those of bytes objects, and of texts that are too long for a name.
  const Node* root = nullptr;
};

// Leaves the cursor after the pickle's end.
Graph parse(Cursor& cursor);

}  // namespace tensorloupe::pickle
