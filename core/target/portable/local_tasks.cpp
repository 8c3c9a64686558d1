// For a system without /proc, which tells nothing of other processes.
#include "core/target/local_tasks.h"

#include <cerrno>
#include <cstdlib>

namespace tensorloupe {

std::optional<TaskStatus> task_status(std::int64_t /*id*/) { return std::nullopt; }
std::vector<std::int64_t> children_of(std::int64_t /*pid*/) { return {}; }
std::vector<std::int64_t> threads_of(std::int64_t /*pid*/) { return {}; }
Accounting accounting_of(std::int64_t /*pid*/) { return {}; }
std::filesystem::path program_of(std::int64_t /*pid*/) { return {}; }
std::vector<std::string> words_of_command(std::int64_t /*pid*/) { return {}; }
std::vector<std::string> environment_of(std::int64_t /*pid*/) { return {}; }
int own_thread_id() { return 0; }

std::string own_program_name() {
#ifdef __linux__
  return program_invocation_short_name;
#else
  return getprogname();
#endif
}

bool may_be_own_connection(const std::string& /*client_address*/, int /*client_port*/, int /*port*/) {
  return true;
}

}  // namespace tensorloupe
