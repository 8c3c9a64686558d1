#include "core/io/pickled_arrays.h"

#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>
#include <numeric>

#include "core/io/npy.h"
#include "core/tensor/layout.h"

namespace tensorloupe::pickle {
namespace {

bool is_call_of(const Node& node, std::string_view module, std::string_view function) {
  return node.kind == Node::Kind::Call && node.function->text.starts_with(module) &&
         node.function->text.ends_with(function);
}

bool is_array_state(const Node& node) {
  return node.kind == Node::Kind::Sequence && node.items.size() == 5 &&
         node.items[0]->kind == Node::Kind::Integer && node.items[1]->kind == Node::Kind::Sequence &&
         is_call_of(*node.items[2], "numpy.", ".dtype") && node.items[3]->kind == Node::Kind::Integer;
}

Error strange_array() { return damaged("its pickle describes an array in a way that NumPy does not"); }

struct ArrayParts {
  const Node* data;
  const Node* dtype;
  const Node* shape;
  Order order;
  const Node* axes = nullptr;
};

std::optional<ArrayParts> parts_of(const Node& array) {
  if (is_call_of(array, "numpy.", "._frombuffer")) {
    const std::vector<const Node*>& items = array.arguments->items;
    if (items.size() < 4 || !is_call_of(*items[1], "numpy.", ".dtype")) return std::nullopt;
    return ArrayParts{items[0], items[1], items[2], items[3]->text == "F" ? Order::F : Order::C,
                      items[3]->text == "K" && items.size() > 4 ? items[4] : nullptr};
  }
  const Node& state = array.state != nullptr ? *array.state : array;
  if (!is_array_state(state)) return std::nullopt;
  return ArrayParts{state.items[4], state.items[2], state.items[1],
                    state.items[3]->number != 0 ? Order::F : Order::C};
}

// "f4"; or the class of one of ml_dtypes' types.
std::string_view code_of(const ArrayParts& parts) {
  const std::vector<const Node*>& arguments = parts.dtype->arguments->items;
  return arguments.empty() ? std::string_view() : arguments.front()->text;
}

const Dtype& dtype_of(const ArrayParts& parts) {
  constexpr std::string_view kModule = "ml_dtypes.";
  const std::string_view code = code_of(parts);
  const Dtype* const dtype =
      code.starts_with(kModule) ? find_dtype(code.substr(kModule.size())) : npy::dtype_of_code(code);
  if (dtype != nullptr && dtype->block == nullptr && !dtype->is_string()) return *dtype;
  throw Error(ErrorKind::Unsupported,
              fmt::format("it is a NumPy array of '{}', not of plain numbers", code.substr(0, 40)),
              "save a numeric array, such as a.astype('float32')");
}

Shape integers_in(const Node& tuple) {
  at_most(kMaxRank, tuple.items.size(), "axes");
  Shape numbers;
  for (const Node* item : tuple.items) {
    if (item->kind != Node::Kind::Integer || item->number < 0) throw strange_array();
    numbers.push_back(item->number);
  }
  return numbers;
}

// The node that has the bytes, or their text.
const Node* stored_form(const Node& data) {
  const bool is_encoded = is_call_of(data, "_codecs.", ".encode") && !data.arguments->items.empty();
  return is_encoded ? data.arguments->items.front() : &data;
}

Bytes bytes_in(const Graph& graph, const Node& node) {
  if (node.kind == Node::Kind::Blob) return graph.blobs.at(node.number);
  const std::span<const std::byte> text = std::as_bytes(std::span(node.text));
  return Bytes(std::vector(text.begin(), text.end()));
}

// Each character of the UTF-8 stands for a byte.
Bytes from_latin1(const Bytes& text, Job& job) {
  TemporaryFile spool;
  job.begin_pass(text.size());
  for (std::int64_t at = 0; at < text.size();) {
    // The last character may end one byte after the block.
    std::string block = text.part(at, std::min<std::int64_t>(kBlockBytes + 1, text.size() - at)).text();
    job.checkpoint(std::ssize(block));
    auto next = block.begin();
    auto out = block.begin();
    try {
      while (next != block.end() && next - block.begin() < kBlockBytes) {
        const char32_t character = utf8::next(next, block.end());
        if (character > 0xff) throw strange_array();
        *out++ = static_cast<char>(character);
      }
    } catch (const utf8::exception&) {
      throw strange_array();
    }
    spool.write(std::string_view(block.begin(), out));
    at += next - block.begin();
  }
  return std::move(spool).finish();
}

ArrayParts required_parts(const Node& array) {
  if (const std::optional<ArrayParts> parts = parts_of(array)) return *parts;
  if (!is_call_of(array, "numpy.", "._mareconstruct")) throw strange_array();
  throw Error(ErrorKind::Unsupported, "it is a masked array", "save a.filled()");
}

TensorView view_of(const ArrayParts& parts, const Bytes& data) {
  const Dtype& dtype = dtype_of(parts);
  TensorView view(data.memory(), data.range().begin, dtype,
                  packed_axes(integers_in(*parts.shape), dtype.byte_size, parts.order));
  if (parts.axes == nullptr) return view;
  const Shape order = integers_in(*parts.axes);
  Shape all(view.rank());
  std::iota(all.begin(), all.end(), 0);
  if (!std::ranges::is_permutation(order, all)) throw strange_array();
  return permuted(view, order);
}

TensorView open_array(const Graph& graph, const Node& array, Job& job) {
  const ArrayParts parts = required_parts(array);
  const Node& stored = *stored_form(*parts.data);
  const Node* const state = parts.dtype->state;
  const bool is_big = state != nullptr && state->items.size() > 1 && state->items[1]->text == ">";
  const Bytes data =
      &stored == parts.data ? bytes_in(graph, stored) : from_latin1(bytes_in(graph, stored), job);
  TensorView view = view_of(parts, data.in_order(is_big ? std::endian::big : std::endian::little));
  if (view.byte_count() != data.size()) throw strange_array();
  return view;
}

}  // namespace

bool is_array(const Node& node) {
  return is_call_of(node, "numpy.", "._reconstruct") || is_call_of(node, "numpy.", "._frombuffer") ||
         is_call_of(node, "numpy.", "._mareconstruct") || is_array_state(node);
}

const Node* objects_of(const Node& array) {
  const std::optional<ArrayParts> parts = parts_of(array);
  return parts && code_of(*parts).starts_with('O') ? parts->data : nullptr;
}

bool has_numbers(const Node& array) {
  const std::optional<ArrayParts> parts = parts_of(array);
  const std::string_view code = parts ? code_of(*parts) : "";
  return code.find_first_of("OSUMm") != 0 || code.find('.') != std::string_view::npos;
}

Entry array_entry(std::string name, const std::shared_ptr<const Graph>& graph, const Node& array, Job& job) {
  return {.name = std::move(name),
          .open = [graph, &array, &job](const Dtype*) { return open_array(*graph, array, job); },
          .outline =
              [graph, &array] {
                return Outline::of(view_of(required_parts(array), Bytes(std::vector<std::byte>())));
              }};
}

bool is_nested_file(const Graph& graph, const Node& node) {
  const Node& stored = *stored_form(node);
  if (stored.kind != Node::Kind::Blob && &stored == &node) return false;
  const Bytes bytes = bytes_in(graph, stored);
  constexpr std::int64_t kShortest = 64;
  if (bytes.size() < kShortest) return false;
  std::string head = bytes.part(0, kShortest).text();
  if (&stored != &node && head.starts_with('\xc2')) head.erase(0, 1);
  return head.starts_with("PK\3\4") || head.starts_with(npy::kMagic) ||
         (head[0] == '\x80' && head[1] >= 2 && head[1] <= 5) || head.find("{\"") == 8 ||
         (&stored != &node && head.find("{\"") == 9);
}

}  // namespace tensorloupe::pickle
