#include "core/io/file.h"

#include <fmt/core.h>
#include <iconv.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "core/io/cursor.h"

namespace tensorloupe {
namespace {

class FileMemory final : public Memory {
 public:
  static constexpr Address kStart = BufferMemory::kStart;

  FileMemory(Descriptor file, Path path)
      : Memory({.byte_order = std::endian::little}), file_(std::move(file)), path_(std::move(path)) {}

  // A fault would name an address that means nothing to the user, so this throws.
  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    const std::int64_t copied =
        file_.read_at(static_cast<std::int64_t>(address.value - kStart.value), destination);
    if (copied < 0) throw file_error("read", path_, errno);
    if (copied < std::ssize(destination)) {
      throw Error(ErrorKind::BadFile, fmt::format("{} became shorter while it was read", path_.string()),
                  "wait until it is written whole");
    }
    return std::nullopt;
  }

  const Path& path() const { return path_; }
  bool concurrent() const override { return true; }
  bool has_program_addresses() const override { return false; }

 private:
  Descriptor file_;
  Path path_;
};

std::optional<std::string> home_of(const std::string& user) {
  if (const char* home = std::getenv("HOME"); user.empty() && home != nullptr && *home != '\0') return home;
  passwd record{};
  passwd* found = nullptr;
  std::vector<char> strings(16 << 10);
  if (user.empty()) {
    getpwuid_r(getuid(), &record, strings.data(), strings.size(), &found);
  } else {
    getpwnam_r(user.c_str(), &record, strings.data(), strings.size(), &found);
  }
  return found != nullptr ? std::optional<std::string>(found->pw_dir) : std::nullopt;
}

// Absent if the text is not in that encoding.
std::optional<std::string> as_utf8(std::string text, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string result(3 * text.size(), '\0');
  char* in = text.data();
  char* out = result.data();
  std::size_t in_left = text.size();
  std::size_t out_left = result.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  result.resize(result.size() - out_left);
  return in_left == 0 ? std::optional(result) : std::nullopt;
}

}  // namespace

Path expanded_path(std::string_view typed) {
  if (typed.empty()) throw Error(ErrorKind::Usage, "the path is empty", "name a file");
  if (!typed.starts_with('~')) return typed;
  const std::size_t slash = std::min(typed.find('/'), typed.size());
  const std::optional<std::string> home = home_of(std::string(typed.substr(1, slash - 1)));
  return home ? *home + std::string(typed.substr(slash)) : std::string(typed);
}

Path absolute_path(std::string_view typed) {
  std::error_code ignored;
  return std::filesystem::absolute(expanded_path(typed), ignored).lexically_normal();
}

Path real_path(const Path& path) {
  std::error_code ignored;
  const Path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  return real.has_filename() ? real : real.parent_path();
}

std::string shown_path(const Path& path) {
  std::error_code ignored;
  const Path folder = std::filesystem::current_path(ignored);
  const std::string relative = path.lexically_proximate(folder).string();
  return relative.starts_with("..") || folder == folder.root_path() ? path.string() : relative;
}

Error file_error(std::string_view verb, const Path& path, int number) {
  const bool is_full = number == ENOSPC || number == EDQUOT || number == EFBIG;
  const bool is_denied = number == EACCES || number == EPERM || number == EROFS;
  std::error_code ignored;
  std::string way_out = is_full     ? "free some space, or choose another place"
                        : is_denied ? "check the permissions, or choose another place"
                                    : "check the path";
  if (number == ENOENT && path.is_relative())
    way_out += ", which starts from " + std::filesystem::current_path(ignored).string();
  return {ErrorKind::BadFile,
          fmt::format("cannot {} {}: {}", verb, path.string(), std::generic_category().message(number)),
          way_out};
}

Bytes open_file(const Path& path) {
  Descriptor file = Descriptor::for_reading(path);
  struct stat status{};
  if (!file.is_open() || fstat(file.number(), &status) != 0) throw file_error("open", path, errno);
  if (!S_ISREG(status.st_mode)) {
    throw Error(
        ErrorKind::BadFile,
        fmt::format("{} is {}", path.string(), S_ISDIR(status.st_mode) ? "a folder" : "no regular file"),
        "name a file");
  }
  return file_bytes(std::move(file), status.st_size, path);
}

Bytes file_bytes(Descriptor file, std::int64_t size, const Path& path) {
  return {std::make_shared<FileMemory>(std::move(file), path), {FileMemory::kStart, size}};
}

Path path_beside(const Bytes& file, const std::string& name) {
  const auto* const memory = dynamic_cast<const FileMemory*>(file.memory().get());
  const Path relative = Path(name).lexically_normal();
  if (memory == nullptr || name.empty() || name.find('\0') != std::string::npos || relative.is_absolute() ||
      *relative.begin() == "..") {
    throw Error(ErrorKind::BadFile, fmt::format("it refers to '{}', which is not in its folder", name),
                "save it with its parts beside it");
  }
  return memory->path().parent_path() / relative;
}

// Windows' editors also write UTF-16, after its mark, and their own code page.
std::string read_typed_text(const Path& path) {
  constexpr std::uint64_t kMaxBytes = 1 << 20;
  const Bytes file = open_file(path);
  at_most(kMaxBytes, file.size(), "bytes");
  return typed_text(file);
}

std::string typed_text(const Bytes& file) {
  const std::string bytes = file.text();
  const bool is_wide = file.starts_with("\xff\xfe") || file.starts_with("\xfe\xff");
  if (const auto text = as_utf8(bytes, is_wide ? "UTF-16" : "UTF-8")) return *text;
  return as_utf8(bytes, "WINDOWS-1252").value_or(bytes);
}

}  // namespace tensorloupe
