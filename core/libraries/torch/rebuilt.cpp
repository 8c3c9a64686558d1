#include "core/libraries/torch/rebuilt.h"

#include <fmt/core.h>

#include "core/libraries/torch/values.h"
#include "core/scan/engine/edge_items.h"
#include "core/tensor/packed.h"

namespace tensorloupe::torch {
namespace {

using pickle::Node;
using Kind = Node::Kind;

// `arguments` are those of _rebuild_tensor, _v2 or _v3.
TensorView dense(const Node& arguments, bool has_dtype, const Storages& storages) {
  const Storage storage(item(arguments, 0, Kind::Persistent));
  const std::string dtype_name = has_dtype ? item(arguments, 6, Kind::Global).text : "";
  const bool has_pairs = dtype_name == "torch.float4_e2m1fn_x2";
  const Dtype* const dtype =
      !has_dtype || has_pairs ? storage.dtype : find_dtype(dtype_name.substr(dtype_name.find('.') + 1));
  if (dtype == nullptr || dtype->block != nullptr)
    throw Error(ErrorKind::Unsupported, "cannot decode " + dtype_name, "save it as float32");

  const std::size_t flags = has_dtype ? 7 : 6;
  if (arguments.items.size() > flags && !arguments.items[flags]->pairs.empty()) {
    throw Error(ErrorKind::Unsupported,
                "it is a conjugate or negative view, whose stored values are not its own",
                "save t.resolve_conj().resolve_neg()");
  }
  const Shape shape = lengths_in(item(arguments, 2, Kind::Sequence));
  const Shape strides = lengths_in(item(arguments, 3, Kind::Sequence));
  if (shape.size() != strides.size()) throw malformed();
  const bool is_empty = std::ranges::count(shape, 0) != 0;
  const Bytes data = storage.bytes(storages).from(
      is_empty ? 0 : checked_multiply(item(arguments, 1, Kind::Integer).number, dtype->byte_size));
  const TensorView view = data.checked(
      {data.memory(), data.range().begin, *dtype, strided_axes(shape, strides, dtype->byte_size)});
  return has_pairs && dtype->byte_size == 1 ? unpacked(view, dtype_named("float4_e2m1fn")) : view;
}

TensorView dense_part(const Node& call, const Storages& storages) {
  if (call.kind != Kind::Call || !call.function->text.starts_with("torch._utils._rebuild_tensor"))
    throw malformed();
  return rebuilt(call.function->text, *call.arguments, storages);
}

// (_get_layout("torch.sparse_coo"), (the parts, torch.Size((lengths)), ...))
TensorView sparse(const Node& arguments, const Storages& storages) {
  const std::string& layout = item(*item(arguments, 0, Kind::Call).arguments, 0, Kind::Text).text;
  const Node& data = item(arguments, 1, Kind::Sequence);
  const std::size_t count = layout == "torch.sparse_coo" ? 2 : 3;
  std::vector<TensorView> parts;
  parts.reserve(count);
  while (parts.size() < count) parts.push_back(dense_part(item(data, parts.size(), Kind::Call), storages));
  const Shape shape = lengths_in(item(*item(data, count, Kind::Call).arguments, 0, Kind::Sequence));
  return sparse_tensor(layout.substr(layout.find('.') + 1), shape, parts);
}

// The four first arguments of a dense tensor, and (scheme, scale, zero point) or (scheme, scales, zero
// points, axis)
TensorView quantized(const Node& arguments, const Storages& storages) {
  Node plain = arguments;
  const Node& scheme = item(arguments, 4, Kind::Sequence);
  plain.items.resize(4);
  const TensorView stored = dense(plain, false, storages);
  if (scheme.items.size() == 3) {
    return dequantized(stored, {std::bit_cast<double>(item(scheme, 1, Kind::Real).number)},
                       {static_cast<double>(item(scheme, 2, Kind::Integer).number)}, std::nullopt);
  }
  const std::int64_t axis = item(scheme, 3, Kind::Integer).number;
  if (axis < 0 || axis >= stored.rank() || !stored.is_dense()) throw malformed();
  const auto parameters = [&](std::size_t position) {
    const TensorView view = dense_part(*scheme.items[position], storages);
    if (view.shape() != Shape{stored.axes()[axis].length}) throw malformed();
    return mapped(read_all_items(view).values, [](const Scalar& value) { return to_double(value); });
  };
  return dequantized(stored, parameters(1), parameters(2), axis);
}

}  // namespace

Error malformed() { return damaged("its pickle describes a tensor in a way that torch.save does not"); }

const Node& item(const Node& node, std::size_t index, Kind kind) {
  if (index >= node.items.size() || node.items[index]->kind != kind) throw malformed();
  return *node.items[index];
}

Shape lengths_in(const Node& tuple) {
  Shape lengths(at_most(kMaxRank, tuple.items.size(), "axes"));
  for (std::size_t i = 0; i < lengths.size(); ++i) lengths[i] = item(tuple, i, Kind::Integer).number;
  if (std::ranges::any_of(lengths, [](std::int64_t length) { return length < 0; })) throw malformed();
  return lengths;
}

Storage::Storage(const Node& persistent) {
  const Node& id = item(persistent, 0, Kind::Sequence);
  key = item(id, 2, Kind::Text).text;
  length = item(id, 4, Kind::Integer).number;
  if (id.items.size() > 5 && id.items[5]->kind != Kind::Other) throw malformed();

  using Row = std::pair<std::string_view, std::string_view>;
  constexpr auto kClasses = std::to_array<Row>({
      {"Float", "float32"},
      {"Double", "float64"},
      {"Half", "float16"},
      {"BFloat16", "bfloat16"},
      {"Long", "int64"},
      {"Int", "int32"},
      {"Short", "int16"},
      {"Char", "int8"},
      {"Byte", "uint8"},
      {"Bool", "bool"},
      {"ComplexFloat", "complex64"},
      {"ComplexDouble", "complex128"},
      {"QInt8", "int8"},
      {"QUInt8", "uint8"},
      {"QInt32", "int32"},
      {"Untyped", "uint8"},
  });
  const std::string& name = item(id, 1, Kind::Global).text;
  for (const auto& [kind, dtype_name] : kClasses) {
    if (name.ends_with(fmt::format(".{}Storage", kind))) dtype = &dtype_named(dtype_name);
  }
  if (dtype == nullptr) throw Error(ErrorKind::Unsupported, "cannot decode " + name, "save it as float32");
}

Bytes Storage::bytes(const Storages& storages) const {
  Bytes data = storages(key);
  if (data.size() / dtype->byte_size == length) return data;
  throw damaged(fmt::format("its storage has {} bytes, and the pickle gives it {} of {}", data.size(), length,
                            dtype->name));
}

TensorView whole_storage(const Node& persistent, const Storages& storages) {
  const Storage storage(persistent);
  return storage.bytes(storages).tensor(*storage.dtype, {storage.length});
}

TensorView rebuilt(const std::string& function, const Node& arguments, const Storages& storages) {
  if (function.starts_with("torch._utils._rebuild_tensor"))
    return dense(arguments, function.ends_with("_v3"), storages);
  if (function.starts_with("torch._utils._rebuild_sparse")) return sparse(arguments, storages);
  if (function == "torch._utils._rebuild_qtensor") return quantized(arguments, storages);
  throw Error(ErrorKind::Unsupported, "it is no plain tensor, but made by " + function,
              "save a dense copy of it, on the CPU");
}

}  // namespace tensorloupe::torch
