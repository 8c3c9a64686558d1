#include "core/libraries/ggml/guarded_calls.h"

#include <algorithm>

namespace tensorloupe::ggml {

GuardedCalls::GuardedCalls(const LoadedCode& code) {
  std::ranges::copy(code.import_slots({"__cxa_begin_catch", "__cxa_end_catch"}), catch_slots_.begin());
}

std::uint64_t GuardedCalls::finish(LiveCall& call, CallOut& made) const {
  call.call_out(made);
  if (made.thrown == 0) return made.results[0];
  drop_exception(call, made, catch_slots_);
  throw Error(ErrorKind::Unreadable, "ggml threw an exception when it was asked for a tensor or a reference",
              "");
}

}  // namespace tensorloupe::ggml
