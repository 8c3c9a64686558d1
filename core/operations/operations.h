#pragma once

#include "core/abi/signature.h"
#include "core/cpython/frames.h"
#include "core/host/process.h"
#include "core/operations/operation.h"
#include "core/operations/range_history.h"
#include "core/operations/shortcut.h"
#include "core/target/loaded_code.h"

// How a library tells tensor-hunt where its operations run, and what their tensors are.
namespace tensorloupe {

struct Site;

namespace verify {
struct Mismatch;
}

// Where and when an operation was called, for one that is judged later or runs on a library's own thread.
struct PastCall {
  bool is_at_hand = false;  // The thread is still in it.
  std::vector<SourceFrame> python;
  std::vector<Address> return_addresses;
  std::string node_name;  // Empty if those tell it.
  ModelLocation location;
  Progress progress;
};

// What a handler may do at one stop.
class Tracer {
 public:
  using Handler = std::function<void(Tracer&)>;

  virtual ~Tracer() = default;

  virtual Scope scope() = 0;
  virtual std::int64_t thread() = 0;
  virtual std::vector<StackFrame> backtrace() = 0;
  virtual HuntModes modes() = 0;

  // For reading what another thread may free meanwhile. An Error only ends the work.
  virtual void carefully(FunctionRef<void()> work) = 0;

  // At a function's entry: one of the words of an argument. Positions count from 0.
  virtual std::uint64_t argument(std::size_t position, const Signature& signature = {}, int word = 0) = 0;

  // At the entry of one that returns in memory: where that will be.
  virtual std::uint64_t result_address() = 0;

  // At its return: an integer or a pointer.
  virtual std::uint64_t result() = 0;

  // For a function that no symbol names. It stays as long as the process does.
  virtual void add_site(Site site) = 0;

  // Of a Site, by its first address.
  virtual void set_enabled(Address site, bool is_enabled) = 0;

  // At a function's entry. The handler is dropped if the function throws.
  virtual void on_return(Handler handler, bool shows_inner_calls = false) = 0;

  // Whether this thread is in a function for which `on_return` was called, and that hides its inner calls.
  virtual bool is_nested() = 0;

  // Before an operation runs, with those outputs that exist by then: it saves inputs that they overwrite.
  virtual void prepare(Operation& operation) = 0;

  // After it has run.
  virtual void check(const Operation& operation) = 0;
  virtual void skip(const std::string& op, const std::string& reason) = 0;

  // Under --verify, after `check` or LiveCall::pass, unless the operation is of those that get neither.
  virtual void report_wrong(const Operation& /*operation*/, const verify::Mismatch& /*mismatch*/,
                            bool /*was_checked*/) {}

  // For one that has no reference. The reason completes "it is not verified, as".
  virtual void skip_verifying(const std::string& /*op*/, const std::string& /*reason*/) {}

  // Before a collective of a distributed job, whose outputs the other ranks will fill. Its inputs are those
  // of them that this rank contributes to.
  virtual void receive(const Operation& collective) = 0;

  // Before the inputs of `reader` leave the operations that are checked.
  virtual void hand_over(const Operation& reader, Receiver receiver) = 0;

  // In place of `check`, under the agent, for one output and the inputs that have floats. Returns false, and
  // counts nothing, unless these show that it only makes a mask or passes one on.
  virtual bool check_as_mask(const Operation& /*operation*/, const std::vector<Extremes>& /*inputs*/,
                             const Extremes& /*output*/) {
    return false;
  }

  // What follows is about that call. Only the agent judges one that is not the call at hand.
  virtual void recall(const PastCall& /*call*/) {}

  // Whether a check has found a reason to stay at this stop.
  virtual bool is_stopping() = 0;
};

// For a Site whose size no symbol gives.
inline constexpr std::int64_t kLeastFunctionBytes = 16;

// A function at whose entry the program stops.
struct Site {
  enum class Use : std::uint8_t {
    Always,
    Context,  // Always too, but it tells only where the program is. So its module's own code is not checked.
    OnlyFollowing,
    UnlessFast,
    OnlyFast,
    OnlyVerifying,  // It has only a verifier.
    OnlyAgent,      // It only makes the agent faster, and has no handler.
    OnRequest,      // The agent leaves it alone.
  };

  Range code;
  Use use;
  Tracer::Handler on_entry;
  std::shared_ptr<Shortcut> shortcut;  // It may be null.

  // Under --verify, the agent calls it first, whether or not the rest is on. It returns false for a call that
  // is to be left alone. It may be null.
  std::function<bool(LiveCall&)> verifier;

  bool is_on_at_first(HuntModes modes) const {
    return use == Use::Always || use == Use::Context || (use == Use::OnlyFollowing && modes.follows) ||
           use == (modes.has_traps ? Use::OnlyFast : Use::UnlessFast);
  }
};

// What one module has.
struct Coverage {
  std::string subject;  // "PyTorch's operations". Empty if the user need not hear of it.
  std::vector<Site> sites;
  std::string blind_spot;  // What runs there, and is not seen.

  // A site at the function of that name, if the module has it. Returns its first address.
  std::optional<Address> add(const LoadedCode& code, std::string_view name, Site::Use use,
                             Tracer::Handler handler, std::shared_ptr<Shortcut> shortcut = nullptr);

  // One at each function whose name starts so.
  void add_all(const LoadedCode& code, std::string_view prefix, Site::Use use, const Tracer::Handler& handler,
               const std::shared_ptr<Shortcut>& shortcut = nullptr);
};

// One library's knowledge, for one process. It outlives the handlers that it makes.
class OperationFinder {
 public:
  virtual ~OperationFinder() = default;

  // A module is searched only if it defines a symbol that starts with one of these, of four letters or more.
  // In a process without such a module, the agent is not even loaded.
  virtual std::vector<std::string> marks() const = 0;
  virtual Coverage search(const LoadedCode& code) = 0;

  // What the frames of an operation's callers say of its node. Empty if nothing.
  virtual std::string node_name(const std::vector<StackFrame>& /*callers*/) const { return ""; }

  // For a library that runs models. Where it knows nothing, each gives what is empty.
  virtual Progress progress(std::int64_t /*thread*/) const { return {}; }
  virtual ModelLocation locate(const Scope& /*scope*/, std::int64_t /*thread*/) { return {}; }
  virtual History history(const Scope& /*scope*/) const { return {}; }

  // The greatest finite magnitude in an output that has an `object`.
  virtual void note_output(const Scope& /*scope*/, std::int64_t /*thread*/, Address /*object*/,
                           double /*largest*/) {}

  // In the child, under the agent.
  virtual void after_fork() {}
};

// For a library that needs to remember nothing.
std::unique_ptr<OperationFinder> stateless_finder(std::vector<std::string> marks,
                                                  std::function<Coverage(const LoadedCode&)> search);

// For a function whose work is not seen. Each call counts as an operation that was not checked.
Tracer::Handler count_as_unseen(std::string op, std::string reason);

// For a library none of whose work is seen. It starts in functions whose symbols begin with `entries`.
std::unique_ptr<OperationFinder> unseen_library(std::string name, const std::vector<std::string>& entries);

// `stack` has that frame, and its callers.
SourceFrame source_frame(const python::Frame& frame, const std::vector<python::Frame>& stack);

// The tensor of a library's type at an address, without debug info. Throws if it cannot be read.
Tensor tensor_at(const Scope& scope, const std::string& type_name, Address address);

}  // namespace tensorloupe
