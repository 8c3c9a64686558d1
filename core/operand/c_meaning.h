#pragma once

#include "core/operand/open_context.h"

// Keeps an operand that is valid C++ to the meaning that the compiler gives it.
namespace tensorloupe {

// `(&v[1])`, whose brackets count objects.
bool is_address_in_parentheses(std::string_view text);

// Whether C++ takes `*` after so many subscripts.
bool can_dereference(TypePtr type, std::size_t subscripts);

// Whether `p[1]` may mean the object after this one: it is a container, or a tensor follows it in memory.
bool may_start_an_array(const Value& object);

// `row_of`, which also knows the characters of a string.
std::optional<Row> row_in_c(const Value& value);

// Where the path starts that `text` ends with: at `b` in `(float*)&b.c[1]`.
std::size_t start_of_last_path(std::string_view text);

// Brackets bind more tightly than a cast or an operator, so the head of `(float*)&bytes[4][:2]` takes `[4]`.
// Those that C++ would not accept there are left to apply to the whole head, as in `(float*)opaque[1]`.
Expression with_subscripts_bound(const Expression& expression, const OpenContext& context);

// What `(*owner)` or `(v[1].w)` names, where the debugger would have to call an operator. Else absent.
std::optional<Value> located_in_parentheses(std::string_view text, Evaluator& evaluator);

// For the debugger, with each element of a container replaced by its address: the program may have no
// operator[] to call. A pointer or an integer of an object in registers is replaced by its value. The indices
// must be plain numbers.
std::string with_elements_located(std::string_view text, Evaluator& evaluator);

}  // namespace tensorloupe
