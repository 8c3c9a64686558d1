#include "core/syntax/glob.h"

#include <fnmatch.h>

#include "core/syntax/syntax.h"

namespace tensorloupe {

bool matches_glob(std::string_view pattern, const std::string& name) {
  return fnmatch(std::string(without_single_quotes(pattern)).c_str(), name.c_str(), 0) == 0;
}

}  // namespace tensorloupe
