// The program's exceptions, with no help from a C++ library. One ends here if the agent has made the call.
#include <unwind.h>

#include <cerrno>
#include <csetjmp>

#include "core/agent/preload/preload.h"

namespace tensorloupe::agent {
namespace {

struct Catcher {
  CallOut& call;
  std::jmp_buf place;
};

[[gnu::tls_model("initial-exec")]] thread_local Catcher* catcher;

}  // namespace

// The unwinder calls it for the frame below, once it has cleaned up all inner ones.
extern "C" [[gnu::used, gnu::visibility("hidden")]] _Unwind_Reason_Code tensorloupe_catch(
    int /*version*/, _Unwind_Action phase, _Unwind_Exception_Class /*language*/, _Unwind_Exception* thrown) {
  if ((phase & _UA_FORCE_UNWIND) != 0) return _URC_CONTINUE_UNWIND;
  if ((phase & _UA_SEARCH_PHASE) != 0) return _URC_HANDLER_FOUND;
  catcher->call.thrown = reinterpret_cast<std::uintptr_t>(thrown);
  _longjmp(catcher->place, 1);
}

// The unwinder calls it for the frame of an awaited call.
extern "C" [[gnu::used, gnu::visibility("hidden")]] _Unwind_Reason_Code tensorloupe_unwind(
    int /*version*/, _Unwind_Action phase) {
  if ((phase & _UA_CLEANUP_PHASE) != 0) tensorloupe_callbacks.on_unwind();
  return _URC_CONTINUE_UNWIND;
}

void call_out(CallOut& call) {
  const int error = errno;
  Catcher own{call};
  catcher = &own;
  if (_setjmp(own.place) == 0) tensorloupe_call_out(&call);
  catcher = nullptr;
  errno = error;
}

}  // namespace tensorloupe::agent
