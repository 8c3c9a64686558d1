#pragma once

#include "core/format/resolved_tensor.h"
#include "core/io/file.h"
#include "core/scan/engine/job.h"

namespace tensorloupe {

// What is known of a tensor without its values.
struct Fingerprint {
  std::string dtype;
  Shape shape;
  std::uint64_t hash = 0;

  // The statistics that bound a difference, by their JSON keys, such as "nan", "max" or "first[3]". A complex
  // number counts by its magnitude. One that is undefined is missing.
  std::vector<std::pair<std::string, double>> numbers;

  bool is_identical_to(const Fingerprint& other) const {
    return hash == other.hash && dtype == other.dtype && shape == other.shape;
  }
};

// When an event happened.
struct EventPlace {
  std::int64_t run = 1;
  std::int64_t hit = 0;
  std::int64_t thread = 0;
  std::string site;  // Which probe saw it. Empty for the first that writes the trace.

  // Of a hunt: which of the operation's outputs it is, and the user's line, as in "model.py:12".
  std::optional<std::int64_t> output;
  std::string line;
  std::optional<std::string> module;
  std::optional<std::int64_t> step;
  std::int64_t head_size = 0;  // See Operation::Module.
};

// One tensor at one moment of a run. It has at least one of `fingerprint`, `values` and `error`.
struct TraceEvent {
  std::string label;  // For a report: "good/000003.npy", or "record 3 of good".
  EventPlace place;
  std::optional<std::string> own_name;
  std::optional<std::string> op;
  std::optional<Fingerprint> fingerprint;
  std::optional<Path> values;        // An .npy file.
  std::optional<std::string> error;  // Why the tensor could not be read.
  std::optional<std::string> type;
  bool has_module_key = false;
};

// An event as a line of trace.jsonl, without its newline. docs/breakpoints.md has the format.
std::string measure_event(const ResolvedTensor& tensor, const EventPlace& place, Job& job);
std::string failed_event(const Error& error, const EventPlace& place);

// Throws if the line is damaged. The path of the values is relative to the trace's folder.
TraceEvent parse_event(const std::string& line);

inline constexpr const char* kEventsFileName = "trace.jsonl";

// The whole numbers in a file's name.
std::vector<std::int64_t> numbers_in(std::string_view name);

}  // namespace tensorloupe
