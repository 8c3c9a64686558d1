#pragma once

#include <vector>

#include "core/base/address.h"

// The x86-64 code that a copy puts into the program. It makes a list of calls for the price of one of the
// debugger's, and catches what they throw, so that their destructors run and their locks are released.
namespace tensorloupe::trampoline {

// Its argument is a list of these, which ends with a null function. It clears the function of each that has
// returned. Its result is null, or an exception that awaits __cxa_begin_catch.
struct Record {
  std::uint64_t function = 0;
  std::uint64_t arguments[10] = {};
  std::uint64_t result = 0;  // Of the call that threw: kStandardException, or another number.
};
inline constexpr std::uint64_t kStandardException = 1;

// The code is at the start. From kFrameOffset on is what __register_frame takes. The two addresses are those
// of __gxx_personality_v0, and of std::exception's type_info.
std::vector<std::byte> image(Address start, Address personality, Address standard_exception);
inline constexpr std::int64_t kFrameOffset = 0xa8;

}  // namespace tensorloupe::trampoline
