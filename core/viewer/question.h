#pragma once

#include "core/viewer/history.h"
#include "core/viewer/moment.h"
#include "core/viewer/windows.h"

namespace tensorloupe::viewer {

// One request of the page, about one moment.
class Question {
 public:
  Question(Moment& moment, History& history, const Closeness& closeness, Console& console);

  // Throws Cancelled if the program has moved or the file has changed, since what was read may be of both
  // states.
  Reply answer(const std::string& name, const nlohmann::json& request);

 private:
  Reply read(const std::string& name, const nlohmann::json& request);
  ResolvedTensor open(const std::string& key);
  ResolvedTensor open_reference(const nlohmann::json& request, const ResolvedTensor& tensor);
  Json comparison(const nlohmann::json& request, const ResolvedTensor& tensor);
  void confirm();
  Json healths(const nlohmann::json& keys);
  Json health(const std::string& key);
  Json list();

  // Once it is confirmed, the history has it. `source` has its values, and `is_copy` if they are our own.
  History::Record remember(const std::string& key, const ResolvedTensor& tensor, const TensorView& source,
                           bool is_copy);

  Moment& moment_;
  History& history_;
  const Closeness& closeness_;
  Console& console_;
  Job job_;
  bool reads_program_ = false;
  std::unique_lock<std::timed_mutex> serial_reads_;
  std::vector<std::pair<std::string, History::Record>> records_;
};

}  // namespace tensorloupe::viewer
