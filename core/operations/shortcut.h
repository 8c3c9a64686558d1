#pragma once

#include <cstring>
#include <memory>

#include "core/abi/signature.h"
#include "core/base/address.h"
#include "core/base/function_ref.h"
#include "core/dtype/dtype.h"
#include "core/operations/call_out.h"
#include "core/tensor/axes.h"

// How a library lets a healthy operation pass without the judge, in the agent. All this runs in the program's
// own threads, and so takes no lock and allocates nothing. It need only be sound: on any doubt, it consults
// the code that breakpoints use.
namespace tensorloupe {

class Team;
class Tracer;
struct Scope;

namespace verify {
class Ledger;
}

// What a hunt does besides checking outputs.
struct HuntModes {
  bool has_traps = false;
  bool follows = false;  // It holds a new bad value as a suspect.
  bool records_modules = false;
  bool verifies = false;
  bool saves_cases = false;
  bool may_lag = false;  // An operation may be judged after the program has gone on.
};

// What the program has at that address. There is no check.
template <class T = std::uint64_t>
T load(std::uint64_t address) {
  T value;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  std::memcpy(static_cast<void*>(&value), reinterpret_cast<const void*>(address), sizeof value);
  return value;
}

// Plain elements in this process, or on its device. No stride is negative.
struct LiveTensor {
  static constexpr std::size_t kMostAxes = 8;

  std::uint64_t data = 0;
  const Dtype* dtype = nullptr;
  std::size_t rank = 0;
  std::array<std::int64_t, kMostAxes> lengths;
  std::array<std::int64_t, kMostAxes> byte_strides;

  // A check that has passed may leave here the greatest magnitude in it, as the bits of a double.
  std::optional<std::uint64_t> largest;

  // Then `data` cannot be read, and `largest` is given, if the device has found all values finite.
  bool is_on_device = false;

  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  std::byte* bytes() const { return reinterpret_cast<std::byte*>(data); }
  std::span<const std::int64_t> shape() const { return std::span(lengths).first(rank); }

  std::int64_t byte_count() const {
    std::int64_t bytes = dtype->byte_size;
    for (std::size_t axis = 0; axis < rank; ++axis) bytes *= lengths[axis];
    return bytes;
  }

  // From the first element to the end of the last. 0 if there is none.
  std::int64_t extent() const {
    std::int64_t bytes = dtype->byte_size;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      if (lengths[axis] == 0) return 0;
      bytes += (lengths[axis] - 1) * byte_strides[axis];
    }
    return bytes;
  }
};

inline Axes axes_of(const LiveTensor& tensor) {
  Axes axes(tensor.rank);
  for (std::size_t i = 0; i < tensor.rank; ++i) axes[i] = {tensor.lengths[i], tensor.byte_strides[i]};
  return axes;
}

// One call of a site's function, on the thread that makes it.
class LiveCall {
 public:
  // These return false to give up.
  using Visit = FunctionRef<bool(LiveTensor&)>;
  using Tensors = FunctionRef<bool(Visit)>;

  // As those of a Tracer, but the arguments stay until the call has ended.
  virtual std::uint64_t argument(std::size_t position, const Signature& signature = {},
                                 int word = 0) const = 0;
  virtual std::uint64_t result_address() const = 0;
  virtual std::uint64_t result() const = 0;
  virtual bool is_nested() const = 0;

  // At entry: has `leave` called at the end, and hides the inner calls.
  void await() { await(true); }
  virtual void await(bool hides) = 0;

  // At entry: has that run at the very end, whatever the shortcut does. It hides nothing.
  struct Sequel {
    virtual void run(LiveCall& call, bool has_returned) = 0;

   protected:
    ~Sequel() = default;
  };
  virtual void add_sequel(Sequel& sequel) = 0;

  // The same call once more, past its hook.
  virtual CallOut repeated() const = 0;

  // The innermost call of this thread that a shortcut awaits, if its shortcut is `owner`. Else null.
  virtual LiveCall* outer(const class Shortcut& owner) const = 0;

  // Copies an input that is about to be overwritten, for Tracer::prepare in a later `consult`.
  virtual void save(const LiveTensor& input) = 0;
  virtual void forget_saved() = 0;

  // Counts one operation as checked, if all its outputs are healthy and no input has a suspect. Otherwise the
  // judge must see it.
  virtual bool pass(Tensors outputs, Tensors inputs) = 0;

  // Whether it is healthy. That counts as no operation.
  virtual bool measure(LiveTensor& tensor) = 0;

  // False if Tracer::hand_over would find nothing in them.
  virtual bool may_have_suspects(Tensors tensors) = 0;

  // For a function that the library calls in its parallel regions. A thread uses `team` only once it has been
  // seen to lead one. Starting a team is not ours to do: a later fork of the program might hang for it.
  virtual void note_team() = 0;
  virtual const Team* usable_team() const = 0;  // It may be null.

  // Runs a handler under the agent's lock. After the call's entry, one for `on_return` follows at once.
  virtual void consult(FunctionRef<void(Tracer&)> handler) = 0;

  // Runs work that allocates and needs no judge, under the agent's lock. It costs a hundredth of `consult`,
  // and runs after the hunt has ended too. An exception ends the hunt.
  virtual void locked(FunctionRef<void(const Scope&)> work) = 0;

  // These four are for that work. The first gives up the lock meanwhile, and no hook sees what it calls.
  virtual void call_out(CallOut& call) = 0;
  virtual std::vector<Address> return_addresses() = 0;
  virtual void count_waiting(std::int64_t more) = 0;  // Batches that are unchecked if the process ends.
  virtual verify::Ledger& ledger() = 0;

  virtual HuntModes modes() const = 0;

  // False once the hunt has ended. A thread that waits for another must ask.
  virtual bool is_hunting() const = 0;

  // Whether it is enough just now to know that outputs are finite. A trace, for one, needs their values.
  virtual bool needs_only_finiteness() const = 0;

  // The caller gets this. At entry, the function is then not called.
  virtual void return_with(std::uint64_t value) = 0;

  // At entry, for one in a register. `argument` then gives this too.
  virtual void replace_argument(std::size_t position, std::uint64_t value) = 0;

  // In `leave`, before the work is done again: Tracer::prepare then copies inputs as it does at entry.
  virtual void rewind() = 0;

  void* state = nullptr;       // The shortcut's own.
  const Team* team = nullptr;  // It may set this, for `save` and `pass`.

 protected:
  ~LiveCall() = default;
};

// Ends an exception that a CallOut has thrown. The loader stores the program's __cxa_begin_catch and
// __cxa_end_catch at those places.
inline void drop_exception(LiveCall& call, const CallOut& failed, std::span<const Address> slots) {
  for (const Address slot : slots) {
    if (slot.is_null()) return;
    CallOut step{load(slot.value), {failed.thrown}};
    call.call_out(step);
  }
}

// In the agent, it takes the place of a site's handler. Any thread calls it.
class Shortcut {
 public:
  virtual ~Shortcut() = default;

  virtual void enter(LiveCall& call) = 0;

  // `has_returned` is false if an exception passes.
  virtual void leave(LiveCall& /*call*/, bool /*has_returned*/) {}
};

// One that awaits nothing.
template <class Enter>
std::shared_ptr<Shortcut> shortcut_at_entry(Enter on_entry) {
  struct AtEntry final : Shortcut {
    explicit AtEntry(Enter given) : work(std::move(given)) {}
    void enter(LiveCall& call) override { work(call); }
    Enter work;
  };
  return std::make_shared<AtEntry>(std::move(on_entry));
}

}  // namespace tensorloupe
