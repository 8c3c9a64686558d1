// Marian's binary model: u64 version (1) and item count; four u64 for each item (the name's length with its
// NUL, type, rank, data length); all names; all shapes, as i32; a u64 count of padding bytes, and those; all
// data.
#include <fmt/core.h>

#include "core/dtype/codes.h"
#include "core/io/format.h"
#include "core/libraries/marian/codes.h"
#include "core/libraries/marian/library.h"

namespace tensorloupe {
namespace {

constexpr std::uint64_t kVersion = 1;
constexpr std::int64_t kAlignment = 256;

struct Item {
  std::uint64_t name_length;
  std::int64_t type;
  std::int64_t rank;
  std::uint64_t data_length;
  std::string name;
  Shape shape;
};

FileContents list(const Bytes& file, Job& job) {
  Cursor cursor(file, job);
  if (const std::uint64_t version = cursor.word(8); version != kVersion)
    throw damaged(version == 2 ? "it is encrypted" : fmt::format("its version, {}, is not known", version));
  std::vector<Item> items;
  for (std::int64_t left = at_most(kMaxEntries, cursor.word(8), "items"); left > 0; --left)
    items.push_back(
        {cursor.word(8), cursor.signed_word(8), at_most(kMaxRank, cursor.word(8), "axes"), cursor.word(8)});
  for (Item& item : items) {
    item.name = cursor.name(item.name_length);
    if (!item.name.ends_with('\0')) throw damaged("a name does not end in a NUL");
    item.name.pop_back();
  }
  for (Item& item : items) {
    while (std::ssize(item.shape) < item.rank) item.shape.push_back(cursor.signed_word(4));
  }
  cursor.take(cursor.word(8));

  std::vector<Entry> entries;
  entries.reserve(items.size());
  for (const Item& item : items) {
    entries.push_back(entry_in(item.name, cursor.take(item.data_length), dtype_for(kMarianCodes, item.type),
                               fmt::format("type {:#x}, which may be packed for one CPU", item.type),
                               item.shape, false));
  }
  if (entries.empty() || !cursor.is_at_end()) throw damaged("its items do not fill it");
  return {.entries = std::move(entries)};
}

void write(const Saving& saving, Sink& sink) {
  Shape shape = saving.view.shape();
  if (shape.empty()) shape = {1};
  if (std::ranges::max(shape) > INT32_MAX) {
    throw Error(ErrorKind::Usage, fmt::format("marian holds no axis longer than {}", INT32_MAX),
                "split it with --shape, or save it as .npy");
  }
  // Marian pads each item, and copies the padding when it loads one.
  ByteStream elements = saving.elements();
  const std::int64_t padding = -elements.size() & (kAlignment - 1);
  for (const std::int64_t word : std::to_array<std::int64_t>(
           {kVersion, 1, std::ssize(saving.name) + 1, code_for(kMarianCodes, saving.dtype).value_or(0),
            std::ssize(shape), checked_add(elements.size(), padding)}))
    sink.write_word(word, 8);
  sink.write(saving.name + '\0');
  for (const std::int64_t length : shape) sink.write_word(length, 4);
  const std::int64_t gap = kAlignment - ((sink.position() + 8) % kAlignment);
  sink.write_word(gap, 8);
  sink.write(std::string(gap, '\0'));
  write_all(std::move(elements), sink);
  sink.write(std::string(padding, '\0'));
}

}  // namespace

constinit const Format kMarianFormat{
    .name = "marian",
    .extensions = {".bin"},
    .recognizes = parses<list>,
    .list = list,
    .has = [](const Dtype& dtype, const Shape&) { return code_for(kMarianCodes, dtype).has_value(); },
    .write = write,
    .is_archive = true,
    .rank = 70,
};

}  // namespace tensorloupe
