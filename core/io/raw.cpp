// The elements alone, little-endian and in C order. The entry has one axis, for view options to shape.
#include <fmt/core.h>

#include "core/io/format.h"
#include "core/tensor/view_options.h"

namespace tensorloupe {
namespace {

FileContents list(const Bytes& file, Job& /*job*/) {
  const auto open = [file](const Dtype* given) {
    if (given == nullptr) {
      throw Error(ErrorKind::Usage, "it has no header that we know, or a damaged one",
                  "give --dtype and --shape for raw bytes, or name its --format");
    }
    if (given->block == nullptr && file.size() % given->byte_size != 0) {
      throw Error(ErrorKind::BadFile,
                  fmt::format("its {} bytes are no whole number of {}", file.size(), given->name),
                  "check the dtype, and that the file is whole");
    }
    return reinterpret(file.tensor(dtype_named("uint8"), {file.size()}), {.dtype = given});
  };
  return {.entries = {Entry{.open = open}}};
}

}  // namespace

constinit const Format kRawFormat{
    .name = "raw",
    .aliases = {"bin"},
    .extensions = {".bin", ".raw"},
    .list = list,
    .has = [](const Dtype&, const Shape&) { return true; },
    .write = [](const Saving& saving, Sink& sink) { write_all(saving.elements(), sink); },
    .rank = 60,
};

}  // namespace tensorloupe
