#pragma once

#include <map>

#include "core/operand/open_context.h"

// What tells one object from another of the same name, so that only the same one is compared across stops.
namespace tensorloupe::viewer {

// One call of a function. The next call from the same place and at the same depth has the same id.
struct CallId {
  std::uint64_t run = 0;
  std::int64_t thread = 0;
  std::uint64_t base = UINT64_MAX;  // The caller's stack pointer.
  std::vector<std::uint64_t> return_addresses;
  std::string function;

  // How many frames `of` needs beyond the call's own.
  static constexpr std::int64_t kOuterFrames = 12;
  static CallId of(const Program& program, std::span<const StackFrame> frames, std::size_t level);

  // Whether it must have returned, since `innermost` is the innermost call of its thread.
  bool has_ended(const CallId& innermost) const;

  auto operator<=>(const CallId&) const = default;
};

// Tells two calls with one id apart: the second is no further than the first was, and its callers have gone
// on.
struct CallProgress {
  Address pc;
  std::vector<std::uint64_t> callers_locals;

  static CallProgress of(Debugger& debugger, Address pc, std::int64_t level);

  bool is_of_call_after(const CallProgress& earlier) const {
    return pc.value <= earlier.pc.value && callers_locals != earlier.callers_locals;
  }
};

// Where each variable of the selected frame is; of a pointer or an integer, its value.
class LocalIdentities {
 public:
  LocalIdentities(const OpenContext& context, std::int64_t call_number);

  // Those of the variables that the operand names. So `layers[i].w` is another object once `i` has changed.
  std::string of(std::string_view operand, const ResolvedTensor& tensor) const;

 private:
  std::map<std::string, std::string, std::less<>> identities_;
  std::string python_calls_;
};

}  // namespace tensorloupe::viewer
