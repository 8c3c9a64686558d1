#include "core/adapters/kit/nested.h"

#include <fmt/core.h>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/registry.h"
#include "core/tensor/derived.h"

namespace tensorloupe {
namespace {

// Each takes reads of its own.
constexpr std::int64_t kMaxRows = 1 << 18;

void require_few(std::size_t rows, std::int64_t length) {
  if (length <= kMaxRows && static_cast<std::int64_t>(rows) * length <= kMaxRows) return;
  throw Error(ErrorKind::Limit, fmt::format("it has over {} separate rows", kMaxRows), "pick one with [i]");
}

bool is_nested(const TypePtr& type, int depth = 0) {
  if (depth == kMaxRank || !is_container(type)) return false;
  const TypePtr item = type->first_template_argument();
  return item && item->info().kind != TypeKind::Bool && !has_padded_rows(item) &&
         (element_type_of(innermost_type(item)) || is_nested(item, depth + 1));
}

}  // namespace

std::optional<Tensor> as_nested_tensor(const Sequence& rows) {
  if (!is_nested(rows.first.type())) return std::nullopt;
  Shape shape{rows.length};
  std::vector<Sequence> level{rows};
  while (true) {
    require_few(level.size(), shape.back());
    std::vector<Sequence> next;
    for (const Sequence& outer : level) {
      for (std::int64_t i = 0; i < outer.length; ++i) {
        const Value container = outer.item(i);
        const Row row = row_of(container).value_or(Row{container});
        next.push_back(read_elements(container, row.first, row.length.value_or(0)));
        if (next.back().length == next.front().length) continue;
        throw Error(ErrorKind::NotATensor,
                    fmt::format("it is ragged: row {} has {} elements, and the first has {}",
                                list_text(unravel(std::ssize(next) - 1, shape)), next.back().length,
                                next.front().length),
                    "pick one row with [i]");
      }
    }
    if (next.empty()) return std::nullopt;
    level = std::move(next);
    if (const std::optional<Tensor> row = as_tensor(level.front())) {
      const Shape inner = row->view.shape();
      shape.insert(shape.end(), inner.begin(), inner.end());
      auto starts = mapped(level, [](const Sequence& each) { return each.first.address(); });
      return Tensor{joined_rows(row->view.memory(), std::move(starts), row->view.dtype(), shape),
                    row->dtype_doubt};
    }
    shape.push_back(level.front().length);
  }
}

std::int64_t pointer_depth(TypePtr type, TypePtr* end) {
  std::int64_t depth = 0;
  for (; type->info().kind == TypeKind::Pointer; type = type->target()) ++depth;
  if (end != nullptr) *end = type;
  return depth;
}

TensorView behind_row_pointers(const Value& first, const Dtype& dtype, const Shape& shape) {
  const std::int64_t word = first.program()->machine().pointer_size;
  std::vector<Address> rows{first.address()};
  for (std::int64_t axis = 0; axis < pointer_depth(first.type()); ++axis) {
    require_few(rows.size(), shape.at(axis));
    Memory& memory = axis == 0 ? *first.home() : *first.program();
    std::vector<Address> next;
    for (const Address row : rows) {
      for (std::int64_t i = 0; i < shape[axis]; ++i) {
        if (!next.emplace_back(memory.read_pointer(row + (i * word))).is_null()) continue;
        const Shape so_far(shape.begin(), shape.begin() + axis + 1);
        throw Error(ErrorKind::Null,
                    fmt::format("row {} is null", list_text(unravel(std::ssize(next) - 1, so_far))),
                    "check the shape");
      }
    }
    rows = std::move(next);
  }
  return joined_rows(first.program(), std::move(rows), dtype, shape);
}

}  // namespace tensorloupe
