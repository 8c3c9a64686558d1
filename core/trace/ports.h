#pragma once

#include <map>
#include <set>

#include "core/scan/comparison/compare.h"
#include "core/trace/event.h"

// Two records of one model's modules that different libraries have made, as PyTorch and llama.cpp.
namespace tensorloupe {

bool is_module(const TraceEvent& event);
bool are_ports(const TraceEvent& one, const TraceEvent& other);

// What the modules of a run are called in such a reference.
class PortNames {
 public:
  void add_record(const TraceEvent& record);

  bool is_port(const TraceEvent& event) const { return type_ && is_module(event) && event.type != type_; }

  // Absent for a module that the reference's library has nothing like, such as an activation.
  std::optional<std::string> in_reference(const TraceEvent& event);

  // The same of a record, once a run has asked for its names.
  bool is_shared(const std::string& name, std::int64_t output) const;

 private:
  std::optional<std::string> type_;
  std::set<std::string> names_;
  std::map<std::string, std::pair<std::size_t, std::string>>
      originals_;  // By the port's name, with its rank.
  bool has_port_ = false;
};

// For so many outputs of those.
std::string unshared_text(std::int64_t count);

// Makes the values of such a pair alike in their layout: of all tokens, only the last if that is all the
// other has; and the order of Q's and K's features that fits better. The reference changes where it can.
struct PortFit {
  bool is_whole = true;  // `values` has stayed.
  bool is_unpermuted = false;
};
inline constexpr const char* kUnpermuted =
    "Q and K agree only in the original's order, though the port rotates neighbours: unless the original "
    "does too, the converter has not permuted them";
PortFit fit_ports(TensorView& values, const TraceEvent& event, TensorView& reference,
                  const TraceEvent& record, Job& job);

// Two libraries round differently, and llama.cpp keeps its keys and values in float16. So their pairs are
// held to an SNR, unless `given` has a limit.
Closeness closeness_between(const TraceEvent& event, const TraceEvent& record, Closeness given);

}  // namespace tensorloupe
