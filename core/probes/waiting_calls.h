#pragma once

#include "core/probes/pending_call.h"

namespace tensorloupe {

// The calls that one probe has seen begin, and not yet end.
//
// A breakpoint is a byte written into the program's code, and that code may be replaced. So the one at a
// return address stands only while a call waits for it. A call that is left by an exception or a long jump is
// dropped there and then: its return address may well be where the handler goes on.
class WaitingCalls {
 public:
  static constexpr std::int64_t kMost = 1 << 14;

  struct Waiting {
    std::int64_t hit;
    std::unique_ptr<PendingCall> call;
    bool has_slot = false;  // The return address lies right under the caller's stack pointer, as on x86.
  };

  void add(Waiting waiting, const Program& program, ProbeId probe, Context& context);

  // At one of the probe's hidden breakpoints: the call that has just returned, if one has.
  std::optional<Waiting> arrive(const Program& program, ProbeId probe, Context& context);

  // Whether another thread is inside such a call.
  bool has_other_thread(const Program& program) const;

 private:
  enum class Exit : std::uint8_t { Catch, LongJump };

  // One process, between two execs.
  struct Image {
    std::map<std::int64_t, std::vector<Waiting>> threads;  // The outermost call first.
    std::map<Address, std::int64_t> returns;               // How many calls wait for each.
    std::map<Address, Exit> exits;
    bool watches_exits = false;
    bool is_x86_64 = false;
  };

  Image& image_of(const Program& program, Debugger& debugger);
  bool is_awaited(Address address) const;

  // Ends the thread's calls that were made with this stack pointer, or deeper. The outermost comes last.
  std::vector<Waiting> end_from(Address stack_pointer, Image& image, std::int64_t thread);
  void release(const std::vector<Waiting>& ended, ProbeId probe, Debugger& debugger) const;

  std::map<std::uint64_t, Image> images_;
  std::int64_t count_ = 0;
};

}  // namespace tensorloupe
