#pragma once

#include <atomic>

#include "core/viewer/debugger_queue.h"
#include "core/viewer/file_rows.h"
#include "core/viewer/hunt_rows.h"
#include "core/viewer/identity.h"
#include "core/viewer/overviews.h"

namespace tensorloupe::viewer {

// A line as a user types it: an operand, and its view options.
using OperandParser = Operand (*)(const std::string& line);

// The program, the session and the files while none of them changes, and the tensors that are open in them.
// Any thread may call.
class Moment {
 public:
  // What the debugger says. Without one, only the session is set.
  struct Scene {
    Generation generation;
    Session session;
    std::string_view state = "files";
    CallId call;  // The selected frame's.
    CallProgress progress;
    CallId innermost_call;
    std::string place;  // Such as "layer at model.cpp:12".
    bool has_stop_names = false;
    std::shared_ptr<const HuntRows> hunt;
    std::optional<Json> unreadable_file;  // The group that says why.

    static Scene of(const TaskContext& task);
  };

  // `queue` and `file` may be null.
  Moment(Scene scene, DebuggerQueue* queue, OperandParser parse, std::shared_ptr<const FileRows> file);

  const Scene& scene() const { return scene_; }
  int precision() const { return static_cast<int>(scene_.session.settings.precision); }
  const FileRows* file() const { return file_.get(); }

  // The groups of the page's list.
  Json groups();

  // `key` is an operand with its options, or a row's.
  ResolvedTensor open(const std::string& key, Console& console, Job& job);

  // The same at two stops of one call if the key names the same object at both.
  std::string identity_of(const std::string& key, const ResolvedTensor& tensor);

  // Those of the frame's tensors, once `groups` has found them.
  std::set<std::string> listed_objects();

  // Throws Cancelled unless the program has stayed as it was. Only then does what was read count.
  void confirm();

  // Whether a file has been written since its header was read.
  bool has_overwritten_file();

  Overviews overviews;

  // Held while a memory is read that only one thread at a time may read.
  std::timed_mutex serial_reads;

  // Set once another has taken its place.
  std::atomic<bool> is_over = false;

  // For the page, which shows nothing of one moment beside another's. The second counts stops alone.
  std::int64_t number = 0;
  std::int64_t stop_number = 0;

  std::int64_t call_number = 0;  // From `History::number_of`.

 private:
  void in_debugger(const std::function<void(const Context&)>& work);
  void guard_files(Context& context);
  ResolvedTensor resolve_anywhere(const std::string& line, Console& console);
  Json frame_group();

  Scene scene_;
  DebuggerQueue* queue_;
  OperandParser parse_;
  std::shared_ptr<const FileRows> file_;
  std::mutex mutex_;
  FileStates operand_files_;
  std::optional<LocalIdentities> locals_;
  std::map<std::string, ResolvedTensor> listed_;
  std::map<std::string, ResolvedTensor> opened_;
};

}  // namespace tensorloupe::viewer
