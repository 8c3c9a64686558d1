#include "core/io/sink.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <utility>

#include "core/scan/engine/walk.h"

namespace tensorloupe {
namespace {

namespace fs = std::filesystem;

// Past this limit, the kernel would kill the debugger with SIGXFSZ.
bool is_over_size_limit(std::int64_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
         std::cmp_greater(size, limit.rlim_cur);
}

// Sets `path` to the name that it chose. On a failure the result is not open, and errno is set.
Descriptor create_in(const Path& folder, mode_t mode, Path& path) {
  static std::atomic<unsigned> count = 0;
  while (true) {
    path = folder / fmt::format(".tensorloupe-{}-{}.tmp", getpid(), count++);
    Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (file.is_open() || errno != EEXIST) return file;
  }
}

Error already_there(const Path& path) {
  return {ErrorKind::BadFile, fmt::format("{} exists", path.string()), "give --force to overwrite it"};
}

}  // namespace

void Sink::write(std::span<const std::byte> bytes) {
  if (std::ssize(buffer_) + std::ssize(bytes) < buffer_bytes_) {
    buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
    return;
  }
  flush();
  write_through(bytes);
}

void Sink::write_word(std::uint64_t value, std::int64_t size) {
  std::array<std::byte, 8> bytes{};
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(value >> (8 * i));
  write(std::span(bytes).first(size));
}

void Sink::seek(std::int64_t position) {
  flush();
  written_to_ = position;
}

void Sink::flush() {
  write_through(buffer_);
  buffer_.clear();
}

std::optional<std::int64_t> Sink::leave_room(std::int64_t size) {
  if (!file_.is_open() || size < 8 * kBlockBytes) return std::nullopt;
  flush();
  size_ = std::max(size_, checked_add(written_to_, size));
  return std::exchange(written_to_, written_to_ + size);
}

void Sink::write_at(std::int64_t position, std::span<const std::byte> bytes) const {
  if (is_over_size_limit(position + std::ssize(bytes))) throw file_error("write", path_, EFBIG);
  while (!bytes.empty()) {
    const ssize_t copied = pwrite(file_.number(), bytes.data(), bytes.size(), position);
    if (copied < 0 && errno == EINTR) continue;
    if (copied <= 0) throw file_error("write", path_, copied < 0 ? errno : ENOSPC);
    position += copied;
    bytes = bytes.subspan(copied);
  }
}

void Sink::write_through(std::span<const std::byte> bytes) {
  if (!file_.is_open()) open();
  write_at(written_to_, bytes);
  written_to_ += std::ssize(bytes);
  size_ = std::max(size_, written_to_);
}

// A buffer under the size of a block lets whole blocks pass without a copy.
OutputFile::OutputFile(const Path& path, bool may_overwrite)
    : Sink(kBlockBytes / 2), target_(path), may_overwrite_(may_overwrite) {
  path_ = path;
  std::error_code failure;
  const fs::file_status old = fs::status(path, failure);
  if (fs::exists(old) && !fs::is_regular_file(old)) {
    throw Error(
        ErrorKind::BadFile,
        fmt::format("{} is {}", path.string(), fs::is_directory(old) ? "a folder" : "no regular file"),
        "name a file");
  }
  if (fs::exists(fs::symlink_status(path, failure)) && !may_overwrite) throw already_there(path);
  if (fs::exists(old)) target_ = fs::canonical(path, failure);
  file_ = create_in(target_.parent_path(), 0666, temporary_);
  if (!file_.is_open()) throw file_error("write", path, errno);
  if (fs::exists(old)) fs::permissions(temporary_, old.permissions(), failure);
}

OutputFile::~OutputFile() { unlink(temporary_.c_str()); }

void OutputFile::commit() {
  flush();
  if (!file_.close()) throw file_error("write", path_, errno);
  // Unlike a rename, a link spares a file that has appeared meanwhile. Not every file system has links.
  if (!may_overwrite_) {
    if (link(temporary_.c_str(), target_.c_str()) == 0) return;
    if (errno == EEXIST) throw already_there(path_);
  }
  if (rename(temporary_.c_str(), target_.c_str()) != 0) throw file_error("write", path_, errno);
}

TemporaryFile::TemporaryFile() : Sink(std::int64_t{4} << 20) {}

void TemporaryFile::open() {
  const char* const folder = std::getenv("TMPDIR");
  file_ = create_in(folder != nullptr && *folder != '\0' ? folder : "/tmp", 0600, path_);
  if (!file_.is_open()) {
    throw Error(ErrorKind::BadFile,
                fmt::format("cannot make a temporary file in {}: {}", path_.parent_path().string(),
                            std::generic_category().message(errno)),
                "start again with TMPDIR set to another folder");
  }
  unlink(path_.c_str());
}

Bytes TemporaryFile::finish() && {
  if (!file_.is_open()) return Bytes(std::move(buffer_));
  flush();
  return file_bytes(std::move(file_), size(), path_);
}

Journal::Journal(const Path& path) : Sink(0) {
  path_ = path;
  file_ = Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file_.is_open()) throw file_error("write", path, errno);
}

}  // namespace tensorloupe
