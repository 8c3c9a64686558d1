// The header's length in 8 bytes; the header, {"name": {"dtype", "shape", "data_offsets": [begin, end]},
// ...}; and the data, from whose start the offsets count. All is little-endian and in C order.
#include <fmt/core.h>

#include <algorithm>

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

Entry entry_of(const std::string& name, const Json& object, const Bytes& data) {
  if (!object.contains("dtype") || !object.contains("shape") || !object.contains("data_offsets") ||
      !object["dtype"].is_string())
    throw damaged("it lacks dtype, shape or data_offsets");
  const Shape offsets = lengths_in(object["data_offsets"], "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1]) throw damaged("data_offsets is no start and end");
  const std::string code = object["dtype"].get<std::string>().substr(0, 24);
  const auto* row = std::ranges::find(kDtypes, code, &Row::code);
  return entry_in(name, data.part(offsets[0], offsets[1] - offsets[0]),
                  row == kDtypes.end() ? nullptr : &dtype_named(row->dtype), "dtype " + code,
                  lengths_in(object["shape"], "shape"), true);
}

std::vector<Entry> list(const Bytes& file, Job& job) {
  Cursor cursor(file, job);
  const Json header =
      parse_bounded_json(cursor.take(at_most(kMaxHeaderBytes, cursor.word(8), "bytes of header")).text());
  if (!header.is_object()) throw damaged("its header is no JSON object");
  std::vector<Entry> entries;
  for (const auto& [name, object] : header.items()) {
    if (name == kMetadata) continue;
    at_most(kMaxNameLength, name.size(), "bytes in a name");
    try {
      entries.push_back(entry_of(name, object, file.from(cursor.position())));
    } catch (const Error& error) {
      throw error.within(fmt::format("entry '{}'", name));
    }
  }
  return entries;
}

// PyTorch takes 4-bit elements only in pairs along the last axis.
bool has(const Dtype& dtype, const Shape& shape) {
  return std::ranges::count(kDtypes, dtype.name, &Row::dtype) != 0 &&
         (dtype.bits == 0 || (!shape.empty() && shape.back() % 2 == 0));
}

void write(const Saving& saving, Sink& sink) {
  if (saving.name == kMetadata)
    throw Error(ErrorKind::Usage, "safetensors reserves the name " + saving.name, "give another after #");
  ByteStream elements = saving.elements();
  Json header;
  header[saving.name] = {{"dtype", std::ranges::find(kDtypes, saving.dtype.name, &Row::dtype)->code},
                         {"shape", saving.view.shape()},
                         {"data_offsets", {0, elements.size()}}};
  std::string text = header.dump(-1, ' ', false, Json::error_handler_t::replace);
  text.append(-text.size() % 8, ' ');
  sink.write_word(text.size(), 8);
  sink.write(text);
  write_all(std::move(elements), sink);
}

}  // namespace

constinit const Format kSafetensorsFormat{
    .name = "safetensors",
    .extensions = {".safetensors"},
    .recognizes =
        [](const Bytes& file, Job& job) {
          return file.size() > 8 && file.from(8).starts_with("{") && parses<list>(file, job);
        },
    .list = list,
    .has = has,
    .write = write,
    .is_archive = true,
    .rank = 40,
};

}  // namespace tensorloupe
