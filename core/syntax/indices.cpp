#include "core/syntax/indices.h"

#include <fmt/core.h>

#include "core/base/text.h"

namespace tensorloupe {
namespace {

Index evaluate_index(const Expr& item, const std::function<std::int64_t(const Expr&)>& integer) {
  if (item.text == "...") return Ellipsis{};
  if (item.text == "None") return NewAxis{};
  if (item.kind != Expr::Kind::Slice) return integer(item);
  if (item.children.size() > 3) {
    const auto parts = mapped(item.children, [](const Expr& part) { return std::string(part.text); });
    throw Error(ErrorKind::Usage, fmt::format("the slice '{}' has more than two colons", join(parts, ":")),
                "write a qualified name as (ns::k)");
  }
  const auto bound = [&](std::size_t i) {
    const bool is_given = i < item.children.size() && !item.children[i].text.empty();
    return is_given ? std::optional(integer(item.children[i])) : std::nullopt;
  };
  return Slice{bound(0), bound(1), bound(2)};
}

}  // namespace

std::span<const Expr> complete_items(std::span<const Expr> items, const std::function<std::string()>& where) {
  if (items.size() > 1 && items.back().text.empty()) items = items.first(items.size() - 1);
  if (std::ranges::count(items, "", &Expr::text) == 0) return items;
  throw Error(ErrorKind::Usage, "an item is missing in " + where(), "put one between every two commas");
}

std::vector<Index> evaluate_indices(const Expr& subscript,
                                    const std::function<std::int64_t(const Expr&)>& integer) {
  const auto where = [&] { return fmt::format("[{}]", subscript.symbol); };
  return mapped(complete_items(std::span(subscript.children).subspan(1), where),
                [&](const Expr& item) { return evaluate_index(item, integer); });
}

}  // namespace tensorloupe
