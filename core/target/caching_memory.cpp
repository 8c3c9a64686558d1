#include <algorithm>
#include <map>

#include "core/target/program_memory.h"

namespace tensorloupe {
namespace {

// That of LLDB's own cache. A line never crosses a page.
constexpr std::uint64_t kLineBytes = 512;

// gdbserver sends this much in one reply.
constexpr std::uint64_t kPacketBytes = 8192;

class CachingMemory final : public Memory {
 public:
  CachingMemory(std::shared_ptr<Memory> remote, std::optional<std::int64_t> max_reads)
      : Memory(remote->machine()), remote_(std::move(remote)), reads_left_(max_reads.value_or(INT64_MAX)) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    if (destination.size() > kLineBytes) return fetch(address, destination);
    while (!destination.empty()) {
      const std::uint64_t offset = address.value % kLineBytes;
      const std::vector<std::byte>& line = line_at({address.value - offset});
      if (line.empty()) return fetch(address, destination);
      const std::size_t size = std::min<std::int64_t>(destination.size(), kLineBytes - offset);
      std::copy_n(&line[offset], size, destination.begin());
      address = address + static_cast<std::int64_t>(size);
      destination = destination.subspan(size);
    }
    return std::nullopt;
  }

  std::optional<Fault> read_pieces(std::span<const Piece> pieces) override {
    for (std::size_t first = 0, end = 0; first < pieces.size(); first = end) {
      const std::uint64_t start = pieces[first].address.value / kLineBytes * kLineBytes;
      std::uint64_t size = 0;
      for (end = first; end < pieces.size() && pieces[end].destination.size() <= kLineBytes; ++end) {
        const std::uint64_t offset = pieces[end].address.value - start;
        if (offset >= kPacketBytes - kLineBytes) break;
        size = std::max(size, offset + pieces[end].destination.size());
      }
      fetch_lines({start}, size);
      end = std::max(end, first + 1);
      if (auto fault = Memory::read_pieces(pieces.subspan(first, end - first))) return fault;
    }
    return std::nullopt;
  }

  std::optional<Fault> write(Address address, std::span<const std::byte> source) override {
    lines_.clear();
    return remote_->write(address, source);
  }

 private:
  // Those of them that are missing, in one read. It keeps the lines that came before a fault.
  void fetch_lines(Address start, std::uint64_t size) {
    constexpr std::size_t kMaxLines = 1024;
    if (lines_.size() >= kMaxLines) lines_.clear();
    std::uint64_t first = 0;
    std::uint64_t end = (size + kLineBytes - 1) / kLineBytes * kLineBytes;
    while (first < end && lines_.contains({start.value + first})) first += kLineBytes;
    while (first < end && lines_.contains({start.value + end - kLineBytes})) end -= kLineBytes;
    if (first == end) return;
    std::vector<std::byte> bytes(end - first);
    const std::optional<Fault> fault = fetch({start.value + first}, bytes);
    for (std::uint64_t at = first; at < end; at += kLineBytes) {
      std::vector<std::byte>& line = lines_[{start.value + at}];
      if (fault && fault->address.value < start.value + at + kLineBytes) return;
      const auto part = std::span(bytes).subspan(at - first, kLineBytes);
      line.assign(part.begin(), part.end());
    }
  }

  // Empty if some of it cannot be read.
  const std::vector<std::byte>& line_at(Address start) {
    fetch_lines(start, kLineBytes);
    return lines_[start];
  }

  std::optional<Fault> fetch(Address address, std::span<std::byte> destination) {
    if (reads_left_-- <= 0)
      throw Error(ErrorKind::Limit, "too many reads for a remote summary", "use tensor-print");
    return remote_->read(address, destination);
  }

  std::shared_ptr<Memory> remote_;
  std::int64_t reads_left_;
  std::map<Address, std::vector<std::byte>> lines_;
};

}  // namespace

std::shared_ptr<Memory> caching_memory(std::shared_ptr<Memory> remote,
                                       std::optional<std::int64_t> max_reads) {
  return std::make_shared<CachingMemory>(std::move(remote), max_reads);
}

}  // namespace tensorloupe
