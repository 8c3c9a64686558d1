#pragma once

#include "core/cpython/dicts.h"

namespace tensorloupe::python {

// One call of a Python function.
class Frame {
 public:
  Frame(const Scope& scope, const Release& release, Address address);

  // Qualified, as in "Block.forward".
  std::string function() const;
  std::string file() const;
  std::optional<std::int64_t> line() const;

  // Whether its file is no part of Python or of an installed package.
  bool is_users() const;

  // Its own variables. The object is null for one that has no value yet.
  void for_each_variable(const std::function<bool(const Object& name, Address object)>& visit) const;

  // The first is for a module's or a class's body, and absent for a function.
  std::optional<Object> locals_dict() const;
  std::optional<Object> globals() const;

  std::optional<Frame> caller() const;

 private:
  std::optional<Object> dict_at(std::int64_t offset) const;

  Release release_;
  Address address_;
  Object code_;
};

// A thread that native code started has no frames. It may borrow those of the only thread that has. Throws if
// there are none.
Frame innermost_frame(const Scope& scope, const Release& release, std::int64_t thread_id);

// From that one outwards.
std::vector<Frame> frames_of(const Scope& scope, const Release& release, std::int64_t thread_id);

bool has_own_frames(const Scope& scope, const Release& release, std::int64_t thread_id);

}  // namespace tensorloupe::python
