#pragma once

#include <set>

#include "core/adapters/adapter.h"
#include "core/adapters/collections.h"
#include "core/operand/found_tensors.h"
#include "core/operand/type_filter.h"

namespace tensorloupe {

// Finds the tensors in the objects of a C or C++ program, and names each by an operand that leads to it.
class ObjectSearch {
 public:
  explicit ObjectSearch(FoundTensors& found) : found_(found) {}

  // It is entered only if its type may hold tensors.
  void add_variable(const std::string& name, const TypePtr& type, const std::function<Value()>& find);

  // `path` names it before a member. Throws if the object itself cannot be read.
  void add_object(const std::string& name, const std::string& path, const Value& object) {
    visit(object, {name, path}, 0);
  }

  bool may_have_numbers(const TypePtr& type) {
    return declared_.may_hold_tensors(type) || declared_.may_hide_numbers(type);
  }

  void forget_visits() { visited_.clear(); }

 private:
  // Subscripts at the end of an operand see through a pointer to a vector, and those before a member do not.
  struct Name {
    std::string operand;
    std::string path;

    Name with_key(const MapKey& key) const;
  };
  using Find = std::function<Value()>;

  // The object in which the members' names are looked up, and those that already have a row.
  struct Owner {
    Value object;
    std::string prefix;
    std::set<Address> registered;
    const ModelClass* model = nullptr;
  };

  void search(const TypePtr& type, const Find& find, const Name& name, int depth, bool is_followed = true);
  void visit(const Value& object, const Name& name, int depth);
  void visit_tensor(const Tensor& tensor, const Value& value, const std::string& name);
  void visit_reading(const Reading& reading, const Value& value, const Name& name, int depth);

  // Small structs get one row together, or one for each member; and a lone point gets one. False for others.
  bool visit_as_columns(const Sequence& sequence, const Value& value, const Name& name);
  bool visit_as_tensor(const Value& object, const Value& value, const Name& name);

  void visit_object(const Value& value, const Name& name, int depth);
  void visit_registered(const KeyedParts& parts, Owner& owner, const Name& name, int depth);
  void visit_members(const Value& record, const Owner& owner, int depth);

  // `find` gives an object that holds no tensor that we can find, and may lead to numbers all the same.
  void note_unsearched(const TypePtr& type, const Find& find, const std::string& name, int depth);

  FoundTensors& found_;
  TypeFilter declared_{false};
  TypeFilter with_subclasses_{true};
  std::set<std::pair<Address, std::string>> visited_;
  std::int64_t pointers_followed_ = 0;
  int lists_entered_ = 0;  // A list knows more of its items than they can find out.
};

}  // namespace tensorloupe
