#include <algorithm>

#include "core/base/text.h"
#include "core/files/file_formats.h"

namespace tensorloupe {
namespace {

namespace fs = std::filesystem;

bool is_known_to_hold_none(const Path& path) {
  constexpr auto kExtensions = std::to_array<std::string_view>(
      {".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf", ".mp3", ".mp4", ".wav", ".pyc", ".so", ".spm"});
  const std::string name = lowercase(path.filename().string());
  const std::string extension = Path(name).extension();
  const bool is_vocabulary =
      name.find("token") != std::string::npos || name.find("piece") != std::string::npos;
  return std::ranges::count(kExtensions, extension) != 0 || name.starts_with("events.out.") ||
         (is_vocabulary && name.find(".model") != std::string::npos);
}

bool is_plain_text(const Bytes& file) {
  constexpr std::int64_t kSampleBytes = 4096;
  return std::ranges::all_of(file.part(0, std::min(file.size(), kSampleBytes)).text(), [](unsigned char c) {
    return c >= ' ' || (c >= '\t' && c <= '\r') || c == '\x1b';
  });
}

// A small file is read to find out: a scheduler's state has no tensor, and a list of merges no numbers.
bool file_may_hold_tensors(const Path& path, Job& job) {
  constexpr std::int64_t kSmallBytes = 4 << 20;
  if (is_known_to_hold_none(path)) return false;
  bool is_text = false;
  try {
    const Bytes file = open_file(path);
    if (formats_of(path).empty() && is_plain_text(file)) return false;
    if (file.size() > kSmallBytes) return true;
    is_text = lowercase(path.extension().string()) == ".txt";
    const TensorFile read = read_tensor_file(path, nullptr, job);
    return !read.entries.empty() || !read.unchecked.empty();
  } catch (const Error&) {
    return !is_text;
  }
}

}  // namespace

bool may_hold_tensors(const Path& path, const std::set<Path>& opened, Job& job) {
  constexpr int kMostFiles = 1024;
  std::error_code failure;
  if (opened.contains(path)) return false;
  if (!fs::is_directory(path, failure)) return file_may_hold_tensors(path, job);
  int count = 0;
  for (fs::recursive_directory_iterator inner(path, fs::directory_options::follow_directory_symlink, failure);
       !failure && inner != end(inner); inner.increment(failure)) {
    job.checkpoint(0);
    std::error_code ignored;
    if (inner->path().filename().string().starts_with('.') || opened.contains(*inner)) {
      inner.disable_recursion_pending();
    } else if (++count > kMostFiles ||
               (!inner->is_directory(ignored) && file_may_hold_tensors(*inner, job))) {
      return true;
    }
  }
  return static_cast<bool>(failure);
}

}  // namespace tensorloupe
