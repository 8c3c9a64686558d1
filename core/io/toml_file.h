#pragma once

#include <fmt/core.h>

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "core/io/file.h"

namespace tensorloupe {

// A TOML file that a user has written. Its errors give the file and the line.
class TomlFile {
 public:
  explicit TomlFile(Path path) : path_(std::move(path)) {}

  toml::table parse(const std::string& way_out) const {
    try {
      return toml::parse(read_typed_text(path_));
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
};

}  // namespace tensorloupe
