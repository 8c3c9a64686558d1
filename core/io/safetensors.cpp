// The header's length in 8 bytes; the header, {"name": {"dtype", "shape", "data_offsets": [begin, end]},
// ...}; and the data, from whose start the offsets count. All is little-endian and in C order.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/base/text.h"
#include "core/io/format.h"
#include "core/io/json_input.h"

namespace tensorloupe {
namespace {

using Json = nlohmann::json;

struct Row {
  std::string_view code;
  std::string_view dtype;
};
constexpr auto kDtypes = std::to_array<Row>({
    {"BOOL", "bool"},
    {"U8", "uint8"},
    {"I8", "int8"},
    {"U16", "uint16"},
    {"I16", "int16"},
    {"U32", "uint32"},
    {"I32", "int32"},
    {"U64", "uint64"},
    {"I64", "int64"},
    {"F4", "float4_e2m1fn"},
    {"F8_E4M3", "float8_e4m3fn"},
    {"F8_E4M3FNUZ", "float8_e4m3fnuz"},
    {"F8_E5M2", "float8_e5m2"},
    {"F8_E5M2FNUZ", "float8_e5m2fnuz"},
    {"F8_E8M0", "float8_e8m0fnu"},
    {"F16", "float16"},
    {"BF16", "bfloat16"},
    {"F32", "float32"},
    {"F64", "float64"},
    {"C64", "complex64"},
});

constexpr std::string_view kMetadata = "__metadata__";

// Where an entry's bytes are in the data.
struct Extent {
  std::int64_t begin;
  std::int64_t end;
  std::size_t entry;

  auto operator<=>(const Extent&) const = default;
};

Entry entry_of(const std::string& name, const Json& object, const Bytes& data, Extent& extent) {
  if (!object.contains("dtype") || !object.contains("shape") || !object.contains("data_offsets") ||
      !object["dtype"].is_string())
    throw damaged("it lacks dtype, shape or data_offsets");
  const Shape offsets = lengths_in(object["data_offsets"], "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1]) throw damaged("data_offsets is no start and end");
  extent.begin = offsets[0];
  extent.end = offsets[1];
  const std::string code = object["dtype"].get<std::string>().substr(0, 24);
  const auto* row = std::ranges::find(kDtypes, code, &Row::code);
  const Shape shape = lengths_in(object["shape"], "shape");
  if (code == "F4" && std::ranges::all_of(shape, [](std::int64_t length) { return length % 2 != 0; }))
    throw damaged("its 4-bit elements do not fill whole bytes");
  return entry_in(name, data.part(offsets[0], offsets[1] - offsets[0]),
                  row == kDtypes.end() ? nullptr : &dtype_named(row->dtype), "dtype " + code, shape, true);
}

Metadata metadata_in(const Json& object) {
  if (object.is_null()) return {};
  if (!object.is_object() || !std::ranges::all_of(object, &Json::is_string))
    throw damaged(fmt::format("its {} is no map from strings to strings", kMetadata));
  return object.get<Metadata>();
}

// As safetensors does: each byte of the data belongs to one entry.
void require_tiling(std::vector<Extent> extents, const std::vector<Entry>& entries, std::int64_t size) {
  std::ranges::sort(extents);
  const Extent* last = nullptr;
  std::int64_t end = 0;
  for (const Extent& extent : extents) {
    const std::string& name = entries[extent.entry].name;
    if (last != nullptr && extent.begin < end)
      throw damaged(fmt::format("the bytes of '{}' and '{}' overlap", entries[last->entry].name, name));
    if (extent.begin > end)
      throw damaged(
          fmt::format("no entry has the {} before '{}'", counted(extent.begin - end, "byte"), name));
    last = &extent;
    end = extent.end;
  }
  if (end != size) throw damaged(fmt::format("it has {} after its last entry", counted(size - end, "byte")));
}

FileContents list_safetensors(const Bytes& file, Job& job) {
  Cursor cursor(file, job);
  const std::string header = cursor.take(at_most(kMaxHeaderBytes, cursor.word(8), "bytes of header")).text();
  if (header.starts_with("\ufeff")) throw damaged("its header starts with a byte order mark");
  const Bytes data = file.from(cursor.position());
  FileContents contents;
  std::vector<Entry>& entries = contents.entries;
  std::vector<Extent> extents;
  each_json_member(header, [&](const std::string& name, const Json& object) {
    if (name == kMetadata) {
      contents.metadata = metadata_in(object);
      return;
    }
    job.checkpoint(0);
    at_most(kMaxNameLength, name.size(), "bytes in a name");
    at_most(kMaxEntries, entries.size() + 1, "tensors");
    try {
      entries.push_back(entry_of(name, object, data, extents.emplace_back(Extent{.entry = entries.size()})));
    } catch (const Error& error) {
      throw error.within(fmt::format("entry '{}'", name));
    }
  });
  require_tiling(std::move(extents), entries, data.size());
  require_distinct_names(entries);
  std::ranges::sort(entries, {}, &Entry::name);
  return contents;
}

// PyTorch takes 4-bit elements only in pairs along the last axis.
bool has(const Dtype& dtype, const Shape& shape) {
  return std::ranges::count(kDtypes, dtype.name, &Row::dtype) != 0 &&
         (dtype.bits == 0 || (!shape.empty() && shape.back() % 2 == 0));
}

// The widest elements come first, so that each tensor is aligned for a reader that maps the file.
void write_safetensors_archive(const ArchiveSaving& saving, Sink& sink) {
  std::vector<std::size_t> order(saving.members.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t i) { return saving.members[i].dtype->byte_size; });
  const auto dumped = [](const Json& value) {
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  std::string text = saving.metadata.empty() ? "" : dumped(kMetadata) + ":" + dumped(saving.metadata);
  std::int64_t offset = 0;
  for (const std::size_t position : order) {
    const auto& [name, dtype, shape] = saving.members[position];
    if (name == kMetadata)
      throw Error(ErrorKind::Usage, "safetensors reserves the name " + name, "give another after #");
    const std::int64_t count = std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, checked_multiply);
    const std::int64_t end =
        checked_add(offset, dtype->bits == 0 ? checked_multiply(count, dtype->byte_size) : count / 2);
    text += (text.empty() ? "" : ",") + dumped(name) + ":" +
            dumped({{"dtype", std::ranges::find(kDtypes, dtype->name, &Row::dtype)->code},
                    {"shape", shape},
                    {"data_offsets", {std::exchange(offset, end), end}}});
  }
  text = "{" + text + "}";
  text.append(-text.size() % 8, ' ');
  at_most(kMaxHeaderBytes, text.size(), "bytes of header");
  sink.write_word(text.size(), 8);
  sink.write(text);
  for (const std::size_t position : order) {
    const TensorView view = saving.open(position);
    write_all(Saving{view, *saving.members[position].dtype, "", false, saving.job}.elements(), sink);
  }
}

}  // namespace

constinit const Format kSafetensorsFormat{
    .name = "safetensors",
    .extensions = {".safetensors"},
    .recognizes =
        [](const Bytes& file, Job& job) {
          if (file.size() <= 8 || !file.from(8).starts_with("{")) return false;
          return parses<list_safetensors>(file, job) ||
                 file.part(8, std::min<std::int64_t>(file.size() - 8, 4096))
                         .text()
                         .find("\"data_offsets\"") != std::string::npos;
        },
    .list = list_safetensors,
    .has = has,
    .write = [](const Saving& saving,
                Sink& sink) { write_safetensors_archive(ArchiveSaving::of(saving), sink); },
    .write_archive = write_safetensors_archive,
    .is_archive = true,
    .has_metadata = true,
    .may_have_parts = true,
    .rank = 40,
};

}  // namespace tensorloupe
