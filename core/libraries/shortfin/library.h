#pragma once

#include "core/adapters/library.h"

namespace tensorloupe {

Library shortfin_library();

std::span<const Adapter> iree_adapters();
std::span<const Adapter> shortfin_adapters();
Style shortfin_style();
PythonClass shortfin_python_class();

// Annotations::details_of_whole: its own name for the dtype.
struct ShortfinDtype {
  std::string name;
};

}  // namespace tensorloupe
