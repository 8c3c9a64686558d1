#include "core/adapters/kit/element.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/kit/lanes.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/library.h"
#include "core/base/text.h"

namespace tensorloupe {
namespace {

std::span<const ElementClass> narrow_classes() { return from_libraries<&Library::element_classes>(); }

constexpr auto kHalfBuiltins = std::to_array<ElementClass>({
    {"_Float16", "float16"},
    {"__fp16", "float16"},
    {"__bf16", "bfloat16"},
});

constexpr auto kWideBuiltins = std::to_array<ElementClass>({
    {"float", "float32"},
    {"_Float32", "float32"},
    {"double", "float64"},
    {"_Float64", "float64"},
    {"_Float32x", "float64"},
    {"f32", "float32"},
    {"f64", "float64"},
    {"real(kind=4)", "float32"},
    {"real(kind=8)", "float64"},
});

const Dtype* look_up(std::span<const ElementClass> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &ElementClass::name);
  return found == table.end() ? nullptr : &dtype_named(found->dtype);
}

const Dtype* sized(NumberKind kind, std::int64_t byte_size) {
  for (const Dtype& dtype : all_dtypes()) {
    if (dtype.kind == kind && dtype.byte_size == byte_size) return &dtype;
  }
  return nullptr;
}

const Dtype* complex_of(std::string_view part_name) {
  if (look_up(narrow_classes(), part_name) == &dtype_named("float16")) return &dtype_named("complex32");
  const Dtype* part = look_up(kWideBuiltins, part_name);
  return part == nullptr ? nullptr : sized(NumberKind::Complex, 2 * part->byte_size);
}

const Dtype* dtype_of(const TypeInfo& info, const std::string& spelling) {
  const std::string name = template_name(spelling);
  const std::int64_t size = info.byte_size.value_or(0);
  switch (info.kind) {
    case TypeKind::Bool:
      return sized(NumberKind::Bool, size);
    case TypeKind::Signed:
      return sized(NumberKind::Signed, size);
    case TypeKind::Unsigned:
      return sized(NumberKind::Unsigned, size);
    case TypeKind::Float:
      // cuda-gdb turns CUDA's classes into floats.
      if (const Dtype* narrow = look_up(narrow_classes(), name)) return narrow;
      return look_up(size == 2 ? std::span<const ElementClass>(kHalfBuiltins) : kWideBuiltins, name);
    case TypeKind::Complex:
      // Parts of 16 bits could be of either kind.
      return size > 4 ? sized(NumberKind::Complex, size) : nullptr;
    case TypeKind::Record:
      break;
    default:
      return nullptr;
  }
  if (std::ranges::count(from_libraries<&Library::complex_classes>(), name) == 0)
    return look_up(narrow_classes(), name);
  const std::vector<std::string> arguments = template_arguments(spelling);
  return arguments.size() == 1 ? complex_of(arguments.front()) : nullptr;
}

std::string alternatives(std::span<const ElementClass> table) {
  return join(mapped(table, [](const ElementClass& type) { return std::string(type.name); }), "|");
}

}  // namespace

std::optional<ElementType> element_type_of(const TypePtr& type) {
  const TypeInfo& info = type->info();
  if (const auto doubt = unknown_lanes(info)) return stand_in(info.byte_size.value_or(0), *doubt);
  const Dtype* found = nullptr;
  const std::vector<std::string> names = type->possible_names();
  for (const std::string& name : names) {
    const Dtype* dtype = dtype_of(info, name);
    if (dtype == nullptr || info.byte_size.value_or(dtype->byte_size) != dtype->byte_size)
      return std::nullopt;
    if (found != nullptr && found != dtype) {
      return stand_in(
          dtype->byte_size,
          {ErrorKind::Unsupported,
           "this debugger cannot tell " + join(names, " from ") + ", and the module may have both",
           fmt::format("give --dtype {} or --dtype {}", found->name, dtype->name)});
    }
    found = dtype;
  }
  return ElementType{found, std::nullopt};
}

ElementType required_element_type(const TypePtr& type) {
  if (auto element = element_type_of(type)) return *element;
  const std::int64_t size = type->info().byte_size.value_or(0);
  const bool may_fit = sized(size > 8 ? NumberKind::Complex : NumberKind::Unsigned, size) != nullptr;
  return stand_in(size, {ErrorKind::NotATensor, "no dtype is known for elements of type " + type->info().name,
                         may_fit ? "give --dtype if one fits"
                                 : "none has their size, so read the data pointer with --dtype and --shape"});
}

ElementType stand_in(std::int64_t byte_size, const Error& doubt) {
  const Dtype* dtype = sized(byte_size > 8 ? NumberKind::Complex : NumberKind::Unsigned, byte_size);
  if (dtype == nullptr) throw Error(doubt);
  return {dtype, doubt};
}

std::string half_class_pattern() { return "(" + alternatives(narrow_classes()) + ")"; }

std::string half_type_pattern() {
  return "(" + alternatives(narrow_classes()) + "|" + alternatives(kHalfBuiltins) + ")";
}

}  // namespace tensorloupe
