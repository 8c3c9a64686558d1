// The layout is that of PKWARE's APPNOTE. A field of all ones means that its Zip64 twin counts.
#include "core/io/zip_writer.h"

#include <libdeflate.h>
#define ZLIB_CONST
#include <zlib.h>

#include <atomic>

#include "core/base/text.h"

namespace tensorloupe {
namespace {

constexpr std::uint64_t kPlainVersion = 20;
constexpr std::uint64_t kZip64Version = 45;
constexpr std::uint64_t kMadeOnUnix = 3 << 8;

void write_fields(Sink& sink, std::initializer_list<std::pair<std::uint64_t, std::int64_t>> fields) {
  for (const auto& [value, size] : fields) sink.write_word(value, size);
}

// At the fastest level: tensors gain little from the others.
class Deflater {
 public:
  explicit Deflater(Sink& sink) : sink_(sink) {
    if (deflateInit2(&stream_, 1, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
      throw std::bad_alloc();
  }
  ~Deflater() { deflateEnd(&stream_); }
  Deflater(const Deflater&) = delete;
  Deflater& operator=(const Deflater&) = delete;

  void write(std::span<const std::byte> bytes, int flush = Z_NO_FLUSH) {
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = bytes.size();
    for (stream_.avail_out = 0; stream_.avail_out == 0;) {
      std::array<std::byte, 16 << 10> out;
      stream_.next_out = reinterpret_cast<Bytef*>(out.data());
      stream_.avail_out = out.size();
      deflate(&stream_, flush);
      sink_.write(std::span(out).first(out.size() - stream_.avail_out));
    }
  }

 private:
  Sink& sink_;
  z_stream stream_{};
};

}  // namespace

void ZipWriter::write_header(const Member& member, bool is_in_directory) {
  constexpr std::uint64_t kNameIsUtf8 = 1 << 11;
  constexpr std::uint64_t kFirstDayOf1980 = 0x21;
  constexpr std::uint64_t kOrdinaryFile = std::uint64_t{0100644} << 16;
  const bool is_wide = member.needs_zip64();
  const auto narrow = [&](std::int64_t value) { return is_wide ? UINT32_MAX : value; };
  const std::uint64_t version = is_wide ? kZip64Version : kPlainVersion;
  const std::int64_t wide_bytes = is_in_directory ? 24 : 16;
  sink_.write(is_in_directory ? "PK\1\2" : "PK\3\4");
  if (is_in_directory) sink_.write_word(kMadeOnUnix | version, 2);
  write_fields(sink_, {{version, 2},
                       {is_utf8(member.name) ? kNameIsUtf8 : 0, 2},
                       {compress_ ? Z_DEFLATED : 0, 2},
                       {0, 2},
                       {kFirstDayOf1980, 2},
                       {member.checksum, 4},
                       {narrow(member.stored_size), 4},
                       {narrow(member.size), 4},
                       {member.name.size(), 2},
                       {is_wide ? 4 + wide_bytes : 0, 2}});
  // It has no comment, disk or inner attributes.
  if (is_in_directory) write_fields(sink_, {{0, 6}, {kOrdinaryFile, 4}, {narrow(member.offset), 4}});
  sink_.write(member.name);
  if (is_wide) write_fields(sink_, {{1, 2}, {wide_bytes, 2}, {member.size, 8}, {member.stored_size, 8}});
  if (is_wide && is_in_directory) sink_.write_word(member.offset, 8);
}

void ZipWriter::add(const std::string& name, std::string_view head, ByteStream elements) {
  const std::int64_t size = elements.size();
  Member member{name, sink_.position(), checked_add(std::ssize(head), size)};
  write_header(member, false);
  const std::int64_t start = sink_.position();

  // A part's share in the CRC depends only on its own CRC, and on how many bytes follow it.
  std::atomic<std::uint32_t> checksum = 0;
  const auto add_share = [&](std::int64_t offset, std::span<const std::byte> bytes) {
    checksum ^=
        crc32_combine(libdeflate_crc32(0, bytes.data(), bytes.size()), 0, size - offset - std::ssize(bytes));
  };
  add_share(-std::ssize(head), std::as_bytes(std::span(head)));
  if (compress_) {
    Deflater deflater(sink_);
    deflater.write(std::as_bytes(std::span(head)));
    elements.drain([&](std::int64_t offset, std::span<const std::byte> bytes) {
      add_share(offset, bytes);
      deflater.write(bytes);
    });
    deflater.write({}, Z_FINISH);
  } else {
    sink_.write(head);
    write_all(std::move(elements), sink_, add_share);
  }

  member.checksum = checksum;
  member.stored_size = sink_.position() - start;
  sink_.seek(member.offset);
  write_header(member, false);
  sink_.seek(start + member.stored_size);
  members_.push_back(std::move(member));
}

void ZipWriter::finish() {
  const std::int64_t start = sink_.position();
  for (const Member& member : members_) write_header(member, true);
  const std::int64_t end = sink_.position();
  const std::int64_t count = std::ssize(members_);
  const bool is_wide = count >= UINT16_MAX || end >= INT32_MAX;
  if (is_wide) {
    sink_.write("PK\6\6");
    write_fields(sink_, {{44, 8}, {kMadeOnUnix | kZip64Version, 2}, {kZip64Version, 2}, {0, 8}});
    write_fields(sink_, {{count, 8}, {count, 8}, {end - start, 8}, {start, 8}});
    sink_.write("PK\6\7");
    write_fields(sink_, {{0, 4}, {end, 8}, {1, 4}});
  }
  const auto narrow = [&](std::int64_t value) { return is_wide ? -1 : value; };
  sink_.write("PK\5\6");
  write_fields(
      sink_,
      {{0, 4}, {narrow(count), 2}, {narrow(count), 2}, {narrow(end - start), 4}, {narrow(start), 4}, {0, 2}});
}

}  // namespace tensorloupe
