#pragma once

#include <fmt/core.h>

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "core/io/file.h"

namespace tensorloupe {

// A TOML file that a user has written. Its errors give the file and the line.
class TomlFile {
 public:
  // With a `text` of our own, the path is only a name.
  explicit TomlFile(Path path, std::string_view text = "") : path_(std::move(path)), text_(text) {}

  toml::table parse(const std::string& way_out) const {
    try {
      return toml::parse(text_.empty() ? read_typed_text(path_) : std::string(text_));
    } catch (const toml::parse_error& error) {
      throw Error(ErrorKind::BadFile, fmt::format("{}: {}", place(error.source()), error.description()),
                  way_out);
    }
  }

  std::string place(const toml::source_region& region) const {
    return fmt::format("{}:{}", path_.string(), region.begin.line);
  }

  Error wrong(const toml::node& node, const std::string& cause, const std::string& way_out) const {
    return {ErrorKind::BadFile, place(node.source()) + ": " + cause, way_out};
  }

 private:
  Path path_;
  std::string_view text_;
};

}  // namespace tensorloupe
