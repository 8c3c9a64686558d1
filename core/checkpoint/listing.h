#pragma once

#include "core/files/file_formats.h"
#include "core/format/inventory_text.h"

// The tensors of a checkpoint, a few at a time, so that memory does not grow with their statistics.
namespace tensorloupe::checkpoint {

// How much is read. With `Range`, a healthy tensor's tally may have only its counts, its min and its max.
enum class Depth : std::uint8_t { Headers, Range, Statistics };

struct ListedEntry {
  const std::string& name;
  std::optional<Outline> outline;  // Absent if its header cannot be read.
  std::optional<Listed> health;    // Absent without statistics, unless it has an error.
  bool has_parts = false;
};

struct Totals {
  std::int64_t tensors = 0;
  std::int64_t elements = 0;
  std::int64_t bytes = 0;
  std::int64_t bad = 0;
  Unchecked unreadable;
  std::int64_t unmeasured = 0;  // Those of them whose size is unknown too.
  std::map<std::string, std::int64_t> bytes_by_dtype;
  bool is_quantized = false;
};

struct ListingSummary {
  Path path;
  std::string_view format;
  std::int64_t file_count = 0;
  Totals totals;
  std::vector<std::string> remarks;
  Unchecked not_searched;  // What may hold numbers, and is no entry.

  Unchecked unchecked() const;
};

// `positions` are those of the entries to list.
Totals list_entries(const TensorFile& file, std::span<const std::size_t> positions, Depth depth, Job& job,
                    const std::function<void(const ListedEntry&)>& visit);

// Those whose names match. Throws if a pattern leaves none.
std::vector<std::size_t> matching_entries(const TensorFile& file, const std::optional<std::string>& glob);

// 0 if its header cannot be read.
std::int64_t stored_bytes(const TensorFile& file, const Entry& entry);

ResolvedTensor open_entry(const TensorFile& file, const Entry& entry, const std::string& expression);

}  // namespace tensorloupe::checkpoint
