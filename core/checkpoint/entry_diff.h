#pragma once

#include "core/checkpoint/pairing.h"
#include "core/format/error_measures.h"
#include "core/format/json_parts.h"
#include "core/scan/comparison/diagnosis.h"

namespace tensorloupe::checkpoint {

// One pair, compared.
struct EntryDiff {
  enum class Result : std::uint8_t { Same, Close, NotCompared, Differs };

  struct Values {
    ResolvedTensor tensor;
    ResolvedTensor reference;
    Diagnosis diagnosis;
  };

  std::string name;
  std::string reference_name;
  Result result = Result::NotCompared;
  ErrorMeasures error;
  std::optional<Values> values;  // Absent if a side has only statistics, or cannot be read.
  std::string account;           // Whole lines, where there are no values.
  std::vector<std::string> notes;
  std::string remark;   // For the whole comparison.
  std::string failure;  // Why it is not compared.

  // It differs, was held to a tolerance for each element, and a side is quantized.
  bool needs_snr = false;

  std::string text(int precision) const;
  json::Json json() const;
};

EntryDiff judged(const EntryDiff::Values& values, const Closeness& closeness);

// What cannot be read is a result too.
EntryDiff diff_entry(const Sides& sides, const Pairs::Pair& pair, const Rule& rule, Job& job);

}  // namespace tensorloupe::checkpoint
