#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>

#include "core/io/file.h"

// Other programs that this one starts.
namespace tensorloupe::cli {

// As a shell would find it. Absent unless it can be run.
std::optional<Path> find_program(const std::string& name);
std::vector<Path> search_path();

struct ChildSetup {
  std::vector<std::string> words;  // The first is the program's path.

  // Its two streams go to files in this folder, or nowhere if that is empty. Its input is `input` or none,
  // and no terminal's signal reaches it. Without one it shares ours.
  std::optional<Path> folder;
  std::optional<int> input;
  std::vector<int> blocked_signals;

  // A variable that has no value here is taken out of its environment.
  std::map<std::string, std::optional<std::string>> variables;
};
pid_t start_child(const ChildSetup& setup);

// The ends for reading and for writing. No child inherits them.
std::pair<Descriptor, Descriptor> make_pipe();

// The last lines on the standard error of the child that had this folder. They are to be quoted, not read.
std::string last_errors_in(const Path& folder);

struct ChildResult {
  bool has_succeeded;  // By its exit status.
  std::string output;
  std::string last_errors;
};
// It is killed after `limit`, or if Ctrl-C throws Cancelled.
ChildResult run_child(ChildSetup setup, std::optional<std::chrono::seconds> limit);

// A new folder that goes with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const Path& path() const { return path_; }
  Path operator/(std::string_view name) const { return path_ / name; }

 private:
  Path path_;
};

std::vector<std::string> lines_of(std::string_view text);

}  // namespace tensorloupe::cli
