#include "core/io/pickle.h"

#include <fmt/core.h>

#include <map>

#include "core/base/text.h"

namespace tensorloupe::pickle {
namespace {

using Kind = Node::Kind;

// Enough for as many parameters as a file may have tensors.
constexpr std::uint64_t kMaxNodes = 12 * kMaxEntries;
constexpr std::uint64_t kMaxSteps = 64 * kMaxEntries;

class Machine {
 public:
  explicit Machine(Cursor& cursor) : cursor_(cursor) {}

  Graph run() && {
    for (std::uint64_t steps = 1;; ++steps) {
      at_most(kMaxSteps, steps, "steps in its pickle");
      at_most(kMaxNodes, stack_.size() + marks_.size(), "objects in its pickle");
      const std::uint8_t opcode = cursor_.byte();
      if (opcode == '.') break;
      if (!push_value(opcode) && !build(opcode) && !rearrange(opcode))
        throw damaged(fmt::format("its pickle has the opcode {:#04x}, which we do not read", opcode));
    }
    graph_.root = pop();
    return std::move(graph_);
  }

 private:
  using Nodes = std::vector<const Node*>;

  bool push_value(std::uint8_t opcode) {
    switch (opcode) {
      case 'N':  // NONE
        return push_shared(none_, {});
      case '}':   // EMPTY_DICT
      case 0x8f:  // EMPTY_SET
        return push({});
      case 0x88:  // NEWTRUE
      case 0x89:  // NEWFALSE
        return push_integer(opcode == 0x88 ? 1 : 0);
      case 'K':  // BININT1
      case 'M':  // BININT2
        return push_integer(static_cast<std::int64_t>(cursor_.word(opcode == 'K' ? 1 : 2)));
      case 'J':  // BININT
        return push_integer(cursor_.signed_word(4));
      case 'I':    // INT
      case 'L': {  // LONG
        const std::string digits = line();
        const auto number = parse_integer(std::string_view(digits).substr(0, digits.find('L')));
        return number ? push_integer(*number) : push({});
      }
      case 0x8a:  // LONG1
      case 0x8b:  // LONG4
        return push_long(cursor_.word(opcode == 0x8a ? 1 : 4));
      case 'G':  // BINFLOAT, which alone is big-endian
        return push(
            {.kind = Kind::Real, .number = static_cast<std::int64_t>(__builtin_bswap64(cursor_.word(8)))});
      case 'U':   // SHORT_BINSTRING
      case 0x8c:  // SHORT_BINUNICODE
        return push_text(cursor_.word(1));
      case 'T':  // BINSTRING
      case 'X':  // BINUNICODE
        return push_text(cursor_.word(4));
      case 'C':  // SHORT_BINBYTES
      case 'B':  // BINBYTES
        return push_blob(cursor_.word(opcode == 'C' ? 1 : 4));
      case 0x8d:  // BINUNICODE8
      case 0x8e:  // BINBYTES8
      case 0x96:  // BYTEARRAY8
        return push_blob(cursor_.word(8));
      case 'V':  // UNICODE
      case 'S':  // STRING
        throw Error(ErrorKind::BadFile,
                    "it was saved with pickle_protocol=0, which torch.load cannot read either",
                    "save it with the default protocol");
      case 'c': {  // GLOBAL
        const std::string module = line();
        return push_global(module, line());
      }
      default:
        return false;
    }
  }

  bool build(std::uint8_t opcode) {
    switch (opcode) {
      case ']':  // EMPTY_LIST
      case ')':  // EMPTY_TUPLE
        return push({Kind::Sequence});
      case 0x85:  // TUPLE1
      case 0x86:  // TUPLE2
      case 0x87:  // TUPLE3
        return push({.kind = Kind::Sequence, .items = pop(opcode - 0x84)});
      case 't':   // TUPLE
      case 0x91:  // FROZENSET
        return push({.kind = Kind::Sequence, .items = pop_to_mark()});
      case 'a':  // APPEND
        return extend(&Node::items, pop(1));
      case 'e':   // APPENDS
      case 0x90:  // ADDITEMS
        return extend(&Node::items, pop_to_mark());
      case 's':  // SETITEM
        return extend(&Node::pairs, pop(2));
      case 'u':  // SETITEMS
        return extend(&Node::pairs, pop_to_mark());
      case 0x93: {  // STACK_GLOBAL
        const Nodes names = pop(2);
        return push_global(names[0]->text, names[1]->text);
      }
      case 'R':     // REDUCE
      case 0x81:    // NEWOBJ
      case 0x92: {  // NEWOBJ_EX
        const Nodes parts = pop(opcode == 0x92 ? 3 : 2);
        return push({.kind = Kind::Call,
                     .function = parts[0],
                     .arguments = parts[1],
                     .state = opcode == 0x92 ? parts[2] : nullptr});
      }
      case 'b': {  // BUILD
        const Node* const state = pop();
        top().state = state;
        return true;
      }
      case 'Q':  // BINPERSID
        return push({.kind = Kind::Persistent, .items = pop(1)});
      default:
        return false;
    }
  }

  bool rearrange(std::uint8_t opcode) {
    switch (opcode) {
      case 0x80:  // PROTO
      case 0x95:  // FRAME
        cursor_.take(opcode == 0x80 ? 1 : 8);
        break;
      case '(':  // MARK
        marks_.push_back(stack_.size());
        break;
      case '0':  // POP
        pop();
        break;
      case '1':  // POP_MARK
        pop_to_mark();
        break;
      case 'q':  // BINPUT
      case 'r':  // LONG_BINPUT
        remember(cursor_.word(opcode == 'q' ? 1 : 4));
        break;
      case 0x94:  // MEMOIZE
        remember(memo_.size());
        break;
      case 'h':    // BINGET
      case 'j': {  // LONG_BINGET
        const std::uint64_t key = cursor_.word(opcode == 'h' ? 1 : 4);
        if (key >= memo_.size() || memo_[key] == nullptr) throw broken();
        stack_.push_back(memo_[key]);
        break;
      }
      default:
        return false;
    }
    return true;
  }

  static Error broken() { return damaged("its pickle refers to something that is not there"); }

  bool push(Node node) {
    at_most(kMaxNodes, graph_.nodes.size() + 1, "objects in its pickle");
    at_most(kMaxHeaderBytes, text_bytes_ += node.text.size(), "bytes of names");
    stack_.push_back(&graph_.nodes.emplace_back(std::move(node)));
    return true;
  }

  bool push_shared(Node*& known, Node node) {
    if (known != nullptr) {
      stack_.push_back(known);
    } else {
      push(std::move(node));
      known = stack_.back();
    }
    return true;
  }

  // Most of a checkpoint's objects are the same few lengths.
  bool push_integer(std::int64_t number) { return push_shared(integers_[number], {Kind::Integer, number}); }

  bool push_blob(std::uint64_t size) {
    graph_.blobs.push_back(cursor_.take(size));
    return push({Kind::Blob, std::ssize(graph_.blobs) - 1});
  }

  bool push_long(std::uint64_t size) {
    if (size <= 8) return push_integer(size == 0 ? 0 : cursor_.signed_word(static_cast<std::int64_t>(size)));
    cursor_.take(size);
    return push({});
  }

  bool push_text(std::uint64_t size) {
    return size > kMaxNameLength ? push_blob(size) : push({.kind = Kind::Text, .text = cursor_.name(size)});
  }

  bool push_global(const std::string& module, const std::string& name) {
    at_most(kMaxNameLength, module.size() + name.size(), "bytes in a name");
    return push({.kind = Kind::Global, .text = module + "." + name});
  }

  std::string line() {
    std::string text;
    for (std::uint8_t c = cursor_.byte(); c != '\n'; c = cursor_.byte()) {
      text += static_cast<char>(c);
      at_most(kMaxNameLength, text.size(), "bytes in a name");
    }
    return text;
  }

  Node& top() {
    if (stack_.empty()) throw broken();
    return *stack_.back();
  }

  Nodes pop(std::size_t count) {
    if (count > stack_.size()) throw broken();
    Nodes nodes(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return nodes;
  }
  const Node* pop() { return pop(1).front(); }

  Nodes pop_to_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) throw broken();
    Nodes nodes = pop(stack_.size() - marks_.back());
    marks_.pop_back();
    return nodes;
  }

  bool extend(Nodes Node::* list, const Nodes& more) {
    if (list == &Node::pairs && more.size() % 2 != 0) throw broken();
    Nodes& nodes = top().*list;
    nodes.insert(nodes.end(), more.begin(), more.end());
    return true;
  }

  // The keys count up, so none is far above the number of bytes before it.
  void remember(std::uint64_t key) {
    if (key > static_cast<std::uint64_t>(cursor_.position()) + UINT8_MAX) throw broken();
    if (key >= memo_.size()) memo_.resize(at_most(kMaxNodes, key + 1, "objects in its pickle"));
    memo_[key] = &top();
  }

  Cursor& cursor_;
  Graph graph_;
  std::vector<Node*> stack_;
  std::vector<std::size_t> marks_;
  std::vector<Node*> memo_;
  std::map<std::int64_t, Node*> integers_;
  Node* none_ = nullptr;
  std::uint64_t text_bytes_ = 0;
};

}  // namespace

Graph parse(Cursor& cursor) { return Machine(cursor).run(); }

}  // namespace tensorloupe::pickle
