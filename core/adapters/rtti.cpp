#include "core/adapters/rtti.h"

#include <array>

namespace tensorloupe {

std::optional<std::string> mangled_class_name(Memory& memory, Address object) {
  const std::int64_t word = memory.machine().pointer_size;
  Address name;
  try {
    const Address type_info = memory.read_pointer(memory.read_pointer(object) + -word);
    name = memory.read_pointer(type_info + word);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unreadable) throw;
    return std::nullopt;
  }
  std::array<char, 129> text{};
  // A name near the end of its mapping comes before the fault.
  memory.read(name, std::as_writable_bytes(std::span(text).first<128>()));
  if (text.front() == '\0') return std::nullopt;
  return text.data();
}

}  // namespace tensorloupe
