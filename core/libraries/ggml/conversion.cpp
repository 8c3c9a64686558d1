#include "core/libraries/ggml/conversion.h"

#include "core/files/conversion_table.h"
#include "core/io/toml_file.h"

namespace tensorloupe {

std::vector<std::string> gguf_module_names(const std::string& path) {
  static const ConversionTable table = [] {
    ConversionTable own;
    own.add(TomlFile("the table of conversions", kGgufConversions));
    own.suffixes = {{"", ""}};
    return own;
  }();
  const auto [pattern, numbers] = table.pattern_of(path);
  if (numbers.size() > 1) return {};
  std::vector<std::string> names = pattern == "layers.*" ? std::vector<std::string>{"blk.*"}
                                                         : table.converted_names(pattern, std::nullopt);
  for (std::string& name : names) {
    if (!numbers.empty()) name.replace(name.find('*'), 1, numbers.front());
  }
  return names;
}

}  // namespace tensorloupe
