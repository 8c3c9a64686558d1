#pragma once

#include "core/base/address.h"
#include "core/operations/shortcut.h"
#include "core/target/loaded_code.h"

namespace tensorloupe::ggml {

// Calls one module's functions from within LiveCall::locked: without the lock, and past the hooks.
class GuardedCalls {
 public:
  GuardedCalls() = default;
  explicit GuardedCalls(const LoadedCode& code);

  // An exception of the program's becomes an Error.
  template <class Function, class... Arguments>
  std::uint64_t run(LiveCall& call, Function function, Arguments... arguments) const {
    CallOut made{word_of(function), {word_of(arguments)...}};
    return finish(call, made);
  }

 private:
  template <class T>
  static std::uint64_t word_of(T value) {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<std::uintptr_t>(value);
    } else {
      return value;
    }
  }

  std::uint64_t finish(LiveCall& call, CallOut& made) const;

  std::array<Address, 2> catch_slots_;  // Where the loader stores the functions that begin and end a catch.
};

}  // namespace tensorloupe::ggml
