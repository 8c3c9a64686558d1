#pragma once

#include "core/format/heading.h"
#include "core/io/sink.h"
#include "core/scan/job.h"

// The folder that tensor-trace writes, and what serves as its reference. docs/hunting.md has the format.
namespace tensorloupe {

// What is known of a tensor without its values.
struct Fingerprint {
  std::string dtype;
  Shape shape;
  std::uint64_t hash = 0;

  // The statistics that bound a difference, by their JSON keys, such as "nan", "max" or "first[3]". A complex
  // number counts by its magnitude. One that is undefined is missing.
  std::vector<std::pair<std::string, double>> numbers;
};

// One line of a trace.
class TraceRecord {
 public:
  TraceRecord(const Heading& heading, std::int64_t run, std::int64_t hit, std::int64_t thread, Job& job);

  // For a hit at which the tensor could not be read.
  TraceRecord(const Error& error, std::int64_t run, std::int64_t hit);

  const std::string& line() const { return line_; }
  Fingerprint fingerprint() const;

 private:
  std::string line_;
};

class TraceWriter {
 public:
  // Throws unless a trace can be written there. Nothing changes before `start`.
  TraceWriter(Path folder, bool may_overwrite);
  void start();

  // Once this returns, the record and its values survive the end of the debugger.
  void write(const TraceRecord& record, const TensorView* values, Job& job);

  std::int64_t count() const { return count_; }
  const Path& folder() const { return folder_; }

 private:
  Path folder_;
  std::optional<Journal> journal_;
  std::int64_t count_ = 0;
};

// The last run in a trace; or a folder of numbered .npy files, in the order of their numbers.
class TraceReference {
 public:
  TraceReference(Path folder, Job& job);

  struct Expected {
    std::string name;                        // "good/000003.npy", or "record 3 of good".
    std::optional<Fingerprint> fingerprint;  // Absent for a bare file.
    std::optional<Path> values;
    std::optional<std::string> own_name;
  };

  std::int64_t size() const { return std::ssize(lines_) + std::ssize(files_); }
  const Path& folder() const { return folder_; }

  // Throws if the tensor could not be read when that record was made.
  Expected at(std::int64_t position) const;

  // Why the numbering may not fit the hits. Empty if nothing suggests that.
  const std::string& doubt() const { return doubt_; }

 private:
  void index_lines(const Path& path, Job& job);
  void list_files();

  Path folder_;
  std::vector<Bytes> lines_;
  std::vector<Path> files_;
  std::string doubt_;
};

}  // namespace tensorloupe
