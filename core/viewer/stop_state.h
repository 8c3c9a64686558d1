#pragma once

#include <atomic>

#include "core/viewer/debugger_queue.h"
#include "core/viewer/file_rows.h"
#include "core/viewer/history.h"
#include "core/viewer/hunt_rows.h"
#include "core/viewer/identity.h"
#include "core/viewer/overviews.h"

namespace tensorloupe::viewer {

// A line as a user types it: an operand, and its view options.
using OperandParser = Operand (*)(const std::string& line);

// Cancels the work once a condition holds.
class InterruptWhen final : public SilentConsole {
 public:
  explicit InterruptWhen(std::function<bool()> condition) : condition_(std::move(condition)) {}
  bool interrupted() override { return condition_(); }

 private:
  std::function<bool()> condition_;
};

// What is known when a StopState begins. Without a debugger, it has only a session, its files and an id.
struct StopInfo {
  Generation generation;
  Session session;
  std::string_view state = "files";
  CallId call;  // The selected frame's.
  CallProgress progress;
  CallId innermost_call;
  std::string location;  // Such as "layer at model.cpp:12".
  bool has_stop_names = false;
  std::shared_ptr<const HuntRows> hunt;

  // The viewer adds the rest.
  std::shared_ptr<const FileRows> file;
  std::optional<Json> unreadable_file;  // The group that says why.
  std::int64_t id = 0;                  // Counts up. The page never mixes what it has read under two.
  std::int64_t stop_number = 0;         // Counts stops alone.
  std::int64_t call_number = 0;         // From `History::number_of`.

  static StopInfo capture(const TaskContext& task);
  int precision() const { return static_cast<int>(session.settings.precision); }
};

// The tensors that are open while the program, the session and the files stay as they are. Any thread may
// call.
class StopState {
 public:
  // `queue` is null without a debugger.
  StopState(StopInfo info, DebuggerQueue* queue, OperandParser parse)
      : info_(std::move(info)), queue_(queue), parse_(parse) {}

  const StopInfo& info() const { return info_; }

  // Runs on the debugger's thread, which `work` can only read from, and for a limited time.
  void in_debugger(const std::function<void(const Context&)>& work);

  // `key` is an operand with its options, or a row's.
  ResolvedTensor open(const std::string& key, Console& console, Job& job);

  // A tensor that the search of the frame has opened.
  void add_listed(const std::string& key, const ResolvedTensor& tensor);

  // The same at two stops of one call if the key names the same object at both.
  std::string identity_of(const std::string& key, const ResolvedTensor& tensor);

  // Throws Cancelled unless the program has stayed as it was. Only then does what was read count.
  void check_generation();

  // Whether a file has been written since its header was read.
  bool has_overwritten_file();

  Overviews overviews;

  // Held while a memory is read that only one thread at a time may read.
  std::timed_mutex serial_reads;

  std::atomic<bool> is_superseded = false;

 private:
  void restrict_files(Context& context);
  ResolvedTensor resolve_operand(const std::string& line, Console& console);

  StopInfo info_;
  DebuggerQueue* queue_;
  OperandParser parse_;
  std::mutex mutex_;
  FileStates operand_files_;
  std::optional<LocalIdentities> locals_;
  std::map<std::string, ResolvedTensor> listed_;
  std::map<std::string, ResolvedTensor> opened_;
};

// The groups of the page's list. The history learns which objects the frame has.
Json list_groups(StopState& state, History& history);

}  // namespace tensorloupe::viewer
