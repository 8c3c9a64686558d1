#pragma once

#include <cstdint>
#include <string>

#include "core/base/address.h"

namespace tensorloupe {

// Ties a breakpoint or a watchpoint of the debugger's to what the core checks there.
using ProbeId = std::int64_t;

// Port: breakpoints that ask the core whether to stop. At each hit the front end calls `on_hit` of
// core/commands/entry.h, with the frame of the hit selected. A failure throws, with the debugger's reason.
class Breakpoints {
 public:
  virtual ~Breakpoints() = default;

  struct Placed {
    std::int64_t number;  // By which the user lists, disables and deletes it.
    bool is_pending;      // No loaded code has that location yet.
  };

  // `location` is a function, FILE:LINE, a line, or *ADDRESS.
  virtual Placed add(const std::string& location, ProbeId probe) = 0;

  // One that the user does not see, in the selected process. It goes with the probe's own, and with the code
  // that it is in, if that is unloaded. Both may be called during a hit, and a second call does nothing.
  virtual void add_hidden(Address address, ProbeId probe) = 0;
  virtual void remove_hidden(Address address, ProbeId probe) = 0;

  // A hardware watchpoint for writes. `c_type` is what the debugger should take the bytes for.
  virtual Placed watch(Range range, const std::string& c_type, ProbeId probe) = 0;

  virtual void remove(ProbeId probe) = 0;

  // False once the user has deleted it.
  virtual bool exists(ProbeId probe) = 0;
};

}  // namespace tensorloupe
