#pragma once

#include "core/adapters/own_types/description.h"
#include "core/adapters/registry.h"
#include "core/syntax/parser.h"

// A description's paths, such as "layers[$i].w" or "$outer.config", and its terms: integer arithmetic on
// numbers, paths, template arguments ($0) and the names that it defines. Neither is ever given to the
// debugger as code.
namespace tensorloupe {

// Throws unless it is a term.
void check_term(std::string_view text);

bool is_path(std::string_view text);

// N, for "$N".
std::optional<std::int64_t> argument_number(std::string_view term);

// Reads them in one object.
class Terms {
 public:
  // `source` is the description's place. `item` is what $i stands for.
  Terms(Value object, const Lets& lets, std::string source, std::optional<std::int64_t> item = std::nullopt)
      : object_(std::move(object)), lets_(lets), source_(std::move(source)), item_(item) {}

  const Value& object() const { return object_; }

  Value follow(std::string_view path);
  std::int64_t number(std::string_view term);
  Shape numbers(const TensorDescription::Numbers& terms, std::optional<std::int64_t> rank);

  Error mismatch(const std::string& what) const;

 private:
  Value follow(const Expr& path);
  std::int64_t number(const Expr& term);
  Value value_at(const Expr& step, std::string_view whole);
  Value named(std::string_view name);
  Value frame_variable(const std::string& name) const;
  Value member(const Value& owner, std::string_view name) const;
  Value outer_member(std::string_view name);
  std::int64_t operand(const Expr& node);
  bool leads_to_value(std::string_view term) const;

  template <class Read>
  auto defined(std::string_view name, const Read& read);

  Value object_;
  const Lets& lets_;
  std::string source_;
  std::optional<std::int64_t> item_;
  std::map<std::string, std::int64_t, std::less<>> numbers_;
  std::map<std::string, Value, std::less<>> values_;
  std::vector<std::string_view> open_names_;
};

// Where a pointer, a smart pointer or a container has its elements. A null pointer may belong to an empty
// tensor.
std::optional<Row> data_in(const Value& holder);

}  // namespace tensorloupe
