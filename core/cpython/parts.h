#pragma once

#include <map>
#include <set>

#include "core/cpython/dicts.h"

namespace tensorloupe::python {

// Lists what objects hold: items, attributes and slots. It remembers what it has read of each class.
class PartReader {
 public:
  explicit PartReader(const Release& release) : release_(release) {}

  struct Class {
    const PythonClass* tensor = nullptr;
    const PythonContainer* container = nullptr;
    bool is_dict = false;
    bool is_set = false;
    bool is_deque = false;
    bool has_hook = false;  // A __getattribute__ in Python.
    bool has_parts = false;
    std::set<std::string> names;                        // Of all that the class and its bases have.
    std::set<std::string> descriptors;                  // Those that hide an instance's attribute.
    std::vector<std::pair<std::string, Object>> slots;  // And the fields of a namedtuple.
  };
  const Class& class_of(const Object& object);

  struct Part {
    Object object;
    std::string step;            // As ".weight" or "[3]". Empty if only its address names it, or with `key`.
    Address key;                 // In a dict, where that is no str or int.
    bool is_registered = false;  // With a library's container.
  };

  // Until `visit` returns false. Throws if it has parts that cannot be listed.
  void for_each(const Object& owner, const std::function<bool(const Part&)>& visit);

 private:
  struct Shared {
    std::string name;
    Object value;
    bool is_descriptor;
  };
  const std::vector<Shared>& shared_in(const Object& base);
  std::optional<MapKey> plain_key(const Object& key) const;

  const Release& release_;
  std::map<Address, Class> classes_;
  std::map<Address, std::vector<Shared>> bases_;
};

}  // namespace tensorloupe::python
