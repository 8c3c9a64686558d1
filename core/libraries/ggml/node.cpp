#include "core/libraries/ggml/node.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/abi/aarch64_code.h"
#include "core/adapters/kit/declared.h"
#include "core/base/text.h"
#include "core/host/debugger.h"

namespace tensorloupe::ggml {
namespace {

constexpr std::int64_t kMaxNodes = 1 << 20;
constexpr std::int64_t kMaxOps = 160;

// For a target without debug info.
TypePtr known_layout(const Machine& machine) {
  const TypePtr pointer = pointer_type(declared_type("ggml_tensor"), machine);
  const TypePtr bytes = declared_type("array");
  return record_type("ggml_tensor", 336,
                     {{"type", 0, integer_type(4)},
                      {"buffer", 8, pointer},
                      {"ne", kLengthsOffset, bytes},
                      {"nb", kStepsOffset, bytes},
                      {"op", kOpOffset, integer_type(4)},
                      {"op_params", 84, bytes},
                      {"flags", kFlagsOffset, integer_type(4)},
                      {"src", kSourcesOffset, bytes},
                      {"view_src", 232, pointer},
                      {"view_offs", 240, integer_type(8)},
                      {"data", kDataOffset, pointer},
                      {"name", 256, bytes},
                      {"extra", 320, pointer}});
}

std::optional<Address> op_names(const Scope& scope) {
  if (const std::optional<Address> table = scope.symbols->find_symbol("GGML_OP_NAME")) return table;
  const std::optional<Address> function =
      scope.debugger != nullptr ? scope.debugger->find_function("ggml_op_name") : std::nullopt;
  return function ? table_indexed_by(*function, *scope.memory) : std::nullopt;
}

// x86-64 finds it with a `lea`.
std::optional<Address> table_in_lea(Address place, Memory& memory) {
  if ((memory.read_unsigned(place, 3) & 0xc7ffff) != 0x058d48) return std::nullopt;
  return place + (7 + memory.read_signed(place + 3, 4));
}

// aarch64 takes its page, and adds the constants in each `add` and `ldr` until it returns.
std::optional<Address> table_in_adrp(Address place, Memory& memory) {
  constexpr std::uint32_t kReturn = 0xd65f03c0;
  constexpr std::uint32_t kStackPointer = 31;
  const auto instruction_at = [&](std::int64_t count) {
    return static_cast<std::uint32_t>(memory.read_unsigned(place + (count * aarch64::kInstructionBytes), 4));
  };
  if (place.value % aarch64::kInstructionBytes != 0) return std::nullopt;
  std::optional<Address> table = aarch64::address_made_by(instruction_at(0), place);
  for (std::int64_t count = 1; table && count < 8; ++count) {
    const std::uint32_t next = instruction_at(count);
    if (next == kReturn) return table;
    const std::uint32_t kind = aarch64::field(next, 5, 5) == kStackPointer ? 0 : next & 0xffc00000;
    table = *table + (aarch64::field(next, 10, 12) * (kind == 0x91000000   ? 1
                                                      : kind == 0xf9400000 ? kWord
                                                                           : 0));
  }
  return std::nullopt;
}

}  // namespace

std::optional<Address> table_indexed_by(Address function, Memory& memory) {
  std::optional<Address> table;
  for (const auto find : {table_in_lea, table_in_adrp}) {
    for (std::int64_t at = 0; !table && at < 32; ++at) {
      attempt([&] {
        const std::optional<Address> found = find(function + at, memory);
        if (found && !name_in_table(*found, 0, memory).empty()) table = found;
      });
    }
  }
  return table;
}

std::string name_in_table(Address table, std::int64_t code, Memory& memory) {
  if (code < 0 || code >= kMaxOps) return "";
  std::string name;
  attempt([&] {
    name = memory.read_text(memory.read_pointer(table + (code * memory.machine().pointer_size)), kNameBytes);
  });
  // Past the table's end lies anything.
  return name == uppercase(name) && std::ranges::all_of(name, is_word_character) ? name : "";
}

Node::Node(const Value& object) : value_(object.defined()) {
  if (!is_only_declared(value_)) return;
  if (word() == 8) value_ = object.part(known_layout(object.program()->machine()), 0);
  const Address source = value_.member("view_src").pointer();
  const std::int64_t offset = value_.member("view_offs").integer();
  const bool agrees =
      source.is_null() ? offset == 0 : data().is_null() || at(source).data() + offset == data();
  if (!agrees || std::ranges::any_of(name(), [](unsigned char byte) { return byte < ' '; })) {
    throw Error(ErrorKind::Unsupported,
                "it fits no known layout: it is damaged, or from a ggml that we do not know",
                "build one file that uses ggml.h with -g");
  }
}

Node Node::owner() const {
  const Address source = value_.member("view_src").pointer();
  return source.is_null() ? *this : at(source);
}

std::string Node::op() const {
  const Value op = value_.member("op");
  const std::int64_t code = op.integer();
  if (code == 0) return "NONE";
  if (const auto name = op.type()->enumerator_name(code))
    return name->substr(name->starts_with("GGML_OP_") ? 8 : 0);
  const std::optional<Address> table = op_names(value_.scope());
  const std::string name = table ? name_in_table(*table, code, *value_.program()) : "";
  return name.empty() ? fmt::format("op {}", code) : name;
}

std::vector<Address> Node::source_addresses() const {
  const Value list = value_.member("src");
  std::vector<Address> addresses(list.info().length.value_or(kMaxSources));
  for (std::int64_t i = 0; i < std::ssize(addresses); ++i)
    addresses[i] = value_.home()->read_pointer(list.address() + (i * word()));
  return addresses;
}

std::vector<std::string> Node::sources() const {
  std::vector<std::string> names;
  for (const Address source : source_addresses()) {
    if (!source.is_null()) names.push_back(at(source).name());
  }
  return names;
}

std::optional<std::int64_t> Node::axis_of_blocks() const {
  constexpr int kMaxSteps = 64;
  std::array<std::int64_t, kMaxDims> moved{0, 1, 2, 3};
  Node node = *this;
  for (int step = 0; step < kMaxSteps && !node.op().starts_with("op "); ++step) {
    if (node.op() != "PERMUTE" && node.op() != "TRANSPOSE") return moved[0];
    const Shape axes =
        node.op() == "PERMUTE"
            ? read_shape(*node.value_.home(), node.value_.member("op_params").address(), kMaxDims, 4)
            : Shape{1, 0, 2, 3};
    if (!std::ranges::is_permutation(axes, Shape{0, 1, 2, 3})) break;
    moved = {moved.at(axes[0]), moved.at(axes[1]), moved.at(axes[2]), moved.at(axes[3])};
    node = at(node.value_.home()->read_pointer(node.value_.member("src").address()));
  }
  return std::nullopt;
}

std::string Node::backend() const {
  const std::optional<Value> member = owner().value_.find_member("buffer");
  const Address buffer = member ? member->pointer() : Address{};
  if (buffer.is_null()) return "cpu";
  constexpr std::string_view kPrefix = "ggml_backend_";
  const std::string function =
      value_.scope().symbols->symbol_at(value_.program()->read_pointer(buffer + word())).value_or("");
  const std::size_t start = function.find(kPrefix);
  if (start == std::string::npos) return "";
  return function.substr(start + kPrefix.size(),
                         function.find('_', start + kPrefix.size()) - start - kPrefix.size());
}

bool is_view(std::string_view op) {
  return op == "NONE" || op == "RESHAPE" || op == "VIEW" || op == "PERMUTE" || op == "TRANSPOSE";
}

NodeList nodes_of(const Value& graph) {
  Memory& header = *graph.home();
  const std::int64_t word = header.machine().pointer_size;
  const Shape counts = read_shape(header, graph.address(), 3, 4);
  // A view of a part of a graph has a size of 0.
  if (counts[1] < 0 || counts[1] > kMaxNodes || counts[2] < 0 || (counts[0] != 0 && counts[0] < counts[1]))
    throw invalid_object(graph, "it has more nodes than room for them");
  return {header.read_pointer(graph.address() + (divide_up(12, word) * word)), counts[1]};
}

}  // namespace tensorloupe::ggml
