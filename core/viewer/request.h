#pragma once

#include "core/viewer/history.h"
#include "core/viewer/pictures.h"
#include "core/viewer/stop_state.h"

namespace tensorloupe::viewer {

// One request of the page, about one StopState.
class Request {
 public:
  Request(const nlohmann::json& body, StopState& state, History& history, const Closeness& closeness,
          Console& console)
      : body_(body), state_(state), history_(history), closeness_(closeness), console_(console) {}

  // Throws Cancelled if the program has moved or a file has changed, since what was read may be of both
  // states.
  Reply answer(const std::string& name);

 private:
  Reply dispatch(const std::string& name);
  ResolvedTensor open(const std::string& key);
  ResolvedTensor open_reference(const ResolvedTensor& tensor);
  checkpoint::EntryDiff compare(const ResolvedTensor& tensor);
  void check_unchanged();
  Json healths();
  Json health(const std::string& key);

  // For the history, once the answer counts. `source` has the values, and `is_copy` if they are our own.
  const History::Record& remember(std::string identity, const ResolvedTensor& tensor,
                                  const TensorView& source, bool is_copy);

  const nlohmann::json& body_;
  StopState& state_;
  History& history_;
  const Closeness& closeness_;
  Console& console_;
  const StopInfo& info_ = state_.info();
  Job job_ = Job(&console_, info_.session.settings.threads);
  std::unique_lock<std::timed_mutex> serial_reads_{state_.serial_reads, std::defer_lock};
  bool reads_program_ = false;
  std::vector<std::pair<std::string, History::Record>> records_;
};

}  // namespace tensorloupe::viewer
