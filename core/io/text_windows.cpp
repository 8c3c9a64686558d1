#include "core/io/text_windows.h"

#include <mutex>

#include "core/io/cursor.h"
#include "core/io/file.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kWindowBytes = 1 << 20;

// UTF-16 is converted whole.
Bytes in_single_bytes(const Bytes& file) {
  if (file.starts_with("\ufeff")) return file.from(3);
  if (!file.starts_with("\xff\xfe") && !file.starts_with("\xfe\xff")) return file;
  const std::string text = typed_text(file);
  const std::span bytes = std::as_bytes(std::span(text));
  return Bytes({bytes.begin(), bytes.end()});
}

// The start of the first line after `offset`, or the end.
std::int64_t next_line(const Bytes& bytes, std::int64_t offset) {
  constexpr std::int64_t kStep = 16 << 10;
  for (; offset < bytes.size(); offset += kStep) {
    const std::string text = bytes.part(offset, std::min(kStep + 1, bytes.size() - offset)).text();
    const auto end = static_cast<std::int64_t>(std::min(text.find_first_of("\r\n"), text.size()));
    if (end < std::min<std::int64_t>(kStep, std::ssize(text)))
      return offset + end + (text.compare(end, 2, "\r\n") == 0 ? 2 : 1);
  }
  return bytes.size();
}

}  // namespace

TextWindows::TextWindows(const Bytes& file, std::uint64_t most)
    : bytes_(in_single_bytes(file.part(0, at_most(most, file.size(), "bytes of text")))), starts_{0} {
  do {
    starts_.push_back(next_line(bytes_, starts_.back() + kWindowBytes));
  } while (starts_.back() < bytes_.size());
}

std::string TextWindows::text(std::int64_t window) const {
  const Bytes part = bytes_.part(starts_[window], starts_[window + 1] - starts_[window]);
  std::string text = part.text();
  char all = 0;
  for (const char c : text) all = static_cast<char>(all | c);
  return (all & 0x80) == 0 ? std::move(text) : typed_text(part);
}

void TextWindows::each(std::int64_t first, Job& job,
                       const std::function<void(std::int64_t, std::string_view)>& visit) const {
  std::mutex mutex;
  std::optional<Error> failure;
  std::atomic<std::int64_t> failed = count();
  job.run(bytes_.tensor(dtype_named("uint8"), {bytes_.size()}), count() - first, bytes_.size(),
          [&](std::int64_t task, BlockReader& /*reader*/) {
            const std::int64_t window = first + task;
            job.checkpoint(starts_[window + 1] - starts_[window]);
            try {
              if (window < failed) visit(window, text(window));
            } catch (const Error& error) {
              const std::scoped_lock lock(mutex);
              if (window < failed) failure = error;
              failed = std::min<std::int64_t>(failed, window);
            }
          });
  if (failure) throw Error(*failure);
}

}  // namespace tensorloupe
