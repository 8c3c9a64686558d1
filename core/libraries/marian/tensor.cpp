// Marian. docs/types.md lists the versions checked.
//
//   Tensor     IntrusivePtr<TensorBase>, whose one member is ptr_
//   TensorBase memory_->{data_, size_}, shape_.shape_, type_, backend_->deviceId_.{no, type}; always C order
//   Expr       IntrusivePtr<Chainable<Tensor>>, which points into a Node: val_, adj_, shape_, valueType_
//   io::Item   bytes, or ptr if mapped; shape, type
#include <fmt/core.h>

#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/rtti.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/registry.h"
#include "core/format/resolved_tensor.h"
#include "core/libraries/marian/codes.h"
#include "core/libraries/marian/library.h"

namespace tensorloupe {
namespace {

// These nodes own no memory. They rebuild val_ and adj_ when the program asks, so both may be stale.
struct ViewNode {
  std::string_view class_name;
  std::string_view source;
};
constexpr auto kViewNodes = std::to_array<ViewNode>({
    {"marian::ReshapeNodeOp", "reshapee_"},
    {"marian::ClipGradientNodeOp", "clipee_"},
    {"marian::ChooseNodeOp", "chosen_"},
    {"marian::SliceViewNodeOp", "viewedNode_"},
    {"marian::TupleViewNodeOp", "tupleNode_"},
});

struct Allocation {
  Range bytes;
  Value type;
  bool is_on_gpu = false;
  std::int64_t device_number = 0;
};

Shape shape_in(const Value& owner) {
  return read_shape(owner, owner.member({"shape_", "shape"}).defined().member("shape_"));
}

Allocation allocation_of(const Value& tensor) {
  const Value piece = behind(tensor.member("memory_"));
  const Value device = behind(tensor.member("backend_")).member("deviceId_").defined();
  const std::int64_t device_type = device.member("type").integer();
  if (device_type != 0 && device_type != 1)
    throw invalid_object(tensor, "its device is neither a CPU nor a GPU");
  return {{piece.member("data_").pointer(), piece.member("size_").integer()},
          tensor.member("type_"),
          device_type == 0,
          device.member("no").integer()};
}

Reading read_allocation(const Value& object, const Shape& shape, const Allocation& allocation) {
  const std::int64_t code = allocation.type.integer();
  const std::optional<std::string> name = allocation.type.type()->enumerator_name(code);
  const std::string device = allocation.is_on_gpu ? fmt::format("gpu:{}", allocation.device_number) : "cpu";
  const Error unknown =
      name && (name->starts_with("packed") || name->starts_with("intgemm"))
          ? Error(ErrorKind::Unsupported,
                  fmt::format("type {} ({:#x}) is packed for one CPU's matrix kernels", *name, code),
                  "give --dtype to see it as it lies in memory")
          : unknown_dtype(fmt::format("type {:#x} ({})", code, code));
  return typed(dtype_for(kMarianCodes, code), unknown, shape, device, [=](const Dtype& dtype) {
    if (allocation.is_on_gpu)
      require_gpu_access(object, device, "copy it to the host in the program, with get()");
    if (allocation.bytes.begin.is_null() && !is_empty(shape))
      throw Error(ErrorKind::Freed, "the tensor's memory was freed", "stop before the graph frees it");
    Tensor tensor = dense_tensor(object, allocation.bytes, dtype, shape);
    tensor.annotations = {.details = MarianDevice{allocation.device_number},
                          .details_of_whole = MarianAllocation{allocation.bytes.size}};
    return tensor;
  });
}

Reading read_tensor(const Value& object) {
  const Value tensor = object.defined();
  const Shape shape = shape_in(tensor);
  return read_allocation(tensor, shape, allocation_of(tensor));
}

// A name that cannot be read is no reason to hide the values.
Reading named(Reading reading, const Value& owner, std::string_view member) {
  auto* const tensor = std::get_if<Tensor>(&reading);
  const std::optional<Value> name = owner.find_member(member);
  if (tensor == nullptr || !name || name->home() != name->program()) return reading;
  attempt([&] { tensor->annotations.name = own_name_in(*name->home(), std_string_in(*name)); });
  return reading;
}

Reading read_item_values(const Value& item) {
  const Shape shape = shape_in(item);
  const Value type = item.member("type");
  if (item.member("mapped").integer() == 0)
    return read_allocation(item, shape, {bytes_in(item.member("bytes")), type});
  // A mapped item has no size but that of its shape. The low byte of a type is its width.
  std::int64_t size = type.integer() & 0xff;
  for (const std::int64_t length : shape) size = checked_multiply(size, length);
  return read_allocation(item, shape, {{item.member("ptr").pointer(), size}, type});
}

Reading read_item(const Value& object) {
  const Value item = object.defined();
  return named(read_item_values(item), item, "name");
}

Value node_in(const Hierarchy& hierarchy, const Value& object) {
  if (auto node = hierarchy.cast("marian::Node")) return *node;
  throw invalid_object(object, "it is no live marian::Node");
}

Allocation allocation_in(const Value& holder, std::string_view member) {
  const Value tensor = holder.member(member);
  if (!tensor.defined().member("ptr_").pointer().is_null()) return allocation_of(behind(tensor));
  const bool is_gradient = member == "adj_";
  throw Error(ErrorKind::Undefined, fmt::format("the node has no {}", is_gradient ? "gradient" : "value"),
              fmt::format("stop after {}() has reached it, and before it is freed",
                          is_gradient ? "backward" : "forward"));
}

// What val() or grad() would give.
Allocation node_allocation(const Value& object, Part part, int depth) {
  constexpr int kMaxViews = 256;
  if (depth == kMaxViews) throw invalid_object(object, "its views lead in a circle");
  const Hierarchy hierarchy(object.scope(), object.address());
  for (const ViewNode& kind : kViewNodes) {
    const std::optional<Value> view = hierarchy.cast(kind.class_name);
    if (!view) continue;
    const Value source = view->member(kind.source).defined().member("ptr_").pointee();
    if (kind.source == "tupleNode_") {
      if (part == Part::Gradient) throw no_gradient();
      const std::optional<Value> tuple =
          Hierarchy(source.scope(), source.address()).cast("marian::TupleNode");
      if (!tuple) throw invalid_object(object, "it views no tuple");
      return allocation_in(*tuple, "tupleVal_");
    }
    Allocation allocation = node_allocation(source, part, depth + 1);
    const std::optional<Value> offset = view->find_member("byteOffset_");
    if (offset && !allocation.bytes.begin.is_null()) {
      const Range slice{allocation.bytes.begin + offset->integer(), view->member("byteSize_").integer()};
      if (!allocation.bytes.contains(slice)) throw invalid_object(object, "its slice is outside its source");
      allocation.bytes = slice;
    }
    return allocation;
  }
  const Value node = node_in(hierarchy, object);
  if (const auto owns = node.find_member("destroy_"); owns && owns->integer() == 0) {
    throw Error(ErrorKind::Unsupported, "it is a view node of a class that we do not know",
                "name the node that it views, or its val_, which may be stale");
  }
  return allocation_in(node, part == Part::Gradient ? "adj_" : "val_");
}

template <Part part>
Reading read_node(const Value& object) {
  const Value node = node_in(Hierarchy(object.scope(), object.address()), object);
  const Shape shape = shape_in(node);
  try {
    return named(read_allocation(node, shape, node_allocation(node, part, 0)), node, "name_");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Undefined) throw;
    const Dtype* dtype = dtype_for(kMarianCodes, node.member({"valueType_", "value_type_"}).integer());
    throw error.knowing(signature(dtype != nullptr ? dtype->name : "?", shape));
  }
}

// An Expr leads to its node's own class, so that `->` finds its members.
Reading read_pointer(const Value& owner) {
  const Value pointee = owner.defined().member("ptr_").pointee();
  if (template_name(pointee.info().name) != "marian::Chainable") return behind_pointer(pointee);
  const Hierarchy hierarchy(pointee.scope(), pointee.address());
  const std::optional<Value> whole = hierarchy.whole();
  return whole && has_adapter(whole->type()) ? *whole : node_in(hierarchy, pointee);
}

constexpr auto kAdapters = std::to_array<Adapter>({
    {"marian::TensorBase", read_tensor},
    {"marian::io::Item", read_item},
    {.name = "marian::Node", .read = read_node<Part::Values>, .gradient = read_node<Part::Gradient>},
    {.name = "marian::Chainable", .read = read_node<Part::Values>, .gradient = read_node<Part::Gradient>},
    {"IntrusivePtr", read_pointer, Adapter::Role::SmartPointer, 1},
});

}  // namespace

std::span<const Adapter> marian_adapters() { return kAdapters; }

}  // namespace tensorloupe
