// "GGUF", u32 version, u64 counts of tensors and of keys; the keys with their values; for each tensor its
// name, u32 rank, u64 lengths (fastest first), u32 type and u64 offset; then, aligned, the data. A string is
// a u64 length and its bytes. A big-endian file shows by its version.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/dtype/codes.h"
#include "core/io/format.h"
#include "core/libraries/ggml/codes.h"
#include "core/libraries/ggml/conversion.h"
#include "core/libraries/ggml/library.h"
#include "core/tensor/packed.h"

namespace tensorloupe {
namespace {

constexpr std::string_view kMagic = "GGUF";
constexpr std::uint64_t kUint16 = 2;
constexpr std::uint64_t kUint32 = 4;
constexpr std::uint64_t kInt32 = 5;
constexpr std::uint64_t kString = 8;
constexpr std::uint64_t kArray = 9;
constexpr std::size_t kLongestName = 63;

void skip_values(Cursor& cursor, std::uint64_t type, std::uint64_t count, std::uint64_t depth) {
  constexpr auto kSizes = std::to_array<std::int64_t>({1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8});
  constexpr std::uint64_t kMaxDepth = 16;
  constexpr std::uint64_t kMaxItems = 1 << 24;
  if (type >= kSizes.size()) throw damaged(fmt::format("a key has the unknown type {}", type));
  at_most(kMaxDepth, depth, "levels of nesting");
  if (kSizes.at(type) != 0) {
    cursor.take(at_most(INT64_MAX / 8, count, "items in an array") * kSizes.at(type));
    return;
  }
  for (std::int64_t left = at_most(kMaxItems, count, "items in an array"); left > 0; --left) {
    if (type == kString) {
      cursor.take(cursor.word(8));
    } else if (type == kArray) {
      const std::uint64_t item_type = cursor.word(4);
      skip_values(cursor, item_type, cursor.word(8), depth + 1);
    }
  }
}

// All that comes before the list of tensors.
struct Header {
  Header(const Bytes& bytes, Job& job) : file(bytes.in_order(byte_order_of(bytes))), cursor(file, job) {
    cursor.take(kMagic.size());
    if (const std::uint64_t version = cursor.word(4); version != 2 && version != 3)
      throw damaged(fmt::format("its version is {}, not 2 or 3", version));
    tensor_count = at_most(kMaxEntries, cursor.word(8), "tensors");
    for (std::int64_t left = at_most(kMaxEntries, cursor.word(8), "keys"); left > 0; --left) read_key();
  }

  static std::endian byte_order_of(const Bytes& bytes) {
    if (!bytes.starts_with(kMagic)) throw damaged("it does not start with GGUF");
    return bytes.from(kMagic.size()).starts_with({"\0", 1}) ? std::endian::big : std::endian::little;
  }

  void read_key() {
    const std::string key = cursor.name(cursor.word(8));
    if (key.empty()) throw damaged("one of its keys has no name");
    if (!keys.insert(key).second) throw damaged(fmt::format("it has the key '{}' twice", key));
    const std::uint64_t type = cursor.word(4);
    if (key == "general.alignment") {
      alignment = static_cast<std::int64_t>(cursor.word(4));
      if (type != kUint32 || !std::has_single_bit<std::uint64_t>(alignment))
        throw damaged("its general.alignment is no uint32 power of two");
    } else if (key == "general.architecture" && type == kString) {
      model.architecture = cursor.name(cursor.word(8));
    } else if (key == "split.count" && type == kUint16) {
      split.count = static_cast<std::int64_t>(cursor.word(2));
    } else if (key == "split.no" && type == kUint16) {
      split.number = static_cast<std::int64_t>(cursor.word(2)) + 1;
    } else if (key == "split.tensors.count" && type == kInt32) {
      split.tensor_count = cursor.signed_word(4);
    } else {
      const std::string own = model.architecture + ".";
      if (Shape numbers = read_numbers(type); !numbers.empty())
        model.numbers[key.substr(key.starts_with(own) ? own.size() : 0)] = std::move(numbers);
    }
  }

  // An integer, or a short list of those. Of any other list, its length.
  Shape read_numbers(std::uint64_t type) {
    constexpr std::uint64_t kMostLayers = 1024;
    const bool is_list = type == kArray;
    if (is_list) type = cursor.word(4);
    const std::uint64_t count = is_list ? cursor.word(8) : 1;
    Shape numbers;
    if ((type == kUint32 || type == kInt32) && count <= kMostLayers) {
      while (numbers.size() < count)
        numbers.push_back(type == kInt32 ? cursor.signed_word(4) : static_cast<std::int64_t>(cursor.word(4)));
    } else {
      skip_values(cursor, type, count, is_list ? 1 : 0);
      if (is_list) numbers.push_back(static_cast<std::int64_t>(count));
    }
    return numbers;
  }

  Bytes file;
  Cursor cursor;
  std::int64_t tensor_count = 0;
  std::int64_t alignment = 32;
  FileContents::Split split{1, 1};
  std::set<std::string> keys;
  ConvertedModel model{.table = kGgufConversions};
};

struct Info {
  std::string name;
  Shape shape;
  std::int64_t type = 0;
  std::uint64_t offset = 0;
};

// `room` is how far it is to the next entry, or to the end.
Entry undecoded_entry(const Info& info, const Bytes& data, std::int64_t room, std::int64_t alignment) {
  const std::string code = fmt::format("ggml type {}", info.type);
  return {info.name, [=](const Dtype* given) {
            if (given == nullptr) throw unknown_dtype(code).knowing(list_text(info.shape));
            const Dtype& byte = dtype_named("uint8");
            const std::int64_t size =
                stored_extent(stored_view(data.memory(), data.range().begin, *given,
                                          packed_axes(info.shape, given->byte_size, Order::C)))
                    .size;
            if (size <= room && room - size < alignment) return data.tensor(*given, info.shape);
            if (given == &byte) return data.tensor(byte, {room});
            throw Error(ErrorKind::Usage,
                        fmt::format("as {} it would have {} bytes, and the file gives it {}", given->name,
                                    size, room),
                        "--dtype u8 shows those, with any padding");
          }};
}

Entry entry_of(const Info& info, const Bytes& data) {
  const Dtype* const dtype = dtype_for(kGgmlCodes, info.type);
  if (dtype->block != nullptr) {
    if (info.shape.empty() || info.shape.back() % dtype->block->elements != 0)
      throw damaged(fmt::format("the rows of '{}' are no whole number of {} blocks", info.name, dtype->name));
    if (data.memory()->machine().byte_order != std::endian::little) {
      return refused_entry(info.name, {ErrorKind::Unsupported, "it is quantized and big-endian",
                                       "convert the file to little-endian"});
    }
  }
  return entry_in(info.name, data.from(info.offset), dtype, fmt::format("ggml type {}", info.type),
                  info.shape, false);
}

// As ggml does: each tensor starts where the padding of the one before ends.
void require_place(const Info& info, const Info* before, std::uint64_t end, std::uint64_t padded_end) {
  if (info.offset == padded_end) return;
  if (before != nullptr && info.offset < end && info.offset >= before->offset)
    throw damaged(fmt::format("the bytes of '{}' and '{}' overlap", before->name, info.name));
  throw damaged(fmt::format("'{}' is at offset {}, where {} is due: its tensors do not follow each other",
                            info.name, info.offset, padded_end));
}

FileContents list(const Bytes& bytes, Job& job) {
  auto [file, cursor, tensor_count, alignment, split, keys, model] = Header(bytes, job);
  std::vector<Info> infos;
  while (std::ssize(infos) < tensor_count) {
    Info& info = infos.emplace_back(Info{cursor.name(cursor.word(8))});
    for (std::int64_t left = at_most(4, cursor.word(4), "axes"); left > 0; --left)
      info.shape.insert(info.shape.begin(), cursor.signed_word(8));
    info.type = cursor.signed_word(4);
    info.offset = cursor.word(8);
  }
  if (infos.empty() && split.count <= 1) {
    throw Error(ErrorKind::BadFile,
                "it holds only metadata, as a vocabulary or the first part of a split model may",
                "open the part that has the tensor");
  }
  FileContents contents;
  if (split.count > 1) contents.split = split;
  if (!keys.empty()) contents.other_data = {"the keys of its metadata"};
  if (infos.empty()) return contents;

  const Bytes data = file.from(divide_up(cursor.position(), alignment) * alignment);
  std::int64_t end = 0;
  const auto padded = [unit = alignment](std::int64_t size) { return divide_up(size, unit) * unit; };
  for (std::size_t i = 0; i < infos.size(); ++i) {
    const Info& info = infos[i];
    require_place(info, i == 0 ? nullptr : &infos[i - 1], end, padded(end));
    const Bytes own = data.from(info.offset);
    std::int64_t size = own.size();
    if (const Dtype* const dtype = dtype_for(kGgmlCodes, info.type)) {
      contents.entries.push_back(entry_of(info, data));
      size = stored_extent(own.tensor(*dtype, info.shape)).size;
    } else {
      if (i + 1 < infos.size() && infos[i + 1].offset >= info.offset)
        size = std::min<std::uint64_t>(infos[i + 1].offset - info.offset, size);
      contents.entries.push_back(undecoded_entry(info, own, size, alignment));
    }
    end = padded(end) + size;
  }
  require_distinct_names(contents.entries);
  // Other readers take it, and so do some builds of ggml.
  if (const auto info =
          std::ranges::find_if(infos, [](const Info& each) { return each.name.size() > kLongestName; });
      info != infos.end()) {
    contents.remarks.push_back(fmt::format(
        "ggml rejects a name of over {} bytes, such as '{}', unless it is built with a larger GGML_MAX_NAME",
        kLongestName, info->name));
  }
  contents.note_bytes_after(data.size() - padded(end), "its last tensor");
  return contents;
}

}  // namespace

constinit const Format kGgufFormat{
    .name = "gguf",
    .extensions = {".gguf"},
    .recognizes = [](const Bytes& file, Job&) { return file.starts_with(kMagic); },
    .list = list,
    .conversion = [](const Bytes& file, Job& job) { return Header(file, job).model; },
    .is_archive = true,
    .rank = 50,
};

}  // namespace tensorloupe
