#pragma once

#include <map>
#include <string>
#include <vector>

namespace tensorloupe::torch {

// An operator's declaration, as in "add_.Tensor(Tensor(a!) self, Tensor other, *, Scalar alpha=1) ->
// Tensor(a!)".
struct Schema {
  struct Item {
    std::string name;
    std::string type;
    bool is_tensor = false;
    bool is_list = false;
    bool is_alias = false;    // It shares memory with another item.
    bool is_written = false;  // And is changed.
    bool is_keyword = false;  // It follows the *.
  };

  std::string name;
  std::vector<Item> arguments;
  std::vector<Item> results;
  std::string overload;
};

// These go by the name where a schema's types are not known.
inline bool is_dtype(const Schema::Item& item) {
  return item.type.empty() ? item.name.ends_with("dtype") : item.type.starts_with("ScalarType");
}
inline bool is_device(const Schema::Item& item) {
  return item.type.empty() ? item.name == "device" : item.type.starts_with("Device");
}

// libtorch registers its operators from such texts, so each release has its own among its constants. They are
// keyed by the name of their struct in at::_ops: "add__Tensor".
std::multimap<std::string, Schema> find_schemas(std::string_view constants);

}  // namespace tensorloupe::torch
