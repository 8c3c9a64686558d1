#include "core/cpython/names.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/cpython/frames.h"
#include "core/tensor/slice.h"

namespace tensorloupe::python {
namespace {

Error missing(const std::string& cause, const std::string& way_out) {
  return {ErrorKind::Evaluation, cause, way_out};
}

class Search {
 public:
  Search(const Scope& scope, std::string_view name)
      : scope_(scope), release_(release_of(scope)), name_(name), lookup_(release_, std::string(name)) {}

  // Its object is null if the variable has no value yet.
  std::optional<Binding> variable(const Thread& thread) {
    return thread.reaches_all_frames ? in_any_frame(thread.id) : in_innermost_frame(thread.id);
  }

  std::optional<Binding> in_outer_frame(std::int64_t thread_id) const {
    for (const Frame& frame : frames_of(scope_, release_, thread_id)) {
      if (const auto value = in_frame(frame); value && !value->is_null())
        return Binding{*value, fmt::format("{} is a variable of {}", name_, frame.function())};
    }
    return std::nullopt;
  }

  std::optional<Address> at_level(std::int64_t thread_id, std::int64_t level) const {
    const std::vector<Frame> frames = frames_of(scope_, release_, thread_id);
    return level >= 0 && level < std::ssize(frames) ? in_frame(frames[level]) : std::nullopt;
  }

  const std::string& function() const { return function_; }

 private:
  std::optional<Binding> in_innermost_frame(std::int64_t thread_id) {
    const Frame frame = innermost_frame(scope_, release_, thread_id);
    function_ = frame.function();
    if (const auto value = in_frame(frame)) return Binding{*value};

    // A function keeps only those variables of the enclosing ones that it uses.
    if (function_.find(".<locals>.") != std::string::npos) {
      for (const Frame& caller : frames_of(scope_, release_, thread_id)) {
        const std::string outer = caller.function();
        if (const auto value = function_.starts_with(outer + ".<locals>.") ? in_frame(caller) : std::nullopt)
          return Binding{*value, fmt::format("{} is a variable of the enclosing {}()", name_, outer)};
      }
    }
    return in_globals(frame);
  }

  std::optional<Binding> in_any_frame(std::int64_t thread_id) {
    std::vector<Frame> frames = frames_of(scope_, release_, thread_id);
    std::ranges::stable_partition(frames, &Frame::is_users);
    function_ = frames.front().function();
    for (const bool wants_users : {true, false}) {
      for (const Frame& frame : frames) {
        const auto value = frame.is_users() == wants_users ? in_frame(frame) : std::nullopt;
        if (!value) continue;
        if (&frame == &frames.front()) return Binding{*value};
        if (!value->is_null())
          return Binding{*value, fmt::format("{} is a variable of {}", name_, frame.function())};
      }
      for (const Frame& frame : frames) {
        if (auto global = frame.is_users() == wants_users ? in_globals(frame) : std::nullopt) return global;
      }
    }
    return std::nullopt;
  }

  std::optional<Address> in_frame(const Frame& frame) const {
    std::optional<Address> found;
    frame.for_each_variable([&](const Object& name, Address object) {
      if (lookup_.is_the_key(name)) found = object;
      return !found;
    });
    const std::optional<Object> locals = found ? std::nullopt : frame.locals_dict();
    return locals ? lookup_.in_dict(*locals) : found;
  }

  std::optional<Binding> in_globals(const Frame& frame) const {
    const std::optional<Object> globals = frame.globals();
    const std::optional<Address> global = globals ? lookup_.in_dict(*globals) : std::nullopt;
    if (!global) return std::nullopt;
    return Binding{*global, fmt::format("{} is a global, not a variable of {}()", name_, function_)};
  }

  const Scope& scope_;
  Release release_;
  std::string_view name_;
  Lookup lookup_;
  std::string function_;
};

constexpr std::int64_t kTypeGet = 256;
constexpr std::int64_t kTypeSet = 264;

// What a descriptor of the class gives, where that is only a place in the object.
Address through_descriptor(const Object& descriptor, const Object& owner, std::string_view name) {
  if (!is_slot(descriptor)) {
    throw missing(
        fmt::format("'{}' is a property of the {}, which would run code", name, owner.type().name()),
        "put its value in a variable");
  }
  const Address value = in_slot(descriptor, owner);
  if (value.is_null())
    throw missing(fmt::format("the slot '{}' has no value yet", name), "stop after it is assigned");
  return value;
}

// Absent unless the object is one of a library's sequences.
std::optional<std::vector<Address>> parts_in_order(const Object& owner, const Release& release) {
  const PythonContainer* const container = container_class_of(owner);
  const auto is_it = [&](std::string_view name) { return owner.is_a(name); };
  if (container == nullptr || std::ranges::none_of(container->sequences, is_it)) return std::nullopt;
  const std::optional<Address> dict = Lookup(release, container->dicts.back()).in_instance(owner);
  if (!dict || !owner.other(*dict).is_a("dict")) return std::nullopt;
  std::vector<Address> parts;
  for_each_in_order(owner.other(*dict), release, [&](const Object& /*key*/, Address value) {
    parts.push_back(value);
    return true;
  });
  return parts;
}

std::optional<Address> part_of_container(const Object& owner, const std::string& name,
                                         const Release& release) {
  const PythonContainer* const container = container_class_of(owner);
  if (container == nullptr) return std::nullopt;
  for (const std::string& table : container->dicts) {
    const std::optional<Address> dict = Lookup(release, table).in_instance(owner);
    if (!dict || !owner.other(*dict).is_a("dict")) continue;
    if (const auto found = Lookup(release, name).in_dict(owner.other(*dict))) return found;
  }
  return std::nullopt;
}

std::optional<Address> under_key(const Object& dict, Address key, const Release& release) {
  Address found;
  for_each_slot(dict, table_of_dict(dict), release, [&](const Object& candidate, Address slot) {
    if (candidate.address() == key) found = dict.memory().read_pointer(slot);
    return found.is_null();
  });
  return found.is_null() ? std::nullopt : std::optional(found);
}

}  // namespace

Binding variable(const Scope& scope, const Thread& thread, std::string_view name) {
  Search search(scope, name);
  std::optional<Binding> found = search.variable(thread);
  if (!found && !thread.reaches_all_frames) found = Search(scope, name).in_outer_frame(thread.id);
  if (!found) {
    throw missing(
        thread.reaches_all_frames
            ? fmt::format("no Python frame has a variable '{}'", name)
            : fmt::format("the innermost Python frame, {}, has no variable '{}'", search.function(), name),
        "check the spelling and the selected thread");
  }
  if (found->object.is_null())
    throw missing(fmt::format("'{}' has no value yet in {}()", name, search.function()),
                  "stop after it is assigned");
  return *found;
}

Address variable_at(const Scope& scope, const Thread& thread, std::int64_t level, std::string_view name) {
  const std::optional<Address> found = Search(scope, name).at_level(thread.id, level);
  if (found && !found->is_null()) return *found;
  throw missing(fmt::format("Python frame {} has no variable '{}' with a value", level, name),
                "tensor-list --all-frames numbers the frames");
}

bool is_data_descriptor(const Object& object) {
  const Object type = object.type();
  return !type.pointer(kTypeGet).is_null() && !type.pointer(kTypeSet).is_null();
}

bool is_slot(const Object& descriptor) {
  constexpr std::int64_t kObject = 6;
  constexpr std::int64_t kObjectOrUnset = 16;
  const std::string kind = descriptor.type().name();
  if (kind != "member_descriptor") return kind.ends_with("_tuplegetter");
  const std::int64_t type = descriptor.memory().read_signed(descriptor.pointer(24) + 8, 4);
  return type == kObject || type == kObjectOrUnset;
}

Address in_slot(const Object& descriptor, const Object& owner) {
  Memory& memory = owner.memory();
  if (descriptor.type().name() == "member_descriptor")
    return memory.read_pointer(owner.address() + memory.read_signed(descriptor.pointer(24) + 16, 8));
  const Object::Items items = owner.items().value_or(Object::Items{});
  const std::int64_t index = descriptor.integer(0);
  return index < items.count ? memory.read_pointer(items.first + checked_multiply(index, 8)) : Address{};
}

bool has_variable(const Scope& scope, const Thread& thread, std::string_view name) {
  try {
    return Search(scope, name).variable(thread).has_value();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Evaluation && error.kind() != ErrorKind::Unsupported) throw;
    return false;
  }
}

// In Python's order: a descriptor that can be set, the instance, the class, and __getattr__.
Address attribute(const Scope& scope, Address object, std::string_view name) {
  const Object owner(scope, object);
  const Release release = release_of(scope);
  const std::optional<Address> hook = Lookup(release, "__getattribute__").in_class_of(owner);
  if (hook && owner.other(*hook).is_a("function")) {
    throw missing(fmt::format("the {} has a __getattribute__, which would run code", owner.type().name()),
                  "put the attribute's value in a variable");
  }
  const Lookup lookup(release, std::string(name));
  const std::optional<Address> shared = lookup.in_class_of(owner);
  if (shared && is_data_descriptor(owner.other(*shared)))
    return through_descriptor(owner.other(*shared), owner, name);
  if (const auto value = lookup.in_instance(owner)) return *value;
  if (shared && owner.other(*shared).type().pointer(kTypeGet).is_null()) return *shared;
  if (shared) return through_descriptor(owner.other(*shared), owner, name);
  if (const auto part = part_of_container(owner, std::string(name), release)) return *part;
  throw missing(fmt::format("the {} stores no attribute '{}'", owner.type().name(), name),
                "check the spelling, or put its value in a variable");
}

Address item(const Scope& scope, Address owner, const MapKey& key) {
  const Object object(scope, owner);
  const Release release = release_of(scope);
  const auto* const text = std::get_if<std::string>(&key);
  std::optional<Address> found;
  if (object.is_a("dict")) {
    found = Lookup(release, key).in_dict(object);
    if (!found && text == nullptr)
      found = under_key(object, {static_cast<std::uint64_t>(std::get<std::int64_t>(key))}, release);
  } else if (const auto parts = text == nullptr ? parts_in_order(object, release) : std::nullopt) {
    found = parts->at(checked_index(std::get<std::int64_t>(key), std::ssize(*parts),
                                    fmt::format("a {} of length {}", object.type().name(), parts->size())));
  } else if (container_class_of(object) != nullptr) {
    found = part_of_container(object, text != nullptr ? *text : key_text(key), release);
  } else {
    throw missing(fmt::format("a Python {} is no dict", object.type().name()), "leave out the key");
  }
  if (found) return *found;
  throw missing(fmt::format("the {} has no key {}", object.type().name(),
                            text != nullptr ? "'" + *text + "'" : key_text(key)),
                "check the spelling");
}

Address item(const Scope& scope, Address owner, const Object& key) {
  const Release release = release_of(scope);
  if (const auto number = integer_in(key, release)) return item(scope, owner, *number);
  if (key.type().name() == "str") return item(scope, owner, text_of(key, release));
  const Object dict(scope, owner);
  if (const auto found = dict.is_a("dict") ? under_key(dict, key.address(), release) : std::nullopt)
    return *found;
  throw missing(fmt::format("that {} is no key of the {}", key.type().name(), dict.type().name()),
                "a key that is no str or int must be the very object");
}

std::optional<std::int64_t> integer(const Scope& scope, Address object) {
  return integer_in({scope, object}, release_of(scope));
}

std::optional<Scalar> number(const Scope& scope, Address object) {
  if (const Object value(scope, object); value.is_a("float"))
    return std::bit_cast<double>(value.integer(0, sizeof(double)));
  const std::optional<std::int64_t> whole = integer(scope, object);
  return whole ? std::optional<Scalar>(*whole) : std::nullopt;
}

}  // namespace tensorloupe::python
