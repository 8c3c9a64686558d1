#include "core/host/frugal_memory.h"

#include <algorithm>
#include <map>

namespace tensorloupe {
namespace {

// That of LLDB's own cache. A line never crosses a page.
constexpr std::uint64_t kLineBytes = 512;

class FrugalMemory final : public Memory {
 public:
  FrugalMemory(std::shared_ptr<Memory> remote, std::optional<std::int64_t> max_reads)
      : Memory(remote->machine()), remote_(std::move(remote)), reads_left_(max_reads.value_or(INT64_MAX)) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    if (destination.size() > kLineBytes) return fetch(address, destination);
    while (!destination.empty()) {
      const std::uint64_t offset = address.value % kLineBytes;
      const std::vector<std::byte>& line = line_at({address.value - offset});
      if (line.empty()) return fetch(address, destination);
      const std::size_t size = std::min(destination.size(), kLineBytes - offset);
      std::copy_n(&line[offset], size, destination.begin());
      address = address + static_cast<std::int64_t>(size);
      destination = destination.subspan(size);
    }
    return std::nullopt;
  }

 private:
  // Empty if some of it cannot be read.
  const std::vector<std::byte>& line_at(Address start) {
    if (const auto found = lines_.find(start); found != lines_.end()) return found->second;
    std::vector<std::byte> line(kLineBytes);
    if (fetch(start, line)) line.clear();
    constexpr std::size_t kMaxLines = 1024;
    if (lines_.size() == kMaxLines) lines_.clear();
    return lines_[start] = std::move(line);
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

std::shared_ptr<Memory> frugal_memory(std::shared_ptr<Memory> remote, std::optional<std::int64_t> max_reads) {
  return std::make_shared<FrugalMemory>(std::move(remote), max_reads);
}

}  // namespace tensorloupe
