#pragma once

#include "core/cpython/dicts.h"

namespace tensorloupe::python {

// It ends a walk through garbage.
inline constexpr std::int64_t kMaxFrames = 1 << 10;

inline constexpr std::int64_t kFrameInstruction = 56;

// From 3.14, a frame keeps flags in the low bits of its references.
inline constexpr std::uint64_t kReferenceFlags = 3;

// Owners from this up mark the frames that only stand for a call from C.
inline constexpr std::int64_t kFirstOwnerInC = 3;

// One call of a Python function.
class Frame {
 public:
  Frame(const Scope& scope, const Release& release, Address address);

  const Scope& scope() const { return code_.scope(); }
  Address address() const { return address_; }
  Address code() const { return code_.address(); }
  Address file_field() const;

  // Qualified, as in "Block.forward".
  std::string function() const;
  std::string file() const;
  std::optional<std::int64_t> line() const;

  // Whether its file is no part of Python or of an installed package.
  bool is_users() const;

  // Its own variables. The object is null for one that has no value yet.
  void for_each_variable(const std::function<bool(const Object& name, Address object)>& visit) const;

  // Its first variable, if that is named so.
  std::optional<Object> self() const;
  std::optional<Address> global(const std::string& name) const;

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

// Null if the thread has none itself.
Address own_innermost_frame(const Scope& scope, const Release& release, std::int64_t thread_id);

Object code_of_function(const Object& function);

// As it is if an inner function uses it.
bool has_first_variable_in_cell(const Object& code);

// A notebook's. It is empty for any other frame.
struct Cell {
  std::optional<std::int64_t> number;
  std::string text;  // Of the frame's line.
};
Cell cell_of(const Frame& frame, const std::vector<Frame>& stack);

}  // namespace tensorloupe::python
