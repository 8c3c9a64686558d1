#include "core/tensor/encoding.h"

#include <array>

namespace tensorloupe {

std::string_view encoding_name(Encoding encoding) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"plain", "packed", "quantized", "a conjugate view", "a negative view", "rows that lie apart",
       "strings", "a short list that repeats its last value", "computed", "sparse", "blocked",
       "members with padding between them"});
  return kNames.at(static_cast<std::size_t>(encoding));
}

std::optional<Fault> DecodedMemory::write(Address /*address*/, std::span<const std::byte> /*source*/) {
  throw Error(ErrorKind::Unsupported,
              "its elements cannot be written one by one (" + std::string(encoding_name(encoding_)) + ")",
              "name a tensor whose elements have addresses");
}

}  // namespace tensorloupe
