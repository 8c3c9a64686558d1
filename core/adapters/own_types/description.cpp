#include "core/adapters/own_types/description.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <mutex>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/registry.h"
#include "core/base/text.h"
#include "core/tensor/packed.h"
#include "core/tensor/slice.h"

namespace tensorloupe {
namespace {

std::mutex descriptions_mutex;
std::shared_ptr<const std::vector<Description>> descriptions;

// A member's name, or an index.
using Step = std::variant<std::string, std::int64_t>;

std::optional<std::int64_t> argument_number(std::string_view term) {
  return term.starts_with('$') && term.size() <= 3 && term.find('-') == std::string_view::npos
             ? parse_integer(term.substr(1))
             : std::nullopt;
}

std::vector<Step> steps_of(std::string_view path) {
  const auto wrong = [whole = path] {
    return Error(ErrorKind::Usage, fmt::format("'{}' is no path of members", whole),
                 "write one like buffer->data or dims[0], with no calls or arithmetic");
  };
  std::vector<Step> steps;
  for (bool needs_name = true; needs_name || !path.empty();) {
    if (needs_name) {
      const std::size_t length = std::ranges::find_if_not(path, is_word_character) - path.begin();
      if (length == 0 || parse_integer(path.substr(0, 1))) throw wrong();
      steps.emplace_back(std::string(path.substr(0, length)));
      path.remove_prefix(length);
      needs_name = false;
    } else if (path.starts_with('.') || path.starts_with("->")) {
      path.remove_prefix(path.starts_with('.') ? 1 : 2);
      needs_name = true;
    } else {
      const std::size_t close = path.find(']');
      const auto index = path.starts_with('[') && close != std::string_view::npos
                             ? parse_integer(path.substr(1, close - 1))
                             : std::nullopt;
      if (!index) throw wrong();
      steps.emplace_back(*index);
      path.remove_prefix(close + 1);
    }
  }
  return steps;
}

class Reader {
 public:
  Reader(Value object, Description description)
      : object_(std::move(object)), description_(std::move(description)) {}

  Reading read() const {
    const Shape shape =
        numbers(description_.shape,
                description_.rank.empty() ? std::nullopt : std::optional(number(description_.rank)));
    const Value holder = follow(description_.data);
    const std::optional<Row> row = data_in(holder);
    if (!row) throw mismatch(description_.data + " is no pointer or container");
    const auto build = [=, *this](const ElementType& element) { return tensor_of(*row, element, shape); };
    if (description_.dtype.empty()) {
      if (const auto element = element_type_of(innermost_type(row->first.type()))) return build(*element);
    }
    std::string code = "elements of type " + row->first.info().declared_name;
    const Dtype* const dtype = description_.dtype.empty() ? nullptr : named_dtype(code);
    return typed(dtype, unknown_dtype(code), shape, "cpu",
                 [build](const Dtype& chosen) { return build({&chosen, std::nullopt}); });
  }

 private:
  Error mismatch(const std::string& what) const {
    return {ErrorKind::Unsupported,
            fmt::format("{} does not fit {}: {}", object_.info().name, description_.source, what),
            "correct that description"};
  }

  // A null pointer may still belong to an empty tensor.
  static std::optional<Row> data_in(const Value& holder) {
    if (holder.info().kind == TypeKind::Pointer)
      return Row{Value(holder.type()->target(), holder.scope(), holder.pointer())};
    if (is_wrapper(holder.type())) {
      const Value target = behind(holder);
      return has_adapter(target.type()) ? row_of(target) : Row{target};
    }
    return row_of(holder);
  }

  Value follow(const std::string& path) const {
    Value value = object_;
    for (const Step& step : steps_of(path)) {
      if (const auto* name = std::get_if<std::string>(&step)) {
        std::optional<Value> member = value.defined().find_member(*name);
        if (!member && (value.info().kind == TypeKind::Pointer || is_wrapper(value.type())))
          member = behind(value).find_member(*name);
        if (!member) throw mismatch(fmt::format("{} has no member {}", value.info().name, *name));
        value = member->without_reference();
      } else {
        const std::optional<Row> row = row_of(value);
        if (!row) throw mismatch(value.info().name + " has no elements");
        std::int64_t index = std::get<std::int64_t>(step);
        if (row->length) index = checked_index(index, *row->length, path);
        value =
            row->first.part(row->first.type(),
                            checked_multiply(index, size_of(row->first.type(), value.program()->machine())));
      }
    }
    return value;
  }

  std::int64_t number(const std::string& term) const {
    if (const auto literal = parse_integer(term)) return *literal;
    if (const auto position = argument_number(term)) return required_integer_argument(object_, *position);
    return follow(term).integer();
  }

  Shape numbers(const Description::Numbers& terms, std::optional<std::int64_t> rank) const {
    Shape found;
    if (const auto* list = std::get_if<std::vector<std::string>>(&terms)) {
      for (const std::string& term : *list) found.push_back(number(term));
      return found;
    }
    const auto& path = std::get<std::string>(terms);
    if (parse_integer(path) || argument_number(path)) return {number(path)};
    const Value holder = follow(path);
    if (holder.info().kind == TypeKind::Signed || holder.info().kind == TypeKind::Unsigned)
      return {holder.integer()};
    if (rank == 0) return {};
    const std::optional<Row> row = data_in(holder);
    if (!row || (!rank && !row->length)) throw mismatch(path + (row ? " needs a rank" : " holds no numbers"));
    if (rank && row->length && *rank > *row->length)
      throw invalid_object(object_, fmt::format("its rank would be {}", *rank));
    return read_shape(object_, row->first, rank.value_or(row->length.value_or(0)));
  }

  // Sets `code` to how an error should call it.
  const Dtype* named_dtype(std::string& code) const {
    const std::string& term = description_.dtype;
    std::vector<std::string> keys;
    if (const auto position = argument_number(term)) {
      const std::vector<std::string> arguments = template_arguments(object_.info().name);
      if (*position >= std::ssize(arguments)) throw mismatch("it has no template argument " + term);
      keys = {arguments[*position]};
      const auto element = element_type_of(type_spelled(keys.front(), object_.program()->machine()));
      if (element && !description_.dtypes.contains(keys.front())) return element->dtype;
    } else if (description_.dtypes.empty()) {
      return &dtype_named(term);
    } else {
      const Value value = follow(term);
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

  Tensor tensor_of(const Row& row, const ElementType& element, const Shape& shape) const {
    const Dtype& dtype = *element.dtype;
    const bool is_plain = dtype.bits == 0 && dtype.block == nullptr;
    Shape strides = description_.strides ? numbers(*description_.strides, std::ssize(shape))
                                         : packed_strides(shape, description_.order);
    if (strides.size() != shape.size()) throw mismatch("its shape and its strides differ in rank");
    const std::int64_t offset = description_.offset.empty() ? 0 : number(description_.offset);
    if (!is_plain && (description_.strides_count_bytes || (offset != 0 && !description_.offset_counts_bytes)))
      throw mismatch(fmt::format("for {}, strides must count elements and an offset bytes", dtype.name));
    for (std::int64_t& stride : strides) {
      if (!description_.strides_count_bytes) break;
      if (stride % dtype.byte_size != 0)
        throw invalid_object(object_, "a stride is no whole number of elements");
      stride /= dtype.byte_size;
    }
    const Value& first = row.first;
    const Address start =
        first.address().is_null()
            ? Address{}
            : first.address() +
                  checked_multiply(offset, description_.offset_counts_bytes ? 1 : dtype.byte_size);
    Tensor tensor = checked_tensor(object_, first.home(), start, element, shape, strides);
    if (!is_plain) tensor.view = stored_view(first.home(), start, dtype, tensor.view.axes());
    if (row.length)
      require_within({first.address(), *row.length * size_of(first.type(), first.program()->machine())},
                     tensor.view);
    if (!description_.own_name.empty()) tensor.annotations.name = text_in(follow(description_.own_name));
    return tensor;
  }

  static std::string text_in(const Value& value) {
    if (value.info().kind == TypeKind::Array)
      return value.home()->read_text(value.address(), std::min(value.info().length.value_or(0), kMaxOwnName));
    if (value.info().kind == TypeKind::Pointer)
      return value.pointer().is_null() ? "" : value.program()->read_text(value.pointer(), kMaxOwnName);
    return own_name_in(*value.home(), std_string_at(*value.home(), value.address()));
  }

  Value object_;
  Description description_;
};

}  // namespace

void check_term(std::string_view term) {
  if (!parse_integer(term) && !argument_number(term)) steps_of(term);
}

Reading read_described(const Value& object, const Description& description) {
  return Reader(object, description).read();
}

void add_descriptions(const std::vector<Description>& more) {
  auto all = std::make_shared<std::vector<Description>>(*all_descriptions());
  for (const Description& description : more) {
    std::erase_if(*all, [&](const Description& old) { return old.name == description.name; });
    all->insert(all->begin(), description);
  }
  const std::scoped_lock lock(descriptions_mutex);
  descriptions = std::move(all);
}

std::shared_ptr<const std::vector<Description>> all_descriptions() {
  const std::scoped_lock lock(descriptions_mutex);
  if (!descriptions) descriptions = std::make_shared<std::vector<Description>>();
  return descriptions;
}

std::shared_ptr<const Description> description_of(const TypeInfo& type) {
  const auto all = all_descriptions();
  for (const Description& description : *all) {
    const bool has_arguments = description.name.find('<') != std::string::npos;
    if (fnmatch(description.name.c_str(), (has_arguments ? type.name : template_name(type.name)).c_str(),
                0) == 0)
      return {all, &description};
  }
  return nullptr;
}

}  // namespace tensorloupe
