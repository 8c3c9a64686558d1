#pragma once

#include <map>

#include "core/adapters/kit/checked_tensor.h"

// A user's own types, as data. docs/own-types.md has the format.
namespace tensorloupe {

// Where one tensor's parts are. Each text is a term or a path, as terms.h reads them, or is empty.
struct TensorDescription {
  // One term for all the numbers, or one for each.
  using Numbers = std::variant<std::string, std::vector<std::string>>;

  // A scale or a zero point: a number, or the path of one or of many.
  struct Factor {
    std::string source;
    const Dtype* dtype = nullptr;
  };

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
  Factor scale;
  Factor zero_point;
  std::optional<std::int64_t> scale_axis;
  std::string group;
  std::string count;   // Then it stands for that many tensors.
  std::string source;  // "types.toml:3"
};

using Lets = std::map<std::string, std::string, std::less<>>;

// A type is one tensor, or it holds named ones.
struct Description {
  std::string name;  // A pattern, in which * stands for anything.
  Lets lets;
  TensorDescription tensor;
  std::vector<std::pair<std::string, TensorDescription>> named;
};

// The descriptions in force, for the whole process. A later one wins, and replaces one of the same name.
void add_descriptions(const std::vector<Description>& more);
std::shared_ptr<const std::vector<Description>> all_descriptions();
std::shared_ptr<const Description> description_of(const TypeInfo& type);

}  // namespace tensorloupe
