#pragma once

#include <sys/syscall.h>

#include <type_traits>

// Each has the same names.
#ifdef __aarch64__
#include "core/agent/aarch64/cpu.h"
#else
#include "core/agent/x86_64/cpu.h"
#endif

namespace tensorloupe::agent {

// It sets no errno, and neither a sanitizer nor a thread's cancellation takes note. A failure is -errno.
template <class A = long, class B = long, class C = long, class D = long>
long system_call(long number, A first = 0, B second = 0, C third = 0, D fourth = 0) {
  const auto word = []<class T>(T value) {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<long>(value);
    } else {
      return static_cast<long>(value);
    }
  };
  return raw_system_call(number, word(first), word(second), word(third), word(fourth));
}

}  // namespace tensorloupe::agent
