#pragma once

#include "core/viewer/history.h"
#include "core/viewer/server.h"
#include "core/viewer/stop_state.h"
#include "core/viewer/subject.h"

namespace tensorloupe::viewer {

// A server and all that it knows. It does nothing until a page asks.
class Viewer {
 public:
  // With `files`, there is no debugger, and that session serves for good. A `port` of 0 takes any that is
  // free.
  Viewer(int port, OperandParser parse, std::optional<Session> files);

  std::string url() const { return server_.url(); }
  std::string one_time_url() { return server_.one_time_url(); }
  int port() const { return server_.port(); }

  void show(Subject subject);

  // After a command, which may have changed the session or the program.
  void invalidate() { is_outdated_ = true; }

  // Null without a debugger.
  DebuggerQueue* queue() { return queue_.get(); }

 private:
  Reply answer(const std::string& name, const nlohmann::json& body,
               const std::function<bool()>& is_abandoned);
  Json state_json(const nlohmann::json& body);

  // False if the debugger is busy. A state with the id `outdated` ends in any case.
  bool update_state(std::int64_t outdated, bool rereads_files);
  bool have_files_changed(StopState& state);

  OperandParser parse_;
  std::optional<Session> files_;
  std::unique_ptr<DebuggerQueue> queue_;
  History history_;
  std::atomic<bool> is_outdated_ = true;

  std::mutex update_mutex_;
  FileStates seen_files_;    // How the files were at the last check,
  FileStates loaded_files_;  // and when the state began.
  std::chrono::steady_clock::time_point next_file_check_;
  std::optional<std::uint64_t> last_stop_;

  std::mutex mutex_;  // For the rest.
  Subject subject_;
  std::int64_t subject_number_ = 0;
  std::shared_ptr<StopState> state_;

  Server server_;  // Its threads use all of the above, so it ends first.
};

}  // namespace tensorloupe::viewer
