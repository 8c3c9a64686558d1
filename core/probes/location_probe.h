#pragma once

#include "core/probes/pending_call.h"
#include "core/probes/probes.h"
#include "core/probes/return_tracker.h"

namespace tensorloupe {

// Where a probe looks, and at what.
struct ProbeSite {
  std::string location;  // A function, FILE:LINE, a line, or *ADDRESS.
  Operand operand;
  bool on_return = false;
  std::optional<std::string> glob;  // For the tensor's own name.

  // "out on return from gemm"
  std::string text() const;
};

// What tensor-break and tensor-trace share: a tensor that is found at each hit of a location, or at the
// return of the function there.
class LocationProbe : public Probe {
 public:
  HitResult on_hit(const Program& program, bool is_return, Context& context) final;

  // Places the breakpoint, and returns the line that tells the user.
  static std::string install(std::string_view command, std::unique_ptr<LocationProbe> probe, Probes& probes,
                             Debugger& debugger);

 protected:
  explicit LocationProbe(ProbeSite site);

  const ProbeSite& site() const { return site_; }
  std::uint64_t launch_id() const { return launch_id_.value_or(0); }

  // One tensor at one hit. `item` counts those of a list, and is otherwise 0.
  struct Sample {
    const ResolvedTensor& resolved;
    std::int64_t hit;
    std::int64_t item;
    std::int64_t thread;
    bool has_other_threads;  // Another one is in the function, or was at the hit before.
  };

  // The text is what follows "hit N: ".
  virtual HitResult inspect(const Sample& sample, Context& context) = 0;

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
  struct Waiting {
    ReturnPoint returns_to;
    std::int64_t hit;
    std::unique_ptr<PendingCall> call;
  };

  void select_process(const Program& program, Debugger& debugger);
  void await_return(std::int64_t hit, const Program& program, Context& context);
  HitResult enter(const Program& program, Context& context);
  HitResult leave(const Program& program, Context& context);
  HitResult check(std::int64_t hit, const Program& program, const PendingCall* call, Context& context);
  HitResult failure(std::int64_t hit, const Error& error);
  HitResult cancelled(std::int64_t hit);

  ProbeSite site_;
  std::optional<std::uint64_t> launch_id_;
  std::int64_t hits_ = 0;
  std::optional<std::int64_t> last_thread_;
  ReturnTracker<Waiting> waiting_;
  bool is_x86_64_ = false;
};

inline constexpr std::string_view kBreakCommand = "tensor-break";

// Stops where some element passes the test `when`; or, if that is "changed", where the tensor differs from
// the hit before. Returns the line that tells the user.
std::string add_break_probe(ProbeSite site, std::string when, Probes& probes, Debugger& debugger);

}  // namespace tensorloupe
