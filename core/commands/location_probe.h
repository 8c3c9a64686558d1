#pragma once

#include "core/commands/waiting_calls.h"

namespace tensorloupe {

// What tensor-break and tensor-trace share: a tensor that is found at each hit of a location, or at the
// return of the function there.
class LocationProbe : public Probe {
 public:
  // --tensor, --on-return and --name.
  static std::vector<Option> with_options(std::vector<Option> own);

  Verdict on_hit(const Program& program, bool is_return, Context& context) final;

  // Places the breakpoint, and returns the line that tells the user.
  static std::string install(std::string_view command, std::unique_ptr<LocationProbe> probe,
                             Context& context);

 protected:
  LocationProbe(const Arguments& arguments);

  // One tensor at one hit. `item` counts those of a list, and is otherwise 0.
  struct Sample {
    const Heading& heading;
    std::int64_t hit;
    std::int64_t item;
    std::int64_t thread;
    bool has_other_threads;  // Another one is in the function, or was at the hit before.
  };

  // The text is what follows "hit N: ".
  virtual Verdict inspect(const Sample& sample, Context& context) = 0;

  // The tensor could not be read. The program stops.
  virtual void missed(std::int64_t /*hit*/, const Error& /*error*/) {}

  // Ctrl-C has cut the check of a hit short. Returns what follows from that, if anything does.
  virtual std::string abandon() { return ""; }

  // The program was started again.
  virtual void restart() {}

  // Whether a stop also shows how the frame's tensors are.
  virtual bool shows_frame() const { return false; }

  // "out on return from gemm, after 12 hits"
  std::string subject() const;

 private:
  Verdict enter(const Program& program, Context& context);
  Verdict leave(const Program& program, Context& context);
  Verdict check(std::int64_t hit, const Program& program, const PendingCall* call, Context& context);
  Verdict failure(std::int64_t hit, const Error& error);

  std::string location_;
  Operand operand_;
  bool on_return_;
  std::optional<std::string> glob_;
  std::optional<std::uint64_t> launch_id_;
  std::int64_t hits_ = 0;
  std::optional<std::int64_t> last_thread_;
  WaitingCalls waiting_;
};

}  // namespace tensorloupe
