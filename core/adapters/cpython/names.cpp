#include "core/adapters/cpython/names.h"

#include <fmt/core.h>

#include "core/adapters/cpython/dicts.h"

namespace tensorloupe::python {
namespace {

// Far above real use. They end a walk through garbage.
constexpr std::int64_t kMaxThreads = 1 << 14;
constexpr std::int64_t kMaxNames = 1 << 16;
constexpr std::int64_t kMaxFrames = 1 << 10;

Error missing(const std::string& cause, const std::string& way_out) {
  return {ErrorKind::Evaluation, cause, way_out};
}

// From 3.14, a frame keeps flags in the low bits of its references.
Address untagged(Address reference) { return {reference.value & ~std::uint64_t{3}}; }

class Search {
 public:
  Search(const Scope& scope, std::string_view name)
      : scope_(scope),
        memory_(*scope.memory),
        release_(release_of(scope)),
        name_(name),
        lookup_(release_, std::string(name)) {}

  // Its object is null if the variable has no value yet.
  std::optional<Binding> variable(std::int64_t thread_id) {
    const Address frame = innermost_frame(thread_id);
    function_ = function_of(frame);
    if (const auto value = in_frame(frame)) return Binding{*value};
    const Address locals = memory_.read_pointer(frame + release_.locals_dict);
    if (const auto value = in_dict_at(code_of(frame), locals)) return Binding{*value};

    // A function keeps only those variables of the enclosing ones that it uses.
    Address caller = frame;
    for (std::int64_t level = 0; level < kMaxFrames && function_.find(".<locals>.") != std::string::npos;
         ++level) {
      caller = memory_.read_pointer(caller + release_.previous);
      if (caller.is_null()) break;
      if (!is_python_frame(caller)) continue;
      const std::string outer = function_of(caller);
      if (const auto value = function_.starts_with(outer + ".<locals>.") ? in_frame(caller) : std::nullopt)
        return Binding{*value, fmt::format("{} is a variable of the enclosing {}()", name_, outer)};
    }
    const std::optional<Address> global =
        in_dict_at(code_of(frame), memory_.read_pointer(frame + (release_.locals_dict - 16)));
    if (!global) return std::nullopt;
    return Binding{*global, fmt::format("{} is a global, not a variable of {}()", name_, function_)};
  }

  const std::string& function() const { return function_; }

 private:
  Object code_of(Address frame) const {
    Object code(scope_, untagged(memory_.read_pointer(frame + release_.code)));
    if (!code.is_a("code")) throw unexpected_layout("frame");
    return code;
  }

  std::string function_of(Address frame) const {
    constexpr std::int64_t kQualifiedName = 112;
    const Object code = code_of(frame);
    return memory_.read_text(code.other(code.pointer(kQualifiedName)).field(release_.ascii_text), 256);
  }

  // Owners from 3 up mark the frames that only stand for a call from C.
  bool is_python_frame(Address frame) const { return memory_.read_signed(frame + release_.owner, 1) < 3; }

  std::optional<Address> in_dict_at(const Object& any, Address address) const {
    if (address.is_null()) return std::nullopt;
    const Object dict = any.other(address);
    return dict.is_a("dict") ? lookup_.in_dict(dict) : std::nullopt;
  }

  std::optional<Address> in_frame(Address frame) const {
    constexpr std::int64_t kNames = 80;
    constexpr std::int64_t kKinds = 88;
    // A comprehension's, which leaves the name to others when unbound.
    constexpr std::uint64_t kHidden = 0x10;
    constexpr std::uint64_t kCellOrFree = 0xc0;

    const Object code = code_of(frame);
    const std::optional<Object::Items> names = code.other(code.pointer(kNames)).items();
    if (!names || names->count > kMaxNames) throw unexpected_layout("frame");
    for (std::int64_t i = 0; i < names->count; ++i) {
      if (!lookup_.is_the_key(code.other(memory_.read_pointer(names->first + (8 * i))))) continue;
      const std::uint64_t kind = memory_.read_unsigned(code.other(code.pointer(kKinds)).field(16 + i), 1);
      Address value = untagged(memory_.read_pointer(frame + (release_.variables + (8 * i))));
      if (!value.is_null() && (kind & kCellOrFree) != 0 && code.other(value).is_a("cell"))
        value = code.other(value).pointer(0);
      if (!value.is_null() || (kind & kHidden) == 0) return value;
    }
    return std::nullopt;
  }

  // A thread that native code started has no frames. It may borrow those of the only thread that has.
  Address innermost_frame(std::int64_t thread_id) const {
    std::vector<Address> of_others;
    std::int64_t steps = 0;
    const auto next = [&](Address link) {
      if (++steps > kMaxThreads) throw unexpected_layout("list of threads");
      return memory_.read_pointer(link);
    };
    for (Address interpreter = next(release_.runtime + release_.first_interpreter); !interpreter.is_null();
         interpreter = next(interpreter + release_.next_interpreter)) {
      for (Address thread = next(interpreter + release_.first_thread); !thread.is_null();
           thread = next(thread + 8)) {
        if (memory_.read_pointer(thread + 16) != interpreter) throw unexpected_layout("thread state");
        Address frame = next(thread + release_.frame);
        if (release_.minor <= 12 && !frame.is_null()) frame = next(frame + release_.frame_in_c_frame);
        while (!frame.is_null() && !is_python_frame(frame)) frame = next(frame + release_.previous);
        if (frame.is_null()) continue;
        if (memory_.read_signed(thread + release_.native_thread_id, 8) == thread_id) return frame;
        of_others.push_back(frame);
      }
    }
    if (of_others.size() == 1) return of_others.front();
    throw missing("the selected thread is running no Python code",
                  "select the thread that called from Python");
  }

  const Scope& scope_;
  Memory& memory_;
  Release release_;
  std::string_view name_;
  Lookup lookup_;
  std::string function_;
};

// What a descriptor of the class gives, where that is only a place in the object.
Address through_descriptor(const Object& descriptor, const Object& owner, std::string_view name) {
  constexpr std::int64_t kObject = 6;
  constexpr std::int64_t kObjectOrUnset = 16;
  Memory& memory = owner.memory();
  const std::string kind = descriptor.type().name();
  if (kind == "member_descriptor") {
    const Address member = descriptor.pointer(24);
    if (const std::int64_t type = memory.read_signed(member + 8, 4);
        type == kObject || type == kObjectOrUnset) {
      const Address value = memory.read_pointer(owner.address() + memory.read_signed(member + 16, 8));
      if (value.is_null())
        throw missing(fmt::format("the slot '{}' has no value yet", name), "stop after it is assigned");
      return value;
    }
  }
  if (const auto items = owner.items();
      items && kind.ends_with("_tuplegetter") && descriptor.integer(0) < items->count)
    return memory.read_pointer(items->first + checked_multiply(descriptor.integer(0), 8));
  throw missing(fmt::format("'{}' is a property of the {}, which would run code", name, owner.type().name()),
                "put its value in a variable");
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

}  // namespace

Binding variable(const Scope& scope, std::int64_t thread_id, std::string_view name) {
  Search search(scope, name);
  const std::optional<Binding> found = search.variable(thread_id);
  if (!found) {
    throw missing(
        fmt::format("the innermost Python frame, {}, has no variable '{}'", search.function(), name),
        "check the spelling and the selected thread");
  }
  if (found->object.is_null())
    throw missing(fmt::format("'{}' has no value yet in {}()", name, search.function()),
                  "stop after it is assigned");
  return *found;
}

bool has_variable(const Scope& scope, std::int64_t thread_id, std::string_view name) {
  try {
    return Search(scope, name).variable(thread_id).has_value();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Evaluation && error.kind() != ErrorKind::Unsupported) throw;
    return false;
  }
}

// In Python's order: a descriptor that can be set, the instance, the class, and __getattr__.
Address attribute(const Scope& scope, Address object, std::string_view name) {
  constexpr std::int64_t kTypeGet = 256;
  constexpr std::int64_t kTypeSet = 264;
  const Object owner(scope, object);
  const Release release = release_of(scope);
  const std::optional<Address> hook = Lookup(release, "__getattribute__").in_class_of(owner);
  if (hook && owner.other(*hook).is_a("function")) {
    throw missing(fmt::format("the {} has a __getattribute__, which would run code", owner.type().name()),
                  "put the attribute's value in a variable");
  }
  const Lookup lookup(release, std::string(name));
  const std::optional<Address> shared = lookup.in_class_of(owner);
  const auto has_slot = [&](std::int64_t slot) {
    return !owner.other(*shared).type().pointer(slot).is_null();
  };
  if (shared && has_slot(kTypeGet) && has_slot(kTypeSet))
    return through_descriptor(owner.other(*shared), owner, name);
  if (const auto value = lookup.in_instance(owner)) return *value;
  if (shared) return has_slot(kTypeGet) ? through_descriptor(owner.other(*shared), owner, name) : *shared;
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

std::optional<std::int64_t> integer(const Scope& scope, Address object) {
  return integer_in({scope, object}, release_of(scope));
}

}  // namespace tensorloupe::python
