#include "core/adapters/python_names.h"

#include <fmt/core.h>

#include "core/adapters/python_release.h"

namespace tensorloupe::python {
namespace {

// Far above real use. They end a walk through garbage.
constexpr std::int64_t kMaxThreads = 1 << 14;
constexpr std::int64_t kMaxNames = 1 << 16;

Error broken(std::string_view what) {
  return {ErrorKind::Unsupported,
          fmt::format("Python's {} is not laid out as we expect, or is too long to search", what),
          "give the object's id() as py:ADDRESS"};
}

Error missing(const std::string& cause, const std::string& way_out) {
  return {ErrorKind::Evaluation, cause, way_out};
}

// From 3.14, a frame keeps flags in the low bits of its references.
Address untagged(Address reference) { return {reference.value & ~std::uint64_t{3}}; }

class Search {
 public:
  Search(const Scope& scope, std::string_view name)
      : scope_(scope), memory_(*scope.memory), release_(release_of(scope)), name_(name) {}

  Address variable(std::int64_t thread_id) const {
    constexpr std::int64_t kNames = 80;
    constexpr std::int64_t kKinds = 88;
    constexpr std::int64_t kFunctionName = 104;
    constexpr std::uint64_t kHidden =
        0x10;  // A comprehension's, which leaves the name to others when unbound.
    constexpr std::uint64_t kCellOrFree = 0xc0;

    const Address frame = innermost_frame(thread_id);
    const Object code(scope_, untagged(memory_.read_pointer(frame + release_.code)));
    const std::optional<Object::Items> names =
        code.is_a("code") ? code.other(code.pointer(kNames)).items() : std::nullopt;
    if (!names || names->count > kMaxNames) throw broken("frame");
    const std::string function = text_of(code.other(code.pointer(kFunctionName)), 64);

    for (std::int64_t i = 0; i < names->count; ++i) {
      if (!is_the_name(code.other(memory_.read_pointer(names->first + (8 * i))))) continue;
      const std::uint64_t kind = memory_.read_unsigned(code.other(code.pointer(kKinds)).field(16 + i), 1);
      Address value = untagged(memory_.read_pointer(frame + (release_.variables + (8 * i))));
      if (!value.is_null() && (kind & kCellOrFree) != 0 && code.other(value).is_a("cell"))
        value = code.other(value).pointer(0);
      if (!value.is_null()) return value;
      if ((kind & kHidden) == 0)
        throw missing(fmt::format("'{}' has no value yet in {}()", name_, function),
                      "stop after it is assigned");
    }
    for (const std::int64_t offset : {release_.locals_dict, release_.locals_dict - 16}) {
      const Object dict = code.other(memory_.read_pointer(frame + offset));
      if (dict.address().is_null() || !dict.is_a("dict")) continue;
      if (const auto value = in_dict(dict)) return *value;
    }
    throw missing(fmt::format("the innermost Python frame, {}, has no variable '{}'", function, name_),
                  "check the spelling and the selected thread");
  }

  std::optional<Address> in_dict(const Object& dict) const {
    return among(dict, dict.pointer(16), dict.pointer(24));
  }

  std::optional<Address> in_instance(const Object& object) const {
    constexpr std::int64_t kInlineValues = 1 << 2;
    constexpr std::int64_t kManagedDict = 1 << 4;
    const Object type = object.type();
    const std::int64_t flags = type.integer(kTypeFlags);
    const auto in_dict_at = [&](Address dict) {
      return dict.is_null() ? std::nullopt : in_dict(object.other(dict));
    };
    if ((flags & kManagedDict) == 0) {
      const std::int64_t offset = type.integer(kTypeDictOffset);
      return offset > 0 ? in_dict_at(memory_.read_pointer(object.address() + offset)) : std::nullopt;
    }

    // Until something asks for its __dict__, an instance has only values, whose names its class keeps.
    const Address dict = memory_.read_pointer(object.address() + (object.is_free_threaded() ? -8 : -24));
    Address values;
    if (release_.minor == 11) {
      values = memory_.read_pointer(object.address() + -32);
    } else if (release_.minor == 12) {
      if (dict.value % 2 == 1) values = dict + 1;
    } else if ((flags & kInlineValues) != 0) {
      const Address inline_values = object.address() + type.integer(kTypeBasicSize);
      const bool are_valid = memory_.read_unsigned(inline_values + 3, 1) != 0;
      if (are_valid) values = inline_values;
    }
    return values.is_null() ? in_dict_at(dict) : among(object, type.pointer(release_.cached_keys), values);
  }

 private:
  // A thread that native code started has no frames. It may borrow those of the only thread that has.
  Address innermost_frame(std::int64_t thread_id) const {
    std::vector<Address> of_others;
    std::int64_t steps = 0;
    const auto next = [&](Address link) {
      if (++steps > kMaxThreads) throw broken("list of threads");
      return memory_.read_pointer(link);
    };
    for (Address interpreter = next(release_.runtime + release_.first_interpreter); !interpreter.is_null();
         interpreter = next(interpreter + release_.next_interpreter)) {
      for (Address thread = next(interpreter + release_.first_thread); !thread.is_null();
           thread = next(thread + 8)) {
        if (memory_.read_pointer(thread + 16) != interpreter) throw broken("thread state");
        Address frame = next(thread + release_.frame);
        if (release_.minor <= 12 && !frame.is_null()) frame = next(frame + release_.frame_in_c_frame);
        // Owners from 3 up mark the frames that only stand for a call from C.
        while (!frame.is_null() && memory_.read_signed(frame + release_.owner, 1) >= 3)
          frame = next(frame + release_.previous);
        if (frame.is_null()) continue;
        if (memory_.read_signed(thread + release_.native_thread_id, 8) == thread_id) return frame;
        of_others.push_back(frame);
      }
    }
    if (of_others.size() == 1) return of_others.front();
    throw missing("the selected thread is running no Python code",
                  "select the thread that called from Python");
  }

  std::string text_of(const Object& ascii, std::int64_t limit) const {
    return memory_.read_text(ascii.field(release_.ascii_text), limit);
  }

  bool is_the_name(const Object& key) const {
    return key.integer(0) == std::ssize(name_) && text_of(key, std::ssize(name_)) == name_ &&
           key.type().name() == "str";
  }

  // A table of keys has its index, and then the entries. With `values`, the entries' own are not used.
  std::optional<Address> among(const Object& any, Address keys, Address values) const {
    const std::uint64_t index_bits = memory_.read_unsigned(keys + 9, 1);
    const std::int64_t key_word =
        memory_.read_unsigned(keys + 10, 1) == 0 ? 1 : 0;  // After a hash, if not all are str.
    std::int64_t count = memory_.read_signed(keys + 24, 8);
    if (index_bits > 32 || count > kMaxNames) throw broken("dict");
    if (!values.is_null() && release_.minor >= 13) {
      count = std::min(count, static_cast<std::int64_t>(memory_.read_unsigned(values, 1)));
      values = values + 8;
    }
    const Address entries = keys + (32 + (std::int64_t{1} << index_bits));
    for (std::int64_t i = 0; i < count; ++i) {
      const Address key = entries + (8 * ((i * (2 + key_word)) + key_word));
      const Object name = any.other(memory_.read_pointer(key));
      if (name.address().is_null() || !is_the_name(name)) continue;
      const Address value = memory_.read_pointer(values.is_null() ? key + 8 : values + (8 * i));
      if (!value.is_null()) return value;
    }
    return std::nullopt;
  }

  const Scope& scope_;
  Memory& memory_;
  Release release_;
  std::string_view name_;
};

}  // namespace

Address variable(const Scope& scope, std::int64_t thread_id, std::string_view name) {
  return Search(scope, name).variable(thread_id);
}

Address attribute(const Scope& scope, Address object, std::string_view name) {
  const Object owner(scope, object);
  if (const auto value = Search(scope, name).in_instance(owner)) return *value;
  throw missing(fmt::format("the {} stores no attribute '{}'", owner.type().name(), name),
                "a property or a slot is not looked up, so put its value in a variable");
}

Address dict_item(const Scope& scope, Address dict, std::string_view key) {
  const Object owner(scope, dict);
  if (!owner.is_a("dict"))
    throw missing(fmt::format("a Python {} is no dict", owner.type().name()), "leave out the key");
  if (const auto value = Search(scope, key).in_dict(owner)) return *value;
  throw missing(fmt::format("the dict has no key '{}'", key), "check the spelling");
}

}  // namespace tensorloupe::python
