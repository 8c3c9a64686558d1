#include "core/files/changes.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/compute/operations.h"
#include "core/io/tiles.h"
#include "core/syntax/indices.h"
#include "core/syntax/integer_expression.h"
#include "core/tensor/layout.h"

namespace tensorloupe {
namespace {

using Kind = Expr::Kind;

Error bad_change(const std::string& cause) {
  return {ErrorKind::Unsupported, cause, "describe the conversion with --map"};
}

// One axis as several.
TensorView with_axis_as(const TensorView& view, std::int64_t axis, const Shape& lengths) {
  Shape shape = view.shape();
  shape.insert(shape.erase(shape.begin() + axis), lengths.begin(), lengths.end());
  return compute::reshape(view, shape);
}

// The reverse, for a view that had `shape` but for that axis.
TensorView with_axes_joined(const TensorView& view, Shape shape, std::int64_t axis) {
  shape[axis] = -1;
  return compute::reshape(view, shape);
}

class ChangeReader {
 public:
  ChangeReader(const TensorView& view, const ChangeScope& scope) : view_(view), scope_(scope) {}

  TensorView tensor(const Expr& tree) {
    if (tree.text == "x") return view_;
    if (tree.kind == Kind::Group) return tensor(tree.first());
    if (tree.kind == Kind::Call) return call(tree);
    if (tree.kind == Kind::Subscript)
      return apply_indices(tensor(tree.first()),
                           evaluate_indices(tree, [&](const Expr& e) { return integer(e); }));
    if (tree.is_prefix("-")) return as_float32(compute::apply(compute::Unary::Negative, tensor(tree.last())));
    constexpr std::string_view kOperators = "+-*/";  // In the order of compute::Binary.
    const std::optional<double> number =
        tree.kind == Kind::Binary ? parse_real(tree.last().text) : std::nullopt;
    if (!number || tree.symbol.size() != 1 || kOperators.find(tree.symbol) == std::string_view::npos)
      throw bad_change(fmt::format("'{}' is no change that we know", tree.text));
    return as_float32(compute::apply(static_cast<compute::Binary>(kOperators.find(tree.symbol)),
                                     tensor(tree.first()), compute::constant(*number)));
  }

 private:
  // Converters compute in it.
  static TensorView as_float32(const TensorView& view) {
    return compute::astype(view, dtype_named("float32"));
  }

  TensorView call(const Expr& tree) {
    const std::span arguments = std::span(tree.children).subspan(1);
    const std::string_view name = tree.symbol;
    if (name == "concat" && arguments.size() > 1) return concatenated(arguments);
    if (arguments.empty()) throw bad_change(fmt::format("'{}' lacks its tensor", tree.text));
    const TensorView view = tensor(arguments.front());
    if (name == "reshape" && arguments.back().text == "x.shape") return compute::reshape(view, view_.shape());
    const Shape numbers = mapped(arguments.subspan(1), [&](const Expr& each) { return integer(each); });
    if (name == "exp" && numbers.empty()) return compute::apply(compute::Unary::Exp, view);
    if (name == "reshape") return compute::reshape(view, numbers);
    if (name == "transpose")
      return compute::transpose(view, numbers.empty() ? std::nullopt : std::optional(numbers));
    if ((name != "swap" || numbers.size() != 4) &&
        (name != "part" || numbers.size() < 3 || numbers.size() > 4))
      throw bad_change(fmt::format("'{}' is no change that we know", tree.text));
    const std::int64_t axis = checked_axis(numbers[0], view.shape());
    if (name == "part") {
      std::vector<Index> indices(axis + 1, Slice{});
      indices.emplace_back(Slice{numbers[2], numbers.size() == 4 ? std::optional(numbers[3]) : std::nullopt});
      return with_axes_joined(apply_indices(with_axis_as(view, axis, {numbers[1], -1}), indices),
                              view.shape(), axis);
    }
    const TensorView apart = with_axis_as(view, axis, {numbers[1], numbers[2], -1, numbers[3]});
    Axes axes = apart.axes();
    std::swap(axes[axis + 1], axes[axis + 2]);
    return with_axes_joined(apart.with(apart.address(), axes), view.shape(), axis);
  }

  TensorView concatenated(std::span<const Expr> arguments) {
    const std::vector<TensorView> views =
        mapped(arguments.subspan(1), [&](const Expr& e) { return tensor(e); });
    Shape shape = views.front().shape();
    const std::int64_t axis = checked_axis(integer(arguments.front()), shape);
    std::vector<Tile> tiles;
    Shape start(shape.size());
    for (const TensorView& view : views) {
      if (view.rank() != std::ssize(shape)) throw bad_change("the parts of concat differ in rank");
      tiles.push_back({start, view.dtype().block != nullptr ? as_float32(view) : view});
      shape[axis] = start[axis] = checked_add(start[axis], view.axes()[axis].length);
    }
    return tiled_view(shape, std::move(tiles));
  }

  std::int64_t integer(const Expr& tree) {
    const std::optional<Integer> found = find_integer(tree);
    if (found && found->fits_int64()) return static_cast<std::int64_t>(found->value);
    throw bad_change(fmt::format("the file does not give the number '{}'", tree.text));
  }

  std::optional<Integer> find_integer(const Expr& tree) {
    return evaluate_integer(tree, Dialect::C, [&](const Expr& operand) { return named_integer(operand); });
  }

  std::optional<Integer> named_integer(const Expr& name) {
    const auto wide = [](std::int64_t value) { return Integer{value, 64}; };
    if (name.kind == Kind::Subscript && (name.first().text == "x.shape" || name.first().text == "y.shape")) {
      const Shape shape = name.text.starts_with('x') ? view_.shape() : scope_.other_shape;
      return wide(shape[checked_axis(integer(name.last()), shape)]);
    }
    if (const auto found = scope_.numbers.find(name.text); found != scope_.numbers.end()) {
      const Shape& all = found->second;
      const std::int64_t place = all.size() == 1 ? 0 : scope_.layer;
      return place < std::ssize(all) ? std::optional(wide(all[place])) : std::nullopt;
    }
    const auto term = scope_.terms.find(name.text);
    if (term == scope_.terms.end()) return std::nullopt;
    constexpr int kMostTerms = 256;
    if (++terms_used_ > kMostTerms) throw bad_change(fmt::format("the term '{}' has no end", name.text));
    for (const std::string& text : term->second) {
      if (const std::optional<Integer> found = find_integer(parse_expression(text, Grammar::Integer)))
        return found;
    }
    return std::nullopt;
  }

  const TensorView& view_;
  const ChangeScope& scope_;
  int terms_used_ = 0;
};

}  // namespace

TensorView changed(const TensorView& view, const std::string& formula, const ChangeScope& scope) {
  if (formula.empty()) return view;
  try {
    return ChangeReader(view, scope).tensor(parse_expression(formula, Grammar::Integer));
  } catch (const Error& error) {
    throw bad_change(fmt::format("the converter's change {} does not apply: {}", formula, error.cause()));
  }
}

}  // namespace tensorloupe
