// For a system without /proc and process_vm_readv. Every read then goes through the debugger.
#include "core/target/local_process.h"

#include <algorithm>
#include <thread>

namespace tensorloupe {

std::optional<LocalProcess> LocalProcess::prove(std::int64_t /*pid*/, Memory& /*debugger_memory*/) {
  return std::nullopt;
}

// With no LocalProcess, nothing calls these three.
// NOLINTBEGIN(readability-convert-member-functions-to-static, performance-unnecessary-value-param)
std::optional<LocalProcess::Survey> LocalProcess::survey(Range /*range*/) { return std::nullopt; }
bool LocalProcess::has_ended() const { return false; }
std::shared_ptr<Memory> LocalProcess::memory(std::shared_ptr<Memory> /*debugger_memory*/) const {
  return nullptr;
}
// NOLINTEND(readability-convert-member-functions-to-static, performance-unnecessary-value-param)

std::int64_t usable_cpu_count() { return std::max(std::thread::hardware_concurrency(), 1U); }

}  // namespace tensorloupe
