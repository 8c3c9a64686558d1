#pragma once

#include "core/io/bytes.h"
#include "core/scan/engine/job.h"

namespace tensorloupe {

// A text file as people save it, in windows of whole lines, of which only a few are in memory at a time.
class TextWindows {
 public:
  // Throws for a file of over `most` bytes.
  TextWindows(const Bytes& file, std::uint64_t most);

  std::int64_t count() const { return std::ssize(starts_) - 1; }

  // As UTF-8, and without a byte order mark. Any thread may ask.
  std::string text(std::int64_t window) const;

  // Visits those from `first` on, from several threads. The error of the earliest is thrown.
  void each(std::int64_t first, Job& job,
            const std::function<void(std::int64_t, std::string_view)>& visit) const;

 private:
  Bytes bytes_;
  Shape starts_;
};

}  // namespace tensorloupe
