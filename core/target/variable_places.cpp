#include "core/target/variable_places.h"

#include <fmt/core.h>

#include <algorithm>

namespace tensorloupe {

std::string VariablePlace::Piece::x86_vector_register() const {
  const int number = register_number.value_or(0);
  const bool is_low = number >= 17 && number <= 32;
  if (!is_low && (number < 67 || number > 82)) return "";
  return fmt::format("{}mm{}", size <= 16 ? 'x' : size <= 32 ? 'y' : 'z', number - (is_low ? 17 : 51));
}

VariablePlace VariablePlace::part(std::int64_t offset, std::int64_t size) const {
  VariablePlace place{size};
  for (const Piece& piece : pieces) {
    const std::int64_t begin = std::max(piece.offset, offset);
    const std::int64_t end = std::min(piece.offset + piece.size, offset + size);
    if (begin < end) place.pieces.push_back({begin - offset, end - begin});
  }
  return place;
}

std::shared_ptr<BufferMemory> VariablePlace::assembled(
    Machine machine, const std::function<bool(const Piece&, std::span<std::byte>)>& read) const {
  std::vector<std::byte> bytes(byte_size);
  std::vector<Piece> found;
  for (const Piece& piece : pieces) {
    const auto destination = std::span(bytes).subspan(piece.offset, piece.size);
    std::ranges::copy(piece.constant, destination.begin());
    if (!piece.constant.empty() || read(piece, destination)) found.push_back(piece);
  }
  if (found.empty()) return nullptr;
  found.push_back({byte_size});
  auto buffer = std::make_shared<BufferMemory>(machine, std::move(bytes));
  std::int64_t end = 0;
  for (const Piece& piece : found) {
    if (piece.offset > end) buffer->withhold(end, piece.offset - end, Fault::Reason::OptimizedOut);
    end = piece.offset + piece.size;
  }
  return buffer;
}

}  // namespace tensorloupe
