#include "core/adapters/kit/arrays.h"

#include <utility>

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/lanes.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/registry.h"
#include "core/tensor/derived.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kMostGathered = 1 << 22;

// The array that holds the numbers. Null if `type` has no levels.
TypePtr innermost_array(const TypePtr& type) {
  const std::optional<FixedArray> level = fixed_array(type);
  if (!level) return nullptr;
  const TypePtr inner = innermost_array(level->element);
  return inner ? inner : type;
}

// False if it holds anything but numbers of `dtype`.
bool add_offsets_of_numbers(const Value& object, const Dtype& dtype, std::vector<std::int64_t>& offsets,
                            std::int64_t start) {
  if (const auto element = element_type_of(object.type())) {
    offsets.push_back(start);
    return element->dtype == &dtype && !element->doubt;
  }
  if (const auto level = fixed_array(object.type())) {
    const std::int64_t size = size_of(level->element, object.program()->machine());
    for (std::int64_t i = 0; i < level->length; ++i) {
      if (i == kMostGathered ||
          !add_offsets_of_numbers(object.part(level->element, 0), dtype, offsets, start + (i * size)))
        return false;
    }
    return true;
  }
  return object.info().kind == TypeKind::Record && object.info().byte_size &&
         std::ranges::all_of(object.type()->members(), [&](const Member& member) {
           return member.byte_offset &&
                  add_offsets_of_numbers(object.part(member), dtype, offsets, start + *member.byte_offset);
         });
}

// The numbers at `offsets` from each place along `axes`.
TensorView gathered(const Value& first, const Axes& axes, const std::vector<std::int64_t>& offsets,
                    const Dtype& dtype) {
  Shape shape = shape_of(axes);
  shape.push_back(std::ssize(offsets));
  if (element_count(first, shape) > kMostGathered) {
    throw Error(ErrorKind::Limit,
                "its elements have padding inside, and over " + std::to_string(kMostGathered) + " numbers",
                "give a pointer to one member with --shape and --strides");
  }
  std::vector<std::int64_t> places = offsets;
  for (std::size_t at = axes.size(); at-- > 0;) {
    const Axis& axis = axes[at];
    const std::vector<std::int64_t> inner = std::exchange(places, {});
    for (std::int64_t i = 0; i < axis.length; ++i) {
      for (const std::int64_t place : inner) places.push_back(place + (i * axis.byte_stride));
    }
  }
  auto starts = mapped(places, [&](std::int64_t place) { return first.address() + place; });
  return joined_rows(first.home(), std::move(starts), dtype, shape);
}

}  // namespace

std::optional<FixedArray> fixed_array(const TypePtr& type) {
  const TypeInfo& info = type->info();
  if (info.kind == TypeKind::Array && info.length) return FixedArray{item_type(type), *info.length};
  if (template_name(info.name) != "std::array") return std::nullopt;
  const std::optional<std::int64_t> length = integer_argument(info.name, 1);
  TypePtr element = type->first_template_argument();
  if (!length || !element) return std::nullopt;
  return FixedArray{std::move(element), *length};
}

TypePtr innermost_type(TypePtr type) {
  if (type->info().kind == TypeKind::Array) return innermost_type(item_type(type));
  const std::optional<FixedArray> nested = fixed_array(type);
  return nested ? innermost_type(nested->element) : std::move(type);
}

bool has_padded_rows(const TypePtr& type) {
  const TypePtr row = innermost_array(type);
  const auto element = row && row->target() ? element_type_of(row->target()) : std::nullopt;
  return element && row->info().byte_size > row->info().length.value_or(0) * element->dtype->byte_size;
}

Axes axes_of_rows(const TypePtr& type, Shape shape, const Dtype& dtype, Order order) {
  const TypeInfo& row = innermost_array(type)->info();
  const std::int64_t length = row.length.value_or(0);
  if (shape.empty() || shape.back() > length ||
      (shape.size() > 1 && (shape.back() != length || order != Order::C))) {
    throw Error(ErrorKind::Usage,
                "each " + std::to_string(length) + " of its numbers have padding after them",
                "end --shape with " + std::to_string(length) + ", or give --strides");
  }
  const std::int64_t last = std::exchange(shape.back(), row.byte_size.value_or(0) / dtype.byte_size);
  Axes axes = packed_axes(shape, dtype.byte_size, Order::C);
  axes.back().length = last;
  return axes;
}

Shape packed_strides(const Shape& shape, Order order) {
  try {
    return strides_of(packed_axes(shape, 1, order));
  } catch (const Error&) {
    return shape;
  }
}

Sequence read_elements(const Value& container, const Value& first, std::int64_t length) {
  const std::int64_t stride = size_of(first.type(), first.program()->machine());
  if (length < 0 || (stride != 0 && length > INT64_MAX / stride)) {
    throw invalid_object(container, "its length would be " + std::to_string(length));
  }
  return {first, length, stride};
}

std::optional<Tensor> as_tensor(const Sequence& sequence) {
  Shape shape{sequence.length};
  TypePtr innermost = sequence.first.type();
  while (const std::optional<FixedArray> nested = fixed_array(innermost)) {
    shape.push_back(nested->length);
    innermost = nested->element;
  }
  const std::optional<ElementType> element = element_type_of(innermost);
  if (!element) return std::nullopt;
  const Axes axes = has_padded_rows(sequence.first.type())
                        ? axes_of_rows(sequence.first.type(), shape, *element->dtype, Order::C)
                        : packed_axes(shape, element->dtype->byte_size, Order::C);
  return Tensor{{sequence.first.part(innermost, 0).home(), sequence.first.address(), *element->dtype, axes},
                element->doubt};
}

Reading read_c_array(const Value& array) {
  const Value first = array.part(item_type(array.type()), 0);
  const std::optional<std::int64_t> length = array.info().length;
  if (!length) return Pointer{first};
  return read_elements(array, first, *length);
}

Reading read_from_pointer(const Value& container, const Value& data, std::int64_t length) {
  const Address address = data.pointer();
  if (address.is_null() && length != 0) throw invalid_object(container, "it has a length but no data");
  return read_elements(container, Value(data.type()->target(), data.scope(), address), length);
}

std::int64_t count_between(const Value& container, const Value& begin, const Value& end) {
  const Address from = begin.pointer();
  const Address to = end.pointer();
  const auto size = static_cast<std::uint64_t>(size_of(begin.type()->target(), begin.program()->machine()));
  if (to < from || to.value - from.value > INT64_MAX / 8)
    throw invalid_object(container, "its start and end do not belong together");
  if (size == 0 || (to.value - from.value) % size != 0)
    throw invalid_object(container, "it ends inside an element");
  return static_cast<std::int64_t>((to.value - from.value) / size);
}

Reading read_array_ref(const Value& array) {
  const std::int64_t word = array.program()->machine().pointer_size;
  const Value data = is_only_declared(array) ? pointer_in(array, 0) : array.member({"Data", "data_"});
  const Value length =
      is_only_declared(array) ? array.part(integer_type(word), word) : array.member({"Length", "length_"});
  return read_elements(array, Value(data.type()->target(), array.scope(), data.pointer()), length.integer());
}

Tensor as_raw_tensor(const Value& first, Axes axes, const Dtype& dtype, Padding padding) {
  const std::int64_t size = size_of(first.type(), first.program()->machine());
  if (size % dtype.byte_size != 0) {
    throw Error(ErrorKind::Usage,
                "an element has " + std::to_string(size) + " bytes, which is no whole number of " +
                    std::string(dtype.name),
                "give a dtype that fits");
  }
  std::int64_t count = size / dtype.byte_size;
  std::vector<std::int64_t> offsets;
  // Bit-fields are not listed, so among integers a gap may not be padding.
  if (padding == Padding::Skip && dtype.kind == NumberKind::Real &&
      add_offsets_of_numbers(first, dtype, offsets, 0) && !offsets.empty()) {
    std::ranges::sort(offsets);
    offsets.erase(std::ranges::unique(offsets).begin(), offsets.end());  // Of a union.
    count = std::ssize(offsets);
    if (offsets.back() != (count - 1) * dtype.byte_size) return {gathered(first, axes, offsets, dtype)};
  }
  if (size != dtype.byte_size) axes.push_back({count, dtype.byte_size});
  return {TensorView(first.home(), first.address(), dtype, axes), std::nullopt};
}

}  // namespace tensorloupe
