#include "core/io/sink.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <utility>

#include "core/scan/engine/walk.h"
#include "core/target/local_files.h"

namespace tensorloupe {
namespace {

namespace fs = std::filesystem;

// Past this limit, the kernel would kill the debugger with SIGXFSZ.
bool is_over_size_limit(std::int64_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY &&
         std::cmp_greater(size, limit.rlim_cur);
}

Path temporary_folder() {
  const char* const given = std::getenv("TMPDIR");
  return given != nullptr && *given != '\0' ? given : "/tmp";
}

Path new_temporary_name(const Path& folder) {
  static std::atomic<unsigned> count = 0;
  return folder / fmt::format(".tensorloupe-{}-{}.tmp", getpid(), count++);
}

// A file without a name goes with the process, however that ends. NFS has none, and then `path` is set to a
// new name. On a failure the result is not open, and errno is set.
Descriptor create_in(const Path& folder, mode_t mode, Path& path) {
  if (Descriptor unnamed = create_unnamed(folder, mode); unnamed.is_open()) return unnamed;
  while (true) {
    path = new_temporary_name(folder);
    Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (file.is_open() || errno != EEXIST) return file;
  }
}

// To their end, where there may be no file yet.
Path with_links_followed(Path path) {
  std::error_code failure;
  if (!fs::status_known(fs::status(path, failure))) return path;
  for (int left = 40; left > 0 && fs::is_symlink(path, failure); --left)
    path = path.parent_path() / fs::read_symlink(path, failure);
  return path;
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
  target_ = with_links_followed(path);
  file_ = create_in(target_.parent_path(), fs::exists(old) ? 0600 : 0666, temporary_);
  if (!file_.is_open()) throw file_error("write", path, errno);
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

// Returns whether the new file can stand in for the old one.
bool OutputFile::take_attributes_of_target() {
  struct stat old{};
  struct stat own{};
  if (stat(target_.c_str(), &old) != 0 || fstat(file_.number(), &own) != 0) return true;
  const bool has_same_owner = old.st_uid == own.st_uid && old.st_gid == own.st_gid;
  if (old.st_nlink > 1 || (!has_same_owner && fchown(file_.number(), old.st_uid, old.st_gid) != 0))
    return false;
  copy_extended_attributes(target_, file_);
  fchmod(file_.number(), old.st_mode & 07777);
  return true;
}

// The room is taken first, so that a full disk leaves the old contents whole.
void OutputFile::copy_into_target() {
  const Bytes finished = file_bytes(std::exchange(file_, Descriptor()), size(), path_);
  file_ = Descriptor(::open(target_.c_str(), O_RDWR | O_CLOEXEC));
  struct stat old{};
  if (!file_.is_open() || fstat(file_.number(), &old) != 0) throw file_error("write", path_, errno);
  if (const int failure = size() == 0 ? 0 : reserve_room(file_, size()); failure != 0) {
    std::ignore = ftruncate(file_.number(), old.st_size);
    throw file_error("write", path_, failure);
  }
  for (std::int64_t at = 0; at < finished.size(); at += std::ssize(buffer_)) {
    buffer_.resize(std::min<std::int64_t>(kBlockBytes, finished.size() - at));
    finished.read(at, buffer_);
    write_at(at, buffer_);
  }
  buffer_.clear();
  if (ftruncate(file_.number(), size()) != 0 || !file_.close()) throw file_error("write", path_, errno);
}

void OutputFile::commit() {
  flush();
  if (may_overwrite_ && !take_attributes_of_target()) return copy_into_target();
  // Only closing tells of some failures, and a file without a name must stay open.
  const Descriptor kept(fcntl(file_.number(), F_DUPFD_CLOEXEC, 0));
  if (!kept.is_open() || !file_.close()) throw file_error("write", path_, errno);
  const Path source =
      temporary_.empty() ? folder_of_descriptors() / std::to_string(kept.number()) : temporary_;
  const auto link_to = [&](const Path& name) {
    return linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
  };
  // Unlike a rename, a link spares a file that has appeared meanwhile. Not every file system has links.
  if (link_to(target_)) return;
  if (errno == EEXIST && !may_overwrite_) throw already_there(path_);
  while (temporary_.empty()) {
    const Path name = new_temporary_name(target_.parent_path());
    if (link_to(name)) {
      temporary_ = name;
    } else if (errno != EEXIST) {
      throw file_error("write", path_, errno);
    }
  }
  if (rename(temporary_.c_str(), target_.c_str()) != 0) throw file_error("write", path_, errno);
}

Descriptor unnamed_file() {
  Path name;
  Descriptor file = create_in(temporary_folder(), 0600, name);
  if (!file.is_open()) {
    throw Error(ErrorKind::BadFile,
                fmt::format("cannot make a temporary file in {}: {}", temporary_folder().string(),
                            std::generic_category().message(errno)),
                "start again with TMPDIR set to another folder");
  }
  if (!name.empty()) unlink(name.c_str());
  return file;
}

TemporaryFile::TemporaryFile() : Sink(std::int64_t{4} << 20) {}

void TemporaryFile::open() {
  file_ = unnamed_file();
  path_ = "a temporary file in " + temporary_folder().string();
}

Bytes TemporaryFile::finish() && {
  if (!file_.is_open()) return Bytes(std::move(buffer_));
  flush();
  return file_bytes(std::move(file_), size(), path_);
}

Journal::Journal(const Path& path) : Sink(0) {
  path_ = path;
  open_with(O_CREAT | O_EXCL);
  file_.close();
}

void Journal::open_with(int flags) {
  file_ = Descriptor(::open(path_.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666));
  if (!file_.is_open()) throw file_error("write", path_, errno);
}

void Journal::write(std::string_view lines) {
  Sink::write(lines);
  if (!file_.close()) throw file_error("write", path_, errno);
}

}  // namespace tensorloupe
