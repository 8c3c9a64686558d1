#pragma once

#include <map>
#include <unordered_map>

#include "core/base/function_ref.h"
#include "core/verify/outcome.h"

namespace tensorloupe::verify {

// The calls of one kernel.
struct Row {
  std::int64_t verified = 0;
  std::int64_t wrong = 0;  // These three are among those.
  std::int64_t sampled = 0;
  std::int64_t by_itself = 0;

  double share = 0;
  std::optional<double> snr;
  std::string where;  // The module or the node of that.

  void merge(const Row& other);
};

// What was verified, in one process or in all.
struct Record {
  std::map<Kernel, Row> rows;
  std::map<std::string, std::int64_t> random;  // Calls, by their op.
  std::int64_t without_reference = 0;
  std::int64_t left_out = 0;  // By --verify-every.

  void merge(const Record& other);
  Row total() const;
};

// How much of a comparison there was.
enum class Basis : std::uint8_t {
  Whole,
  Sampled,
  ByItself,  // The reference is the very kernel, on contiguous copies, as there is none more precise.
};

// One process's part in --verify. It serves under the agent's lock, and only until that is given up.
class Ledger {
 public:
  Ledger(Limits given, std::int64_t every) : limits(given), every_(every) {}

  // Counts a call, and says whether it is to be verified. The key is a hash of its op, dtypes and shapes.
  bool is_due(FunctionRef<std::uint64_t()> key);

  // `where` gives its module or node, and is seldom called.
  void add(const Kernel& kernel, const Outcome& outcome, Basis basis, FunctionRef<std::string()> where);

  const Limits limits;
  Record record;

 private:
  std::int64_t every_;
  std::unordered_map<std::uint64_t, std::int64_t> calls_;
};

// For such a key.
inline std::uint64_t mixed(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 29);
}

}  // namespace tensorloupe::verify
