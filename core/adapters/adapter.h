#pragma once

#include <functional>
#include <variant>

#include "core/adapters/kit/element.h"
#include "core/target/value.h"
#include "core/tensor/annotations.h"
#include "core/tensor/tensor_view.h"

namespace tensorloupe {

// Objects that lie from `first` on along some axes.
struct Items {
  Value first;
  Axes axes;
};

struct Tensor {
  TensorView view;
  std::optional<Error> dtype_doubt;  // See ElementType.
  std::string device = "cpu";
  Annotations annotations;
  std::string note;  // Why the values, though read rightly, may not be those that the user expects.
  bool is_on_gpu = false;
  std::string mark;                   // See Doubt.
  std::function<Doubt()> find_doubt;  // One that takes too long a search for each hit of a breakpoint.
  std::optional<Items> items;         // The structs whose numbers these are.

  void add_note(const std::string& more) { note += (note.empty() || more.empty() ? "" : "; ") + more; }
  void add_doubt(const Doubt& doubt) {
    add_note(doubt.note);
    if (mark.empty()) mark = doubt.mark;
  }
};

// A tensor whose dtype code we do not know. It can be read only once --dtype says what that stands for.
struct Untyped {
  Error reason;
  std::function<Tensor(const Dtype&)> as;
};

// Objects that are found one by one, such as those of a Python list.
struct List {
  std::string description;  // "a list of 3 tensors"
  std::int64_t length = 0;
  std::function<Value(std::int64_t index)> item;
  bool gets_summary = false;
  std::function<std::string(std::int64_t index)>
      note;            // What only the list knows about an item. It may be null.
  std::string remark;  // Why a search of it may mislead.

  // For `["name"]`: that of each item. There may be more, which `item` and `note` take, but only a name
  // reaches.
  std::function<std::vector<std::string>()> names;
  bool is_listed_by_name = false;  // Then no two items share one.
  std::string missing;             // A part that it should have, and that was not found.
};

// Evenly spaced objects, such as the elements of a vector. `recognize` turns one of numbers into a Tensor.
struct Sequence {
  Value first;
  std::int64_t length = 0;
  std::int64_t byte_stride = 0;

  Value item(std::int64_t index) const { return first.part(first.type(), index * byte_stride); }
  Items items() const { return {first, {{length, byte_stride}}}; }
};

// Data with a start but no shape.
struct Pointer {
  Value first;
};

// What an adapter finds in an object. A Value is a member or pointee that it hands to the other adapters.
using Reading = std::variant<Tensor, Untyped, List, Sequence, Pointer, Value>;

enum class Part : std::uint8_t { Values, Gradient };

// An adapter has three answers. "Not mine" is given by `name`, a view is what `read` returns, and "mine, but
// unreadable" is the Error that it throws.
struct Adapter {
  std::string_view name;  // As `template_name` gives it.
  Reading (*read)(const Value& object);

  enum class Role : std::uint8_t {
    Library,       // Always gets a summary.
    Container,     // Gets one only if the debugger cannot show its elements.
    Wrapper,       // Seen through, also by `->` and `*`.
    SmartPointer,  // A wrapper that gets the summary of a library's object.
    Quiet,         // Gets no summary.
  };
  Role role = Role::Library;

  // The object's size in pointers, for when the debug info only declares the type.
  std::int64_t words = 0;

  // For --grad. Null if the type has no gradient.
  Reading (*gradient)(const Value& object) = nullptr;
};

}  // namespace tensorloupe
