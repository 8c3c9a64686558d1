#pragma once

#include "core/operand/evaluator.h"
#include "core/operand/operand.h"
#include "core/scan/statistics/matches.h"
#include "core/tensor/slice.h"
#include "core/tensor/view_options.h"

// The parts of an operand beside its expression.
namespace tensorloupe {

std::vector<Index> evaluate_indices(const Expr& subscript, Evaluator& evaluator);
std::optional<Shape> evaluate_numbers(const Operand::Numbers& trees, Evaluator& evaluator);
ViewOptions evaluate_view_options(const Operand& operand, Evaluator& evaluator);

// What a pointer or an integer holds, as an address.
Address address_in(const Value& value);

// For --as. A name that only an adapter knows is enough, where that needs no debug info. `object_as` takes
// the object that a pointer or an integer leads to; or with `in_place`, or for any other value, the one in
// its place.
Value object_at(const Scope& scope, Address address, std::string_view type_name);
Value object_as(const Value& value, std::string_view type_name, bool in_place);

// nan, inf, nonfinite, or a comparison such as x<0 or abs>=1e4. `others` lists what else the option takes.
ElementTest parse_element_test(std::string_view text, std::string_view others = "");

}  // namespace tensorloupe
