#include "core/target/variables.h"

#include <fmt/core.h>

#include "core/base/cancellation.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kMaxCallers = 8;
constexpr int kMaxDepth = 4;
constexpr std::int64_t kLargestCompared = 4096;

// On the declaration's own line we can be sure only at its first instruction.
bool is_unreached(const Declaration& place) {
  return place.line > place.current_line ||
         (place.line == place.current_line && place.previous_line > 0 && place.previous_line < place.line);
}

std::vector<std::byte> bytes_of(const Value& object) {
  std::vector<std::byte> bytes(object.info().byte_size.value_or(0));
  object.home()->read_exactly(object.address(), bytes);
  return bytes;
}

class MemberSearch {
 public:
  MemberSearch(const Value& object, bool takes_copies) : object_(object), takes_copies_(takes_copies) {}

  std::optional<Value> in_frame(const Frame& frame) const {
    std::optional<Value> found;
    for (const Local& local : frame.locals) {
      const TypePtr type = local.type && local.type->info().kind != TypeKind::Array && local.type->target()
                               ? local.type->target()
                               : local.type;
      if (found || !type || type->info().kind != TypeKind::Record || type->info().name.starts_with("std::"))
        continue;
      attempt([&] {
        const Scope& scope = object_.scope();
        const Value value = value_of(local.find(), {scope.memory, scope.symbols, scope.debugger});
        found = in_record(value.info().kind == TypeKind::Record ? value : value.pointee(), 0);
      });
    }
    return found;
  }

 private:
  bool is_it(const Value& candidate) const {
    if (candidate.info().name != object_.info().name) return false;
    if (candidate.home() == object_.home() && candidate.address() == object_.address()) return true;
    return takes_copies_ && object_.info().byte_size <= kLargestCompared &&
           bytes_of(candidate) == bytes_of(object_);
  }

  // Of an array, only the element that covers the object's address.
  std::optional<Value> innermost(Value part) const {
    while (part.info().kind == TypeKind::Array) {
      const std::int64_t size = part.type()->target()->info().byte_size.value_or(0);
      if (size == 0 ||
          !Range{part.address(), part.info().byte_size.value_or(0)}.contains({object_.address(), 1}))
        return std::nullopt;
      part =
          part.part(part.type()->target(),
                    static_cast<std::int64_t>(object_.address().value - part.address().value) / size * size);
    }
    return part.info().kind == TypeKind::Record && !part.info().name.starts_with("std::")
               ? std::optional(part)
               : std::nullopt;
  }

  std::optional<Value> in_record(const Value& record, int depth) const {
    poll_cancellation();
    for (const Member& member : record.type()->members()) {
      const std::optional<Value> part = member.byte_offset ? innermost(record.part(member)) : std::nullopt;
      if (!part) continue;
      if (is_it(*part)) return object_.within(record);
      if (auto found = depth < kMaxDepth ? in_record(part->within(record), depth + 1) : std::nullopt)
        return found;
    }
    return std::nullopt;
  }

  const Value& object_;
  bool takes_copies_;
};

}  // namespace

Value value_of(const Variable& variable, const Scope& scope) {
  if (variable.declaration && is_unreached(*variable.declaration)) {
    throw Error(ErrorKind::Uninitialized,
                fmt::format("not constructed yet: the frame has not run its declaration on line {}",
                            variable.declaration->line),
                "step past that line, or put the name in parentheses to read it anyway");
  }
  // As a part, a number gets its own byte order.
  if (variable.address) return Value(variable.type, scope, *variable.address).part(variable.type, 0);
  return {variable.type, scope, variable.bytes};
}

std::optional<Value> with_enclosing_objects(const Value& object) {
  Debugger* const debugger = object.scope().debugger;
  std::optional<Frame> frame = debugger != nullptr ? debugger->frame(std::nullopt) : std::nullopt;
  for (std::int64_t callers = 0; frame; ++callers) {
    for (const bool takes_copies : {false, true}) {
      if (auto found = MemberSearch(object, takes_copies).in_frame(*frame)) return found;
    }
    frame = callers < kMaxCallers ? debugger->frame(frame->level + 1) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace tensorloupe
