#pragma once

#include <set>

#include "core/operand/open_context.h"
#include "core/session/settings.h"

namespace tensorloupe {

// What lasts from one request to the next. Nothing in it refers to a running program.
struct Session : NamedTensors {
  Settings settings;

  // The files that the user has named. The viewer's page may open no others.
  std::set<Path> files;

  void note_file(const Path& path) { files.insert(real_path(path)); }
};

}  // namespace tensorloupe
