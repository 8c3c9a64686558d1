#include "core/agent/own_memory.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "core/agent/code_block.h"
#include "core/target/local_tasks.h"

namespace tensorloupe::agent {

// The kernel reads the set of signals before it refuses the rest.
bool OwnMemory::is_readable(std::uint64_t page) {
  std::uint64_t& known = pages_[page / kPage % pages_.size()];
  if (page == 0 ||
      (known != page && syscall(SYS_rt_sigprocmask, ~0, page, nullptr, kWord) != 0 && errno == EFAULT))
    return false;
  known = page;
  return true;
}

std::span<const std::byte> OwnMemory::bytes_from(Address address) {
  if (const std::uint64_t start = address.value / kBlock * kBlock; cares_ != 0 && start != 0) {
    const std::size_t place = (start * 0x9e3779b97f4a7c15 >> 40) % kBlocks;
    const iovec here{blocks_[place].data(), kBlock};
    const iovec there{pointer_to({start}), kBlock};
    if (starts_[place] == start ||
        std::cmp_equal(process_vm_readv(own_thread_id(), &here, 1, &there, 1, 0), kBlock)) {
      starts_[place] = start;
      return std::span(blocks_[place]).subspan(address.value - start);
    }
    if (errno == EFAULT) return {};
  }
  const std::size_t offset = address.value % kPage;
  if (!is_readable(address.value - offset)) return {};
  return {pointer_to(address), kPage - offset};
}

std::optional<Fault> OwnMemory::read(Address address, std::span<std::byte> destination) {
  while (!destination.empty()) {
    const std::span<const std::byte> bytes = bytes_from(address);
    if (bytes.empty()) return Fault{address};
    const std::size_t size = std::min(destination.size(), bytes.size());
    std::memcpy(destination.data(), bytes.data(), size);
    destination = destination.subspan(size);
    address = address + static_cast<std::int64_t>(size);
  }
  return std::nullopt;
}

}  // namespace tensorloupe::agent
