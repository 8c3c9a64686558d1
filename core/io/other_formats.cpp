#include <fmt/core.h>

#include "core/base/text.h"
#include "core/io/format.h"

namespace tensorloupe {
namespace {

using namespace std::string_view_literals;

// Each of the extension and the magic that is given must match.
struct OtherFormat {
  std::string_view what;
  const char* way_out;
  std::string_view extension;
  std::string_view magic;
  std::int64_t offset = 0;
};

constexpr const char* kExport = "load it with its own library, and save the tensors as .npz or .safetensors";
constexpr const char* kUnpack = "unpack it first";
constexpr const char* kDownload = "download it again, from the address of the file itself";

constexpr auto kOtherFormats = std::to_array<OtherFormat>({
    {"a Keras model, with its weights in HDF5", "save model.get_weights() with numpy.savez", ".keras", "PK"},
    {"an archive of torch.export", kExport, ".pt2", "PK"},
    {"a MATLAB file", "convert it with scipy.io.loadmat and numpy.savez", "", "MATLAB "},
    {"an HDF5 file", "convert it with h5py and numpy.savez", "", "\x89HDF\r\n\x1a\n"},
    {"a netCDF file", kExport, ".nc", "CDF"},
    {"a LiteRT (TFLite) model", kExport, "", "TFL3", 4},
    {"a .pte program", kExport, ".pte", "ET", 4},
    {"a Parquet table", kExport, "", "PAR1"},
    {"a Feather table", kExport, "", "ARROW1"},
    {"a spreadsheet", "save it as .csv", ".xlsx", "PK"},
    {"a spreadsheet", "save it as .csv", ".ods", "PK"},
    {"a spreadsheet", "save it as .csv", ".xls", "\xd0\xcf"},
    {"a model in a format from before GGUF", "convert it to GGUF", "", "lmgg"},
    {"a model in a format from before GGUF", "convert it to GGUF", "", "fmgg"},
    {"a model in a format from before GGUF", "convert it to GGUF", "", "tjgg"},
    {"a MessagePack file", kExport, ".msgpack"},
    {"a plain pickle", kExport, ".pkl", "\x80"},
    {"a plain pickle", kExport, ".pickle", "\x80"},
    {"a file of joblib", kExport, ".joblib"},
    {"a tar archive", kUnpack, "", "ustar", 257},
    {"a gzip file", kUnpack, "", "\x1f\x8b\x08"},
    {"a bzip2 file", kUnpack, "", "1AY&SY", 4},
    {"an xz file", kUnpack, "",
     "\xfd"
     "7zXZ\0"sv},
    {"a Zstandard file", kUnpack, "", "\x28\xb5\x2f\xfd"},
    {"a web page", kDownload, "", "<!DOCTYPE html"},
    {"a web page", kDownload, "", "<!doctype html"},
    {"a web page", kDownload, "", "<html"},
});

}  // namespace

std::optional<Error> other_format_error(const Path& path, const Bytes& file) {
  const std::string extension = lowercase(path.extension().string());
  for (const OtherFormat& format : kOtherFormats) {
    if ((format.extension.empty() || format.extension == extension) && file.size() >= format.offset &&
        file.from(format.offset).starts_with(format.magic)) {
      return Error(ErrorKind::Unsupported,
                   fmt::format("{} is {}, which we do not read", path.string(), format.what), format.way_out);
    }
  }
  return std::nullopt;
}

}  // namespace tensorloupe
