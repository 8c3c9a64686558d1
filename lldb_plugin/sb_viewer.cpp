// LLDB has no thread of its own to post work to: its API takes calls from any thread, under a lock for each
// target. So one thread serves the viewer, and holds that lock while it does.
#include "lldb_plugin/sb_viewer.h"

#include <dlfcn.h>
#include <lldb/API/SBBreakpointName.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <set>
#include <thread>

#include "core/base/signals.h"
#include "lldb_plugin/sb_debugger.h"

namespace tensorloupe::lldb_plugin {
namespace {

using namespace std::chrono_literals;

// LLDB prints a stop without the lock, and an IDE asks for its variables then.
constexpr auto kSettlingTime = 40ms;

// The work needs two locks: the target's, and the one that keeps the process stopped. LLDB holds both while
// it asks for a summary, so the work poses as the summary of a type that no program has.
//
// There is no supported way. The second lock is in no release's API. SBTarget::GetAPIMutex gives the first,
// but not in LLDB 14 or 19, and one build must load into all. SBDebugger::HandleCommand takes the first too,
// but it shares the interpreter with the user's commands, and may use up the process's events.
constexpr const char* kLockType = "signed char *********";
constexpr int kLockTypeDepth = 9;

std::function<void()>& locked_work() {
  thread_local std::function<void()> work;
  return work;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): LLDB fixes the signature.
bool run_locked_work(lldb::SBValue /*value*/, lldb::SBTypeSummaryOptions /*options*/,
                     lldb::SBStream& stream) try {
  if (const auto work = std::exchange(locked_work(), nullptr)) work();
  stream.Printf("done");
  return true;
} catch (const std::exception&) {
  return false;
}

lldb::SBType lock_type(lldb::SBTarget& target) {
  lldb::SBType type = target.GetBasicType(lldb::eBasicTypeSignedChar);
  for (int i = 0; i < kLockTypeDepth; ++i) type = type.GetPointerType();
  return type;
}

// Does nothing while the process runs, or if LLDB still has the value's summary.
void run_as_summary(lldb::SBValue value, std::function<void()> work) {
  locked_work() = std::move(work);
  value.GetSummary();
  locked_work() = nullptr;
}

void run_under_lock(lldb::SBTarget& target, std::function<void()> work) {
  std::uint64_t address = 1;
  const auto data = lldb::SBData::CreateDataFromUInt64Array(target.GetByteOrder(),
                                                            target.GetAddressByteSize(), &address, 1);
  run_as_summary(target.CreateValueFromData("lock", data, lock_type(target)), std::move(work));
}

#ifdef __APPLE__
using WrittenSize = int;
FILE* stream_into(void* cookie, int (*write)(void*, const char*, int)) { return fwopen(cookie, write); }
#else
using WrittenSize = std::size_t;
FILE* stream_into(void* cookie, cookie_write_function_t* write) {
  return fopencookie(cookie, "w", {.write = write});
}
#endif

// After a summary, LLDB gives up the target's lock before the one that keeps the process stopped. A step that
// was waiting would fail in between, with "process still running". So this holds the first around it: LLDB
// takes that one alone while it describes a breakpoint name, and the stream's first write does the work.
void with_target_locked(lldb::SBBreakpointName& name, std::function<void()> work) {
  const auto write = [](void* cookie, const char* /*text*/,
                        WrittenSize size) noexcept -> std::make_signed_t<WrittenSize> {
    try {
      if (const auto once = std::exchange(*static_cast<std::function<void()>*>(cookie), nullptr)) once();
    } catch (const std::exception&) {
      return 0;
    }
    return static_cast<std::make_signed_t<WrittenSize>>(size);
  };
  FILE* const file = stream_into(&work, write);
  if (file == nullptr) return;
  std::ignore = std::setvbuf(file, nullptr, _IONBF, 0);
  lldb::SBStream stream;
  stream.RedirectToFileHandle(file, true);
  name.GetDescription(stream);
}

class TaskRunner {
 public:
  TaskRunner(lldb::user_id_t debugger, DebuggerState& state) : debugger_(debugger), state_(state) {}

  void serve() {
    lldb::SBDebugger debugger = lldb::SBDebugger::FindDebuggerWithID(static_cast<int>(debugger_));
    if (!debugger.IsValid()) return;
    lldb::SBTarget target = debugger.GetSelectedTarget();
    lldb::SBProcess process = target.GetProcess();
    const lldb::StateType state = process.GetState();
    if (!lldb::SBDebugger::StateIsStoppedState(state) || state == lldb::eStateExited) {
      // Nothing of the debugger is asked for then, but its state.
      LldbDebugger absent({}, {});
      const bool is_running = lldb::SBDebugger::StateIsRunningState(state);
      return serve_viewer(state_, absent, {is_running ? 0 : stop_of(process), 0, is_running});
    }
    if (std::exchange(last_stop_, stop_of(process)) != last_stop_) {
      std::this_thread::sleep_for(kSettlingTime);
      write_detector_.Clear();
      ++changes_;
    }
    if (named_in_ != target) {
      named_in_ = target;
      name_ = lldb::SBBreakpointName(target, "tensorloupe_viewer");
    }
    name_.SetHelpString("Through this name, tensor-viewer takes turns with your commands.");
    const auto run_tasks = [&] {
      if (stop_of(process) != last_stop_) return;
      lldb::SBThread thread = process.GetSelectedThread();
      const lldb::SBFrame frame = thread.GetSelectedFrame();
      if (!write_detector_.IsValid())
        write_detector_ = thread.GetFrameAtIndex(0).FindRegister("pc").Cast(lock_type(target));
      run_as_summary(write_detector_, [&] { ++changes_; });
      LldbDebugger host(target, frame);
      serve_viewer(
          state_, host,
          {stop_of(process, false), (changes_ << 16 ^ thread.GetIndexID()) << 24 ^ frame.GetFrameID()});
      // An expression of ours may have used scratch memory.
      write_detector_.GetSummary();
    };
    with_target_locked(name_, [&] { run_under_lock(target, run_tasks); });
  }

 private:
  static std::uint64_t stop_of(lldb::SBProcess& process, bool counts_expressions = true) {
    return std::uint64_t{process.GetUniqueID()} << 32 | process.GetStopID(counts_expressions);
  }

  lldb::user_id_t debugger_;
  DebuggerState& state_;
  std::uint64_t last_stop_ = 0;
  lldb::SBTarget named_in_;
  lldb::SBBreakpointName name_;

  // No event tells of a write to the program, but LLDB then drops the summaries that it holds.
  lldb::SBValue write_detector_;
  std::uint64_t changes_ = 0;  // Writes, and stops of any kind.
};

// The callback is new in LLDB 19, and one build must load into all.
void stop_at_end(lldb::SBDebugger& debugger, DebuggerState& state) {
  static auto& states = *new std::set<DebuggerState*>();
  if (!states.insert(&state).second) return;
  constexpr const char* kAdder = std::is_same_v<lldb::user_id_t, unsigned long>
                                     ? "_ZN4lldb10SBDebugger18AddDestroyCallbackEPFvmPvES1_"
                                     : "_ZN4lldb10SBDebugger18AddDestroyCallbackEPFvyPvES1_";
  using Callback = void (*)(lldb::user_id_t, void*);
  using Adder = int (*)(lldb::SBDebugger*, Callback, void*);
  if (const auto add = reinterpret_cast<Adder>(dlsym(RTLD_DEFAULT, kAdder)))
    add(
        &debugger, [](lldb::user_id_t, void* ending) { stop_viewer(*static_cast<DebuggerState*>(ending)); },
        &state);
  std::ignore = std::atexit([] {
    for (DebuggerState* const ending : states) stop_viewer(*ending);
  });
}

}  // namespace

void start_viewer_thread(lldb::SBDebugger debugger, DebuggerState& state, Descriptor wakeup) {
  stop_at_end(debugger, state);
  lldb::SBTypeCategory category = debugger.CreateCategory("tensorloupe-viewer");
  category.AddTypeSummary(lldb::SBTypeNameSpecifier(kLockType),
                          lldb::SBTypeSummary::CreateWithCallback(run_locked_work));
  category.SetEnabled(true);

  // It is not joined, as it may be waiting for a lock that the one who stops the viewer holds.
  const SignalsBlocked blocked;
  // The runner is never freed: when the pipe closes, LLDB may be ending too.
  std::thread([runner = new TaskRunner(debugger.GetID(), state), wakeup = std::move(wakeup)]() mutable {
    for (std::array<char, 4096> bytes{}; read(wakeup.number(), bytes.data(), bytes.size()) > 0;) {
      try {
        runner->serve();
      } catch (const std::exception&) {
        return;
      }
    }
  }).detach();
}

}  // namespace tensorloupe::lldb_plugin
