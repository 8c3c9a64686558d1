#include "core/adapters/own_types/described_tensor.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/own_types/scales.h"
#include "core/tensor/packed.h"

namespace tensorloupe {
namespace {

// It outlives the call where the dtype is left to the user.
class Reader : public std::enable_shared_from_this<Reader> {
 public:
  Reader(const Value& object, TensorDescription description, Lets lets, std::optional<std::int64_t> item)
      : description_(std::move(description)),
        lets_(std::move(lets)),
        terms_(object, lets_, description_.source, item) {}

  Reading read() {
    const Shape shape = terms_.numbers(
        description_.shape,
        description_.rank.empty() ? std::nullopt : std::optional(terms_.number(description_.rank)));
    const Value data = terms_.follow(description_.data);
    std::optional<Row> row = data_in(data);
    if (!row) throw terms_.mismatch(description_.data + " is no pointer or container");
    if (const Member* end = open_end_of(terms_.object().type());
        end != nullptr && end->name == description_.data)
      row->length.reset();
    if (has_padded_rows(row->first.type()) && !description_.strides)
      throw terms_.mismatch("the rows of " + description_.data + " are padded, so it needs strides");
    if (description_.dtype.empty()) {
      if (const auto element = element_type_of(innermost_type(row->first.type())))
        return tensor_of(*row, *element, shape);
    }
    std::string code = "elements of type " + row->first.info().declared_name;
    const Dtype* const dtype = description_.dtype.empty() ? nullptr : named_dtype(code);
    return typed(dtype, unknown_dtype(code), shape, "cpu",
                 [self = shared_from_this(), row = *row, shape](const Dtype& chosen) {
                   return self->tensor_of(row, {&chosen, std::nullopt}, shape);
                 });
  }

 private:
  // Sets `code` to how an error should call it.
  const Dtype* named_dtype(std::string& code) {
    const std::string& term = description_.dtype;
    std::vector<std::string> keys;
    if (const auto position = argument_number(term)) {
      const std::vector<std::string> arguments = template_arguments(terms_.object().info().name);
      if (*position >= std::ssize(arguments)) throw terms_.mismatch("it has no template argument " + term);
      keys = {arguments[*position]};
      const auto element = element_type_of(type_spelled(keys.front(), terms_.object().program()->machine()));
      if (element && !description_.dtypes.contains(keys.front())) return element->dtype;
    } else if (description_.dtypes.empty()) {
      return &dtype_named(term);
    } else if (!is_path(term)) {
      keys = {std::to_string(terms_.number(term))};
    } else {
      const Value value = terms_.follow(term);
      keys = {std::to_string(value.integer())};
      if (const auto enumerator = value.type()->enumerator_name(value.integer())) keys.push_back(*enumerator);
    }
    code = fmt::format("{} = {}, which {} does not list", term, keys.back(), description_.source);
    for (const std::string& key : keys) {
      if (const auto found = description_.dtypes.find(key); found != description_.dtypes.end())
        return found->second;
    }
    return nullptr;
  }

  Tensor tensor_of(const Row& row, const ElementType& element, const Shape& shape) {
    const Dtype& dtype = *element.dtype;
    const bool is_plain = dtype.bits == 0 && dtype.block == nullptr;
    Shape strides = description_.strides ? terms_.numbers(*description_.strides, std::ssize(shape))
                                         : packed_strides(shape, description_.order);
    if (strides.size() != shape.size()) throw terms_.mismatch("its shape and its strides differ in rank");
    const std::int64_t offset = description_.offset.empty() ? 0 : terms_.number(description_.offset);
    if (!is_plain && (description_.strides_count_bytes || (offset != 0 && !description_.offset_counts_bytes)))
      throw terms_.mismatch(
          fmt::format("for {}, strides must count elements and an offset bytes", dtype.name));
    for (std::int64_t& stride : strides) {
      if (!description_.strides_count_bytes) break;
      if (stride % dtype.byte_size != 0)
        throw invalid_object(terms_.object(), "a stride is no whole number of elements");
      stride /= dtype.byte_size;
    }
    const Value& first = row.first;
    const Address start =
        first.address().is_null()
            ? Address{}
            : first.address() +
                  checked_multiply(offset, description_.offset_counts_bytes ? 1 : dtype.byte_size);
    Tensor tensor = checked_tensor(terms_.object(), first.home(), start, element, shape, strides);
    if (!is_plain) tensor.view = stored_view(first.home(), start, dtype, tensor.view.axes());
    if (row.length)
      require_within({first.address(), *row.length * size_of(first.type(), first.program()->machine())},
                     tensor.view);
    if (!description_.scale.source.empty() || !description_.zero_point.source.empty())
      dequantize(tensor, description_, terms_);
    if (!description_.own_name.empty())
      tensor.annotations.name = text_in(terms_.follow(description_.own_name));
    return tensor;
  }

  static std::string text_in(const Value& value) {
    if (value.info().kind == TypeKind::Array)
      return value.home()->read_text(value.address(), std::min(value.info().length.value_or(0), kMaxOwnName));
    if (value.info().kind == TypeKind::Pointer)
      return value.pointer().is_null() ? "" : value.program()->read_text(value.pointer(), kMaxOwnName);
    return own_name_in(*value.home(), std_string_in(value));
  }

  TensorDescription description_;
  Lets lets_;
  Terms terms_;
};

}  // namespace

Reading read_described(const Value& object, const TensorDescription& description, const Lets& lets,
                       std::optional<std::int64_t> item) {
  return std::make_shared<Reader>(object, description, lets, item)->read();
}

}  // namespace tensorloupe
