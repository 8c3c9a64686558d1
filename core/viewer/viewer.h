#pragma once

#include "core/viewer/file_rows.h"
#include "core/viewer/history.h"
#include "core/viewer/moment.h"
#include "core/viewer/server.h"

namespace tensorloupe::viewer {

// What the user has asked the page to show.
struct Subject {
  std::string key;  // Empty for a whole file, or for nothing.
  std::string against;
  std::shared_ptr<const FileRows> file;
  Closeness closeness;

  // Checks the operands, as far as the program's state allows.
  static Subject of(const Operand& operand, const std::optional<std::string>& against,
                    const Closeness& closeness, const Context& context);
};

// A server and all that it knows. It does nothing until a page asks.
class Viewer {
 public:
  // With `files`, there is no debugger, and that session serves for good. A `port` of 0 takes any that is
  // free.
  Viewer(int port, OperandParser parse, std::optional<Session> files);

  std::string url() const { return server_.url(); }
  std::string url_for_one_visit() { return server_.url_for_one_visit(); }
  int port() const { return server_.port(); }

  void show(Subject subject);

  // After a command, which may have changed the session or the program.
  void invalidate();

  // Null without a debugger.
  DebuggerQueue* queue() { return queue_.get(); }

 private:
  Reply answer(const std::string& name, const nlohmann::json& request, CancellationSource& client);
  Json state(const nlohmann::json& request);

  // False if the debugger is busy. A moment with the number `outdated` ends in any case.
  bool update_moment(std::int64_t outdated, bool rereads_files);
  bool have_files_changed(Moment& moment);

  OperandParser parse_;
  std::optional<Session> files_;
  std::unique_ptr<DebuggerQueue> queue_;
  History history_;

  std::mutex update_mutex_;
  FileStates seen_files_;    // How the files were at the last look,
  FileStates loaded_files_;  // and when the moment began.
  std::chrono::steady_clock::time_point next_look_;
  std::optional<std::uint64_t> last_stop_;

  std::mutex mutex_;  // For the rest.
  Subject subject_;
  std::int64_t subject_number_ = 0;
  bool is_outdated_ = true;
  std::shared_ptr<Moment> moment_;

  Server server_;  // Its threads use all of the above, so it ends first.
};

}  // namespace tensorloupe::viewer
