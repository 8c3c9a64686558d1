#include "core/libraries/tensorflow/tensor_message.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/protobuf.h"
#include "core/adapters/kit/rtti.h"
#include "core/adapters/kit/type_name.h"

namespace tensorloupe {
namespace {

// In the schema's order, which is also the table's. Old schemas end before the last.
constexpr auto kFields = std::to_array<std::string_view>(
    {"dtype", "tensor_shape", "version_number", "tensor_content", "half_val", "float_val", "double_val",
     "int_val", "string_val", "scomplex_val", "int64_val", "bool_val", "dcomplex_val", "resource_handle_val",
     "variant_val", "uint32_val", "uint64_val", "float8_val"});

Shape offset_table(const Scope& scope, std::string_view package, std::string_view file) {
  const std::string_view folder =
      package == "tensorboard" ? "tensorboard_2fcompat_2fproto" : "tensorflow_2fcore_2fframework";
  return protobuf::offset_table(scope, fmt::format("{}_2f{}", folder, file), 32);
}

}  // namespace

TensorMessage::TensorMessage(const Value& message) : message_(message) {
  const std::string name = template_name(message.info().name);
  package_ = name.substr(0, name.find("::"));
  if (!is_only_declared(message)) return;
  if (!Hierarchy(message.scope(), message.address()).find(name))
    throw invalid_object(message, "it is no live message");
}

bool TensorMessage::load_offsets() {
  const Shape tensor = offset_table(message_.scope(), package_, "tensor");
  const Shape shape = offset_table(message_.scope(), package_, "tensor_5fshape");
  // protoc puts the lists in the order of their numbers, and the shape's pointer before the two integers.
  const auto fields = protobuf::find_offsets(tensor, kFields.size() - 1, [](auto at) {
    return at[0] == at[1] + 8 && at[2] == at[0] + 4 && at[6] >= at[5] + 16 && at[7] - at[6] == at[6] - at[5];
  });
  const auto dim = protobuf::find_offsets(shape, 2, [](auto at) { return at[0] == at[1] + 8; });
  if (fields.size() < kFields.size() || dim.empty()) return false;
  const std::int64_t list_size = fields[9] - fields[8];
  const auto dims =
      protobuf::find_offsets(dim.subspan(2), 2, [&](auto at) { return at[1] == at[0] + list_size; });
  if (dims.empty()) return false;

  for (std::size_t i = 0; i < kFields.size(); ++i) offsets_[kFields[i]] = fields[i];
  offsets_.insert({{"size", dim[0]}, {"dim", dims[0]}, {"unknown_rank", dims[1]}});
  return true;
}

Value TensorMessage::field_of(const Value& message, std::string_view name) {
  if (is_only_declared(message) && (!offsets_.empty() || load_offsets()))
    return message.part(declared_type(fmt::format("field {}", name)), offsets_.at(name));
  const Value defined = message.defined();
  return defined.find_member("_impl_").value_or(defined).member(fmt::format("{}_", name));
}

std::int64_t TensorMessage::dtype_code() {
  return message_.program()->read_signed(field("dtype").address(), 4);
}

Shape TensorMessage::shape() {
  Memory& memory = *message_.program();
  const Value pointer = field("tensor_shape");
  const Address address = memory.read_pointer(pointer.address());
  if (address.is_null()) return {};
  const std::string type_name = package_ + "::TensorShapeProto";
  const Value shape(is_only_declared(pointer) ? declared_type(type_name) : pointer.type()->target(),
                    message_.scope(), address);

  const auto unknown = [](const std::string& what) {
    return Error(ErrorKind::Unsupported, what + ", so it describes no data", "look at its lists of values");
  };
  if (memory.read_signed(field_of(shape, "unknown_rank").address(), 1) != 0)
    throw unknown("its rank is unknown");
  const Value list = field_of(shape, "dim");
  const protobuf::Items dims = protobuf::repeated_pointers(list);
  const TypePtr dim_type = template_arguments(list.info().name).empty() ? declared_type(type_name + "_Dim")
                                                                        : first_argument_at(list, 0).type();
  Shape lengths;
  for (std::int64_t i = 0; i < checked_rank(message_, dims.count); ++i) {
    const Value dim(dim_type, message_.scope(),
                    memory.read_pointer(dims.first + (i * memory.machine().pointer_size)));
    lengths.push_back(memory.read_signed(field_of(dim, "size").address(), 8));
  }
  if (std::ranges::count(lengths, -1) != 0)
    throw unknown("its shape " + list_text(lengths) + " has an unknown length");
  return lengths;
}

}  // namespace tensorloupe
