#pragma once

#include <map>
#include <set>

#include "core/host/debugger.h"
#include "core/operations/operations.h"

namespace tensorloupe::hunt {

// One process's breakpoints: at the entries of sites, and where the calls that are under way return.
//
// Changing a breakpoint costs as much as a hit, so one at a return address stays for the next call. It goes
// when it is hit for nothing.
class Calls {
 public:
  struct Awaited {
    Address slot;  // Of the return address. The stack pointer is a word above it after the return.
    Address return_address;
    Tracer::Handler handler;  // It may be null.
    bool has_slot = true;     // False if it only waits for the next instruction.
    bool unmasks = false;     // The thread's traps are off until then.
    bool is_guess = false;    // It may be left over from an earlier call. It counts as having a handler.
    std::int64_t other_returns = 0;  // Of deeper calls of this thread, to the same address.
    bool is_around = false;          // The calls inside it are seen, as if it had no handler.
  };

  // For a site that stays as long as the process does.
  static constexpr std::uint64_t kNoModule = 0;

  explicit Calls(ProbeId probe) : probe_(probe) {}

  void add_site(Site site, std::uint64_t module, bool is_enabled, Debugger& debugger);
  void set_enabled(Address site, bool is_enabled, Debugger& debugger);
  void forget_module(std::uint64_t module, Debugger& debugger);

  // Null if there is none.
  const Site* site_at(Address address) const;
  const Site* site_around(Address address) const;

  void await(std::int64_t thread, Awaited call, Debugger& debugger);

  // Removes the thread's calls that are over, given its stack pointer: all whose slot is under that, or
  // overwritten.
  std::vector<Awaited> take_ended(std::int64_t thread, Address stack_pointer, Memory& memory);

  void drop_guesses(std::int64_t thread, Debugger& debugger);

  // After a hit that has ended no call. A wait that only unmasks is given up once it has cost many such hits.
  // Returns whether the thread is left with nothing to unmask it.
  bool give_up_if_costly(std::int64_t thread, Address return_address);

  // After a hit at a return address.
  void release(Address address, bool is_worth_keeping, Debugger& debugger);

  // Null if it has none.
  Awaited* outermost(std::int64_t thread);
  bool has_handler(std::int64_t thread) const;
  bool has_handler_in_other(std::int64_t thread) const;

 private:
  struct Placed {
    Site site;
    std::uint64_t module;
    bool is_enabled;
  };

  ProbeId probe_;
  std::map<Address, Placed> sites_;
  std::map<std::int64_t, std::vector<Awaited>> threads_;  // The outermost call first.
  std::set<Address> returns_;
};

}  // namespace tensorloupe::hunt
