#pragma once

#include <map>

#include "core/adapters/kit/checked_tensor.h"

// A user's own tensor type, as data. docs/own-types.md has the format.
namespace tensorloupe {

// Each text is a term: a path of members such as "buffer->data[0]", a whole number, or "$N" for template
// argument N.
struct Description {
  // One term for all the numbers, or one for each.
  using Numbers = std::variant<std::string, std::vector<std::string>>;

  std::string name;  // A pattern, in which * stands for anything.
  std::string data;
  Numbers shape;
  std::string rank;
  std::optional<Numbers> strides;
  bool strides_count_bytes = false;
  Order order = Order::C;
  std::string offset;
  bool offset_counts_bytes = false;
  std::string dtype;                           // A dtype's name, a term, or empty for that of the data.
  std::map<std::string, const Dtype*> dtypes;  // By enumerator or by number.
  std::string own_name;

  std::string source;  // "types.toml:3"
};

// Throws unless it is a term.
void check_term(std::string_view term);

Reading read_described(const Value& object, const Description& description);

// The descriptions in force, for the whole process. A later one wins, and replaces one of the same name.
void add_descriptions(const std::vector<Description>& more);
std::shared_ptr<const std::vector<Description>> all_descriptions();
std::shared_ptr<const Description> description_of(const TypeInfo& type);

}  // namespace tensorloupe
