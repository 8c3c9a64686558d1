// The file of PyPTO's LogicalTensorData::Save and Load: a struct as a 64-bit ABI lays it out, then the
// elements in C order.
//
//   0 u32 version (0)    4 u32 dataType    8 u32 rank    16 five i64 lengths    56 to 72 padding
#include <fmt/core.h>

#include "core/dtype/codes.h"
#include "core/io/format.h"
#include "core/libraries/pypto/codes.h"
#include "core/libraries/pypto/library.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kMaxAxes = 5;
constexpr std::int64_t kHeaderBytes = 72;

// Whether the second row is the first, moved by one element, and no run of one value.
bool has_shifted_rows(const Bytes& data, std::int64_t row_bytes, std::int64_t item_bytes) {
  constexpr std::int64_t kSampleBytes = 1 << 16;
  const std::int64_t size = std::min(row_bytes - item_bytes, kSampleBytes);
  const std::string shifted = data.part(item_bytes, size).text();
  return shifted == data.part(row_bytes, size).text() && shifted != data.part(0, size).text();
}

FileContents list(const Bytes& file, Job& job) {
  Cursor cursor(file, job);
  if (const std::uint64_t version = cursor.word(4); version != 0)
    throw damaged(fmt::format("its version, {}, is not known", version));
  const auto code = static_cast<std::int64_t>(cursor.word(4));
  const std::uint64_t rank = cursor.word(4);
  if (rank < 1 || rank > kMaxAxes) throw damaged(fmt::format("its rank is {}, not 1 to {}", rank, kMaxAxes));
  cursor.take(4);
  Shape shape;
  while (shape.size() < rank) shape.push_back(cursor.signed_word(8));

  const Bytes data = file.from(kHeaderBytes);
  const Dtype* const dtype = dtype_for(kPyptoCodes, code);
  FileContents contents{
      .entries = {entry_in("", data, dtype, fmt::format("data type {}", code), shape, true)}};
  if (rank == 1 || shape.back() <= 1 || std::ranges::count(shape, 1) + 1 >= std::ssize(shape))
    return contents;
  contents.entries.front().note =
      "if PyPTO's own Save() wrote this file, only its first row is right: it starts row k at element k";
  if (dtype != nullptr && dtype->bits == 0 && data.size() != 0 && shape.back() > 2 &&
      has_shifted_rows(data, shape.back() * dtype->byte_size, dtype->byte_size))
    contents.note_unread("its second row is the first one shifted, so the true rows are likely lost");
  return contents;
}

// With no magic number, only a size that fits exactly tells this from raw bytes.
void list_and_open(const Bytes& file, Job& job) { list(file, job).entries.front().open(nullptr); }

void write(const Saving& saving, Sink& sink) {
  Shape shape = saving.view.shape();
  if (std::ssize(shape) > kMaxAxes) {
    throw Error(ErrorKind::Usage,
                fmt::format("pypto holds up to {} axes, and the tensor has {}", kMaxAxes, shape.size()),
                "merge some with --shape, or save it as .npy");
  }
  if (shape.empty()) shape = {1};
  sink.write_word(0, 4);
  sink.write_word(code_for(kPyptoCodes, saving.dtype).value_or(0), 4);
  sink.write_word(shape.size(), 8);
  for (const std::int64_t length : shape) sink.write_word(length, 8);
  sink.write(std::string(kHeaderBytes - sink.position(), '\0'));
  write_all(saving.elements(), sink);
}

}  // namespace

constinit const Format kPyptoFormat{
    .name = "pypto",
    .extensions = {".bin"},
    .recognizes = parses<list_and_open>,
    .list = list,
    // PyPTO cannot print its own FP8.
    .has = [](const Dtype& dtype,
              const Shape&) { return code_for(kPyptoCodes, dtype) && dtype.format != &kE4M3Fn; },
    .write = write,
    .rank = 80,
};

}  // namespace tensorloupe
