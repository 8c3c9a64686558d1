#include "core/target/device/trampoline.h"

#include <initializer_list>

namespace tensorloupe::trampoline {

std::vector<std::byte> image(Address start, Address personality, Address standard_exception) {
  constexpr int kLandingPad = 0x4b;
  constexpr int kCodeSize = 0x55;
  constexpr int kHandlersOffset = 0x60;
  constexpr int kCommonOffset = 0x80;
  std::vector<std::byte> bytes;
  const auto add = [&](std::initializer_list<int> more) {
    for (const int byte : more) bytes.push_back(static_cast<std::byte>(byte));
  };
  const auto add_word = [&](std::uint64_t word) {
    for (int shift = 0; shift < 64; shift += 8) bytes.push_back(static_cast<std::byte>(word >> shift));
  };

  add({0x53});                          //       push %rbx
  add({0x48, 0x83, 0xec, 0x20});        //       sub $32, %rsp
  add({0x48, 0x89, 0xfb});              //       mov %rdi, %rbx
  add({0x31, 0xc0});                    // next: xor %eax, %eax
  add({0x48, 0x39, 0x03});              //       cmp %rax, (%rbx)
  add({0x74, 0x40});                    //       je done
  add({0x0f, 0x10, 0x43, 0x38});        //       movups 56(%rbx), %xmm0
  add({0x0f, 0x11, 0x04, 0x24});        //       movups %xmm0, (%rsp)
  add({0x0f, 0x10, 0x43, 0x48});        //       movups 72(%rbx), %xmm0
  add({0x0f, 0x11, 0x44, 0x24, 0x10});  //       movups %xmm0, 16(%rsp)
  add({0x48, 0x8b, 0x7b, 0x08});        //       mov 8(%rbx), %rdi
  add({0x48, 0x8b, 0x73, 0x10});        //       mov 16(%rbx), %rsi
  add({0x48, 0x8b, 0x53, 0x18});        //       mov 24(%rbx), %rdx
  add({0x48, 0x8b, 0x4b, 0x20});        //       mov 32(%rbx), %rcx
  add({0x4c, 0x8b, 0x43, 0x28});        //       mov 40(%rbx), %r8
  add({0x4c, 0x8b, 0x4b, 0x30});        //       mov 48(%rbx), %r9
  add({0xff, 0x13});                    //       call *(%rbx)
  add({0x48, 0x89, 0x43, 0x58});        //       mov %rax, 88(%rbx)
  add({0x48, 0xc7, 0x03, 0, 0, 0, 0});  //       movq $0, (%rbx)
  add({0x48, 0x83, 0xc3, 0x60});        //       add $96, %rbx
  add({0xeb, 0xbd});                    //       jmp next
  add({0x48, 0x89, 0x53, 0x58});        // pad:  mov %rdx, 88(%rbx)
  add({0x48, 0x83, 0xc4, 0x20});        // done: add $32, %rsp
  add({0x5b, 0xc3});                    //       pop %rbx; ret

  // The table of `try { ... } catch (std::exception&) {} catch (...) {}`, by the Itanium C++ ABI.
  bytes.resize(kHandlersOffset);
  add({0xff, 0x00, 26});  // No base for pads; plain pointers to types, and their end.
  add({0x01, 4, 0, kLandingPad, kLandingPad, 1});  // One range of calls, with its pad and its first action.
  add({kStandardException, 1, 2, 0});              // The two actions.
  add_word(0);                                     // The types, from the last to the first.
  add_word(standard_exception.value);

  // A CIE and an FDE, as in .eh_frame. The rules are those at the call: the frame has 48 bytes.
  bytes.resize(kCommonOffset);
  add({36, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'P', 'L', 'R', 0, 1, 0x78, 16, 11, 0x00});
  add_word(personality.value);
  add({0x00, 0x00, 0x0c, 7, 48, 0x90, 1, 0x83, 2});
  bytes.resize(kFrameOffset);
  add({36, 0, 0, 0, kFrameOffset + 4 - kCommonOffset, 0, 0, 0});
  add_word(start.value);
  add_word(kCodeSize);
  add({8});
  add_word((start + kHandlersOffset).value);
  bytes.resize(kFrameOffset + 48);  // With the zero that ends the section.
  return bytes;
}

}  // namespace tensorloupe::trampoline
