#include <cxxabi.h>

#include <cstdlib>

#include "core/target/loaded_code.h"

namespace tensorloupe {

std::string demangled(std::string_view name) {
  // NOLINTNEXTLINE(cppcoreguidelines-no-malloc): the ABI's function allocates with malloc.
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(std::string(name).c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : "";
}

}  // namespace tensorloupe
