#pragma once

#include <map>

#include "core/host/type.h"

namespace tensorloupe {

// Tells by their types alone which objects a search for tensors should enter, and which it must own up to.
class TypeFilter {
 public:
  // With `counts_subclasses`, any polymorphic class may hold tensors.
  explicit TypeFilter(bool counts_subclasses) : counts_subclasses_(counts_subclasses) {}

  bool may_hold_tensors(const TypePtr& type, int depth = 0);

  // Whether there may be numbers in or behind it, also by ways that a search does not take.
  bool may_hide_numbers(const TypePtr& type);

 private:
  bool counts_subclasses_;
  std::map<std::string, bool> holders_;
  std::map<std::string, bool> hiders_;
};

inline constexpr int kMaxSearchDepth = 8;

// The insides of the standard library are no business of the user's.
bool is_opaque(const TypePtr& type);

// A struct with several real numbers of its own, as a point or a colour has.
bool has_coordinates(const TypePtr& type);

// A member that is a bare pointer may lead anywhere, so by its type it is followed only to a tensor.
bool is_followed(const Member& member);

}  // namespace tensorloupe
