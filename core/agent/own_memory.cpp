#include "core/agent/own_memory.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "core/agent/code_block.h"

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

std::optional<Fault> OwnMemory::read(Address address, std::span<std::byte> destination) {
  if (is_careful_) {
    const iovec here{destination.data(), destination.size()};
    const iovec there{pointer_to(address), destination.size()};
    const ssize_t copied = process_vm_readv(getpid(), &here, 1, &there, 1, 0);
    if (copied == std::ssize(destination)) return std::nullopt;
    if (copied >= 0 || errno == EFAULT) return Fault{address + std::max<ssize_t>(copied, 0)};
  }
  while (!destination.empty()) {
    const std::size_t size = std::min(destination.size(), kPage - (address.value % kPage));
    if (!is_readable(address.value - (address.value % kPage))) return Fault{address};
    std::memcpy(destination.data(), pointer_to(address), size);
    destination = destination.subspan(size);
    address = address + static_cast<std::int64_t>(size);
  }
  return std::nullopt;
}

}  // namespace tensorloupe::agent
