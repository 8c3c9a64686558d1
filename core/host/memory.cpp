#include "core/host/memory.h"

#include <algorithm>
#include <array>

#include "core/base/text.h"

namespace tensorloupe {

Error Fault::error() const {
  const std::string unoptimized = "stop where it is still in use, or build this file with -O0";
  switch (reason) {
    case Reason::OptimizedOut:
      if (address.is_null()) return {ErrorKind::OptimizedOut, "the value is optimized out", unoptimized};
      return {ErrorKind::OptimizedOut, "a part of the variable is optimized out",
              "name another part, or a register with --dtype, or build this file with -O0"};
    case Reason::PossiblyOptimizedOut:
      return {ErrorKind::OptimizedOut,
              "the value is not in memory, and this debugger gives the same zeros for a part that is "
              "optimized out as for a real 0",
              unoptimized};
    case Reason::Protected:
      return {ErrorKind::Unreadable,
              "cannot read memory at " + hex(address) + ": the program may not read it",
              "check the pointer and the shape, or if this is GPU memory, give --copy or use cuda-gdb"};
    case Reason::ProgramEnded:
      return {ErrorKind::NoProcess, "the program ended while it was read", "run it again"};
    case Reason::CutFromCore:
      return {ErrorKind::NotInCore, "the core file is truncated, and lacks the memory at " + hex(address),
              "raise ulimit -c or free some space, and dump it again"};
    case Reason::LeftOutOfCore:
      return {ErrorKind::NotInCore,
              "the core file leaves out the memory at " + hex(address) +
                  (file.empty() ? "" : ", and " + file + " is missing, or newer than the core"),
              file.empty() ? "check the pointer, or dump again with 0x3f in /proc/PID/coredump_filter and "
                             "without MADV_DONTDUMP"
                           : "put back the file that the program had mapped, with its old time"};
    case Reason::Unmapped:
      break;
  }
  return {ErrorKind::Unreadable, "cannot read memory at " + hex(address),
          "check that the pointer is valid, the storage is not freed and the shape fits it"};
}

std::optional<Fault> Memory::read_pieces(std::span<const Piece> pieces) {
  for (const Piece& piece : pieces) {
    if (auto fault = read(piece.address, piece.destination)) return fault;
  }
  return std::nullopt;
}

std::shared_ptr<Memory> Memory::open(Range range, OpenRequest& opening) {
  std::optional<Fault> fault = probe_ends(range);
  // The last byte is rarely the first that fails.
  std::int64_t good = 0;
  std::int64_t bad = fault && fault->address == range.end() + -1 ? range.size - 1 : 0;
  while (bad - good > 1) {
    const std::int64_t middle = good + ((bad - good) / 2);
    std::array<std::byte, 1> scrap{};
    const std::optional<Fault> earlier = read(range.begin + middle, scrap);
    (earlier ? bad : good) = middle;
    if (earlier) fault = earlier;
  }
  if (fault) opening.found_gap(fault->error());
  return shared_from_this();
}

std::optional<Fault> Memory::write(Address /*address*/, std::span<const std::byte> /*source*/) {
  throw Error(ErrorKind::Unsupported, "its elements are not in the program's memory",
              "name a tensor whose elements have addresses");
}

std::optional<Fault> Memory::probe_ends(Range range) {
  std::array<std::byte, 1> scrap{};
  const std::array<Piece, 2> ends{{{range.begin, scrap}, {range.end() + -1, scrap}}};
  return read_pieces(ends);
}

void Memory::read_exactly(Address address, std::span<std::byte> destination) {
  if (const auto fault = read(address, destination)) throw fault->error();
}

std::uint64_t Memory::read_unsigned(Address address, std::int64_t size) {
  std::array<std::byte, 8> buffer{};
  if (size < 1 || size > std::ssize(buffer)) {
    throw Error(ErrorKind::Unsupported, "cannot read an integer of " + std::to_string(size) + " bytes",
                "cast it to long");
  }
  const auto bytes = std::span(buffer).first(size);
  read_exactly(address, bytes);
  if (machine_.byte_order == std::endian::little) std::ranges::reverse(bytes);
  std::uint64_t value = 0;
  for (const std::byte byte : bytes) value = value << 8 | std::to_integer<std::uint64_t>(byte);
  return value;
}

std::int64_t Memory::read_signed(Address address, std::int64_t size) {
  const std::uint64_t bits = read_unsigned(address, size);
  const std::int64_t unused = 64 - (8 * size);
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

std::string Memory::read_text(Address address, std::int64_t limit) {
  // A page at a time, as LLDB may refuse all of a long read that passes a mapping's end.
  constexpr std::int64_t kPage = 4096;
  std::string text;
  while (std::ssize(text) < limit) {
    const Address start = address + std::ssize(text);
    std::string part(
        std::min(limit - std::ssize(text), kPage - static_cast<std::int64_t>(start.value % kPage)), '\0');
    const std::optional<Fault> fault = read(start, std::as_writable_bytes(std::span(part)));
    const std::size_t length = std::min(part.find('\0'), part.size());
    if (fault && fault->address <= start + static_cast<std::int64_t>(length)) throw fault->error();
    text.append(part, 0, length);
    if (length < part.size()) break;
  }
  return text;
}

void BufferMemory::withhold(std::int64_t offset, std::int64_t size, Fault::Reason reason) {
  holes_.push_back({{kStart + offset, size}, reason});
}

std::optional<Fault> BufferMemory::read(Address address, std::span<std::byte> destination) {
  if (destination.empty()) return std::nullopt;
  const Range held{kStart, std::ssize(bytes_)};
  if (address < held.begin || address >= held.end()) return Fault{address};

  std::optional<Fault> fault;
  Address stop = address + std::ssize(destination);
  if (stop > held.end()) fault = Fault{stop = held.end()};
  for (const Hole& hole : holes_) {
    if (hole.range.begin < stop && address < hole.range.end()) {
      stop = std::max(address, hole.range.begin);
      fault = Fault{stop, hole.reason};
    }
  }
  std::copy_n(&bytes_[address.value - kStart.value], stop.value - address.value, destination.begin());
  return fault;
}

}  // namespace tensorloupe
