#include "core/io/zip.h"

#include <fmt/core.h>
#include <libdeflate.h>
#include <zip.h>

#include <algorithm>
#include <utility>

namespace tensorloupe {
namespace {

// What libzip calls back for an archive's bytes. No exception may cross it, so the first is kept.
class Source {
 public:
  Source(Bytes file, Job& job) : file_(std::move(file)), job_(job) { zip_error_init(&error_); }
  ~Source() { zip_error_fini(&error_); }
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  zip_source_t* create() {
    zip_source_t* const source = zip_source_function_create(call, this, &error_);
    if (source == nullptr) throw std::bad_alloc();
    return source;
  }

  void rethrow() {
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  const Bytes& file() const { return file_; }
  std::int64_t position() const { return position_; }

 private:
  static zip_int64_t call(void* self, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    Source& source = *static_cast<Source*>(self);
    if (command == ZIP_SOURCE_ERROR) return zip_error_to_data(&source.error_, data, size);
    try {
      return source.serve(command, {static_cast<std::byte*>(data), size});
    } catch (...) {
      if (!source.failure_) source.failure_ = std::current_exception();
      zip_error_set(&source.error_, ZIP_ER_INTERNAL, 0);
      return -1;
    }
  }

  // Returns what libzip expects for the command, or throws.
  zip_int64_t serve(zip_source_cmd_t command, std::span<std::byte> data) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_STAT: {
        auto* const status = reinterpret_cast<zip_stat_t*>(data.data());
        zip_stat_init(status);
        status->size = file_.size();
        status->valid |= ZIP_STAT_SIZE;
        return sizeof *status;
      }
      case ZIP_SOURCE_READ:
        data = data.first(std::min<std::int64_t>(std::ssize(data), file_.size() - position_));
        job_.checkpoint(0);
        file_.read(position_, data);
        position_ += std::ssize(data);
        return std::ssize(data);
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t target =
            zip_source_seek_compute_offset(position_, file_.size(), data.data(), data.size(), &error_);
        if (target >= 0) position_ = target;
        return target < 0 ? -1 : 0;
      }
      case ZIP_SOURCE_TELL:
        return position_;
      default:
        return 0;
    }
  }

  Bytes file_;
  Job& job_;
  std::int64_t position_ = 0;
  zip_error_t error_{};
  std::exception_ptr failure_;
};

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using OpenMember = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

Error zip_failure(Source& source, zip_error_t* error) {
  source.rethrow();
  return damaged(fmt::format("its zip archive is cut short or damaged ({})", zip_error_strerror(error)));
}

Archive open_archive(Source& source) {
  zip_error_t error;
  zip_error_init(&error);
  const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> owner(&error, zip_error_fini);
  zip_source_t* const handle = source.create();
  Archive archive(zip_open_from_source(handle, ZIP_RDONLY, &error), zip_discard);
  if (archive) return archive;
  zip_source_free(handle);
  throw zip_failure(source, &error);
}

// An archive ends with a record of 22 bytes, and a comment whose length that gives.
constexpr std::int64_t kEndRecordBytes = 22;

std::uint64_t word_in(std::string_view bytes, std::size_t offset, std::size_t size) {
  std::uint64_t word = 0;
  while (size-- > 0) word = word << 8 | static_cast<std::uint8_t>(bytes[offset + size]);
  return word;
}

// The size of the archive that ends with these bytes, by its own offsets. 0 if none does.
std::uint64_t size_of_last(const Bytes& file) {
  constexpr std::int64_t kLocatorBytes = 20;
  constexpr std::int64_t kZip64Bytes = 56 + kLocatorBytes + kEndRecordBytes;
  if (file.size() < kZip64Bytes) return 0;
  const std::string tail = file.from(file.size() - kZip64Bytes).text();
  const std::string_view record = std::string_view(tail).substr(kZip64Bytes - kEndRecordBytes);
  const std::string_view locator =
      std::string_view(tail).substr(kZip64Bytes - kEndRecordBytes - kLocatorBytes);
  if (!record.starts_with("PK\5\6")) return 0;
  return locator.starts_with("PK\6\7") ? word_in(locator, 8, 8) + kZip64Bytes
                                       : word_in(record, 12, 4) + word_in(record, 16, 4) + kEndRecordBytes;
}

// Whether these bytes end with the local header of that member, within `reach` of their end.
bool ends_with_header(const Bytes& bytes, std::string_view name, std::int64_t reach) {
  constexpr std::size_t kFixedBytes = 30;
  const std::string tail = bytes.from(bytes.size() - std::min(bytes.size(), reach)).text();
  for (std::size_t at = tail.find("PK\3\4"); at != std::string::npos; at = tail.find("PK\3\4", at + 1)) {
    const std::string_view header = std::string_view(tail).substr(at);
    if (header.size() >= kFixedBytes && header.size() == kFixedBytes + name.size() + word_in(header, 28, 2) &&
        header.substr(kFixedBytes, word_in(header, 26, 2)) == name)
      return true;
  }
  return false;
}

// libzip would take zlib's, which is several times slower.
std::uint32_t checksum_of(const Bytes& bytes, Job& job) {
  std::uint32_t checksum = 0;
  std::vector<std::byte> block;
  for (std::int64_t at = 0; at < bytes.size(); at += kBlockBytes) {
    block.resize(std::min(kBlockBytes, bytes.size() - at));
    job.checkpoint(std::ssize(block));
    bytes.read(at, block);
    checksum = libdeflate_crc32(checksum, block.data(), block.size());
  }
  return checksum;
}

}  // namespace

std::vector<Bytes> ZipArchive::split(const Bytes& file, Job& job) {
  std::vector<Bytes> archives;
  Bytes rest = file;
  for (std::uint64_t size = size_of_last(rest);
       size != 0 && std::cmp_less(size, rest.size()) && recognizes(rest.from(rest.size() - size));
       size = size_of_last(rest)) {
    job.checkpoint(0);
    archives.push_back(rest.from(rest.size() - size));
    at_most(kMaxEntries, archives.size() + 1, "archives");
    rest = rest.part(0, rest.size() - size);
  }
  archives.push_back(rest);
  std::ranges::reverse(archives);
  return archives;
}

bool ZipArchive::ends(const Bytes& file) {
  if (size_of_last(file) != 0) return std::cmp_equal(size_of_last(file), file.size());
  const std::string tail =
      file.from(file.size() - std::min(file.size(), kEndRecordBytes + UINT16_MAX)).text();
  const std::size_t record = tail.rfind("PK\5\6");
  return record != std::string::npos && record + kEndRecordBytes <= tail.size() &&
         record + kEndRecordBytes + word_in(tail, record + kEndRecordBytes - 2, 2) == tail.size();
}

struct ZipArchive::State {
  State(const Bytes& file, Job& running)
      : job(running), source(file, running), archive(open_archive(source)) {}

  zip_stat_t status_of(std::size_t member) {
    zip_stat_t status;
    if (zip_stat_index(archive.get(), member, ZIP_FL_ENC_GUESS, &status) != 0)
      throw zip_failure(source, zip_get_error(archive.get()));
    return status;
  }

  Job& job;
  Source source;
  Archive archive;
};

ZipArchive::ZipArchive(const Bytes& file, Job& job) : state_(std::make_unique<State>(file, job)) {
  const std::int64_t count = at_most(kMaxEntries, zip_get_num_entries(state_->archive.get(), 0), "members");
  for (std::int64_t member = 0; member < count; ++member) names_.emplace_back(state_->status_of(member).name);
}

ZipArchive::~ZipArchive() = default;

std::optional<std::size_t> ZipArchive::find(const std::string& name) const {
  const zip_int64_t member = zip_name_locate(state_->archive.get(), name.c_str(), 0);
  return member < 0 ? std::nullopt : std::optional<std::size_t>(member);
}

std::uint64_t ZipArchive::size_of(std::size_t member) const { return state_->status_of(member).size; }

bool ZipArchive::has_checksum(std::size_t member) const { return state_->status_of(member).crc != 0; }

// Where `limit` is more than the member has, the checksum is verified at its end.
Bytes ZipArchive::head(std::size_t member, std::int64_t limit) {
  zip_t* const archive = state_->archive.get();
  const OpenMember file(zip_fopen_index(archive, member, 0), zip_fclose);
  if (!file) throw zip_failure(state_->source, zip_get_error(archive));
  TemporaryFile spool;
  std::vector<std::byte> block(std::min(limit, kBlockBytes));
  for (zip_int64_t copied = 1; copied != 0 && spool.size() < limit;) {
    copied = zip_fread(file.get(), block.data(), std::min(kBlockBytes, limit - spool.size()));
    if (copied < 0) throw zip_failure(state_->source, zip_file_get_error(file.get()));
    state_->job.checkpoint(copied);
    spool.write(std::span(block).first(copied));
  }
  const std::uint64_t size = size_of(member);
  if (std::cmp_not_equal(spool.size(), std::min<std::uint64_t>(limit, size)))
    throw damaged(fmt::format("{} does not have the {} bytes that the archive claims", names_[member], size));
  return std::move(spool).finish();
}

// libzip does not tell where a member starts, but reads its stored bytes with no buffer between. Nor does it
// notice a directory that leads to another member's.
std::int64_t ZipArchive::start_of(std::size_t member) {
  zip_t* const archive = state_->archive.get();
  const OpenMember file(zip_fopen_index(archive, member, ZIP_FL_COMPRESSED), zip_fclose);
  if (!file) throw zip_failure(state_->source, zip_get_error(archive));
  if (std::byte first{}; zip_fread(file.get(), &first, 1) != 1)
    throw zip_failure(state_->source, zip_file_get_error(file.get()));
  const Bytes before = state_->source.file().part(0, state_->source.position() - 1);
  const std::string_view name = zip_get_name(archive, member, ZIP_FL_ENC_RAW);
  if (!ends_with_header(before, name, 512) && !ends_with_header(before, name, std::int64_t{3} * UINT16_MAX))
    throw damaged(fmt::format("{} is not where the archive's directory puts it", names_[member]));
  return before.size();
}

Bytes ZipArchive::contents(std::size_t member, bool verify_stored) {
  const zip_stat_t status = state_->status_of(member);
  const std::int64_t size = at_most(INT64_MAX - 1, status.size, "bytes in a member");
  const std::int64_t start = size == 0 ? 0 : start_of(member);
  const bool is_in_place = status.comp_method == ZIP_CM_STORE && size != 0;
  if (!is_in_place || verify_stored) state_->job.begin_pass(size);
  if (!is_in_place) return head(member, size + 1);
  if (status.comp_size != status.size) throw damaged(names_[member] + " is stored, yet has two sizes");
  Bytes stored = state_->source.file().part(start, size);
  if (verify_stored && checksum_of(stored, state_->job) != status.crc)
    throw damaged(fmt::format("{} does not have the CRC that the archive claims", names_[member]));
  return stored;
}

}  // namespace tensorloupe
