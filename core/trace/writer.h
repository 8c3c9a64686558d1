#pragma once

#include "core/io/sink.h"
#include "core/trace/event.h"

namespace tensorloupe {

// Writes the folder of a trace. Several probes may share one.
class TraceWriter {
 public:
  // Throws unless a trace can be written there. Nothing changes before `start`.
  TraceWriter(Path folder, bool may_overwrite);
  void start();
  bool has_started() const { return journal_.has_value(); }

  // The number of the run, which goes up whenever `launch_id` changes.
  std::int64_t run_of(std::uint64_t launch_id);

  // Once this returns, the event and its values survive the end of the debugger.
  void write(std::string event, const TensorView* values, Job& job);

  // Of the last event, if it had any.
  Path latest_values() const;

  std::int64_t count() const { return count_; }
  const Path& folder() const { return folder_; }

 private:
  Path folder_;
  std::optional<Journal> journal_;
  std::int64_t count_ = 0;
  std::int64_t run_ = 0;
  std::optional<std::uint64_t> launch_id_;
};

}  // namespace tensorloupe
