#include "core/cpython/release.h"

#include <fmt/core.h>

#include <algorithm>

namespace tensorloupe::python {
namespace {

constexpr auto kReleases = std::to_array<Release>({
    {11, 40, 0, 16, 160, 56, 8, 32, 48, 24, 69, 72, 32, 856},
    {12, 40, 0, 72, 144, 56, 0, 0, 8, 40, 70, 72, 24, 864},
    {13, 0, 0, 0, 160, 72, 0, 0, 8, 40, 70, 72, 24, 864},
    {14, 0, 0, 0, 160, 72, 0, 0, 8, 40, 74, 80, 24, 864},
    {15, 0, 0, 0, 184, 72, 0, 0, 8, 40, 74, 80, 24, 872},
});

}  // namespace

Release release_of(const Scope& scope) {
  Memory& memory = *scope.memory;
  const std::optional<Address> runtime = scope.symbols->find_symbol("_PyRuntime");
  if (!runtime)
    throw Error(ErrorKind::Evaluation, "the program has no Python interpreter",
                "stop after it has loaded one");

  const std::optional<Address> version = scope.symbols->find_symbol("Py_Version");
  const std::uint64_t number = version ? memory.read_pointer(*version).value >> 16 : 0;
  const auto* known = std::ranges::find(kReleases, static_cast<int>(number - 0x300), &Release::minor);
  if (known == kReleases.end() || memory.machine().pointer_size != 8) {
    throw Error(ErrorKind::Unsupported,
                fmt::format("names are found in a 64-bit Python 3.{} to 3.{}, and this is {}",
                            kReleases.front().minor, kReleases.back().minor,
                            version ? fmt::format("{}.{}", number >> 8, number & 0xff) : "older"),
                "give the object's id() as py:ADDRESS");
  }
  Release release = *known;
  release.runtime = *runtime;
  if (release.minor >= 13) {
    const auto listed = [&](std::int64_t index) { return memory.read_signed(*runtime + (8 * index), 8); };
    release.first_interpreter = listed(5);
    release.next_interpreter = listed(8);
    release.first_thread = listed(9);
    // From 3.14, a free-threaded frame has one more int before its owner.
    if (release.minor >= 14 && listed(2) != 0) release.owner += 4;
  }
  return release;
}

}  // namespace tensorloupe::python
