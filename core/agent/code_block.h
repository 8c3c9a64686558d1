#pragma once

#include <string>
#include <string_view>

#include "core/base/address.h"
#include "core/base/error.h"

// Machine code written into this process. What depends on the CPU is in that one's folder.
namespace tensorloupe::agent {

inline constexpr std::uint64_t kPage = 4096;  // The smallest.

Error cannot_patch(const std::string& why);

template <class T = std::byte>
T* pointer_to(Address address) {
  return reinterpret_cast<T*>(address.value);  // NOLINT(performance-no-int-to-ptr)
}

// While it lives, that code can be written too. Throws if the system forbids it.
class WritableCode {
 public:
  explicit WritableCode(Range range);
  ~WritableCode();
  WritableCode(const WritableCode&) = delete;
  WritableCode& operator=(const WritableCode&) = delete;

 private:
  Range pages_;
};

// A jump that is to lie at `from`. Throws if it does not reach.
std::string jump(Address from, Address to);

// New code, so near a module that either can jump to the other. What does not fit throws.
class CodeBlock {
 public:
  // If there is no such place, it is near `patched` at least.
  CodeBlock(Range module, Range patched, std::int64_t size);
  ~CodeBlock();
  CodeBlock(const CodeBlock&) = delete;
  CodeBlock& operator=(const CodeBlock&) = delete;

  Address next() const { return range_.begin + used_; }
  void add(std::string_view bytes);
  template <class Number>
  void add_number(Number number) {
    add({reinterpret_cast<const char*>(&number), sizeof number});
  }
  void add_jump(Address to) { add(jump(next(), to)); }

  // A jump to `entry`, which finds `hook` in a register.
  void add_entry(const void* hook, void (*entry)());

  // A copy of the instruction there, which does here what it does there. Returns the address of the next.
  Address add_moved(Address instruction);

  // The same for all that `patch` would overwrite at the function's start, and a jump back to the rest.
  void add_start_of(Range function, Range patch);

  // From now on it can be run, and not written.
  void seal();

 private:
  Range range_;
  std::int64_t used_ = 0;
};

}  // namespace tensorloupe::agent
