// ggml. docs/types.md lists the versions checked.
//
//   ggml_tensor  type; buffer; ne[4] and nb[4], fastest first and in bytes; op; src[]; view_src; data; name;
//                extra
//   ggml_cgraph  three ints (size, n_nodes, n_leafs), then a pointer to the nodes. No public header has it.
#pragma once

#include "core/adapters/kit/fields.h"

namespace tensorloupe::ggml {

inline constexpr std::int64_t kMaxDims = 4;
inline constexpr std::int64_t kMaxSources = 10;
inline constexpr std::int64_t kNameBytes = 64;
inline constexpr std::int64_t kComputeFlag = 16;

// In a ggml_tensor on a 64-bit target, as it has been since late 2024.
inline constexpr std::int64_t kLengthsOffset = 16;
inline constexpr std::int64_t kStepsOffset = 48;
inline constexpr std::int64_t kOpOffset = 80;
inline constexpr std::int64_t kFlagsOffset = 148;
inline constexpr std::int64_t kSourcesOffset = 152;
inline constexpr std::int64_t kDataOffset = 248;

class Node {
 public:
  explicit Node(const Value& object);

  const Value& value() const { return value_; }
  Address data() const { return value_.member("data").pointer(); }
  std::string name() const { return value_.home()->read_text(value_.member("name").address(), kNameBytes); }
  std::int64_t type() const { return value_.member("type").integer(); }
  Shape lengths() const { return read_shape(*value_.home(), value_.member("ne").address(), kMaxDims, 8); }
  Shape steps() const { return read_shape(*value_.home(), value_.member("nb").address(), kMaxDims, word()); }

  // The tensor that owns the memory. A view's source is never a view itself.
  Node owner() const;

  // The numbers change with nearly every release, so only the program can name them.
  std::string op() const;

  // With a null for each that is absent.
  std::vector<Address> source_addresses() const;
  std::vector<std::string> sources() const;

  // The axis, counted from the fastest, that a permutation has moved the first one to. Absent if the program
  // does not name its operations.
  std::optional<std::int64_t> axis_of_blocks() const;

  // From the name of its buffer's get_base function: "cpu", "cuda", "vk". Empty if that has no symbol.
  std::string backend() const;

 private:
  struct Trusted {};
  Node(Value value, Trusted /*layout*/) : value_(std::move(value)) {}

  std::int64_t word() const { return value_.program()->machine().pointer_size; }
  Node at(Address address) const { return {Value(value_.type(), value_.scope(), address), Trusted{}}; }

  Value value_;
};

// A stripped library still exports the functions that index its tables of names, such as ggml_op_name.
std::optional<Address> table_indexed_by(Address function, Memory& memory);

// Empty if what is there is no name.
std::string name_in_table(Address table, std::int64_t code, Memory& memory);

// Whether a node of that op only looks at another's memory.
bool is_view(std::string_view op);

// A graph's array of pointers.
struct NodeList {
  Address first;
  std::int64_t count;
};
NodeList nodes_of(const Value& graph);

// For a tensor that owns its memory, and whose `extra` is set: a memory with its bytes, at their addresses,
// as they were before its backend repacked them. Throws unless that is one of the CPU backend's known ways.
std::shared_ptr<Memory> before_repacking(const Node& owner, const Dtype& dtype);

// The objects that are lists of ggml's tensors.
Reading read_graph(const Value& object);
Reading read_llama_model(const Value& model);
Reading read_llama_context(const Value& context);

}  // namespace tensorloupe::ggml
