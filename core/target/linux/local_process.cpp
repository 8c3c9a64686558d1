#include "core/target/local_process.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <iterator>

#include "core/base/text.h"
#include "core/target/auxv.h"
#include "core/target/linux/cpu_quota.h"

namespace tensorloupe {
namespace {

class DirectMemory final : public Memory {
 public:
  DirectMemory(std::int64_t pid, std::shared_ptr<Memory> debugger_memory)
      : Memory(debugger_memory->machine()),
        pid_(static_cast<pid_t>(pid)),
        debugger_memory_(std::move(debugger_memory)) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    const Piece piece{address, destination};
    return read_batch({&piece, 1});
  }

  std::optional<Fault> read_pieces(std::span<const Piece> pieces) override {
    for (std::size_t done = 0; done < pieces.size(); done += kBatch) {
      if (auto fault = read_batch(pieces.subspan(done, std::min(kBatch, pieces.size() - done)))) return fault;
    }
    return std::nullopt;
  }

  // Behind the debugger's back, a write would leave its caches stale.
  std::optional<Fault> write(Address address, std::span<const std::byte> source) override {
    return debugger_memory_->write(address, source);
  }

  bool concurrent() const override { return true; }

 private:
  static constexpr std::size_t kBatch = 256;

  std::optional<Fault> read_batch(std::span<const Piece> pieces) const {
    std::array<iovec, kBatch> ours;
    std::array<iovec, kBatch> theirs;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      const auto [address, destination] = pieces[i];
      ours[i] = {destination.data(), destination.size()};
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the system call takes the remote address as a pointer.
      theirs[i] = {reinterpret_cast<void*>(address.value), destination.size()};
    }
    ssize_t copied = process_vm_readv(pid_, ours.data(), pieces.size(), theirs.data(), pieces.size(), 0);
    if (copied < 0 && errno == ESRCH) return Fault{pieces.front().address, Fault::Reason::ProgramEnded};
    copied = std::max<ssize_t>(copied, 0);
    for (const Piece& piece : pieces) {
      if (copied < std::ssize(piece.destination)) return Fault{piece.address + copied};
      copied -= std::ssize(piece.destination);
    }
    return std::nullopt;
  }

  pid_t pid_;
  std::shared_ptr<Memory> debugger_memory_;
};

std::ifstream proc_file(std::int64_t pid, std::string_view name) {
  return std::ifstream(fmt::format("/proc/{}/{}", pid, name), std::ios::binary);
}

std::optional<std::int64_t> status_field(std::int64_t pid, std::string_view label) {
  std::ifstream status = proc_file(pid, "status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(label)) return parse_integer(trim(std::string_view(line).substr(label.size())));
  }
  return std::nullopt;
}

// GDB traces the program itself. LLDB leaves that to an lldb-server, which is its child.
bool is_traced_by_us(std::int64_t pid) {
  const std::int64_t tracer = status_field(pid, "TracerPid:").value_or(0);
  return tracer != 0 &&
         (status_field(tracer, "Tgid:") == getpid() || status_field(tracer, "PPid:") == getpid());
}

std::vector<std::byte> auxv_of(std::int64_t pid) {
  std::ifstream file = proc_file(pid, "auxv");
  std::vector<std::byte> bytes(1024);
  file.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  bytes.resize(file.gcount());
  return bytes;
}

}  // namespace

std::optional<LocalProcess> LocalProcess::prove(std::int64_t pid, Memory& debugger_memory) {
  if (!is_traced_by_us(pid)) return std::nullopt;
  const std::optional<Address> address = random_bytes_address(auxv_of(pid), debugger_memory.machine());
  if (!address) return std::nullopt;

  LocalProcess process(pid);
  std::array<std::byte, kRandomBytes> expected{};
  std::array<std::byte, kRandomBytes> found{};
  std::ifstream memory = proc_file(pid, "mem");
  memory.seekg(static_cast<std::streamoff>(address->value));
  memory.read(reinterpret_cast<char*>(found.data()), found.size());
  if (!memory || debugger_memory.read(*address, expected) || expected != found) return std::nullopt;

  // /proc may number processes as another pid namespace does, so the system call must agree too.
  found = {};
  process.may_read_directly_ =
      !DirectMemory(pid, debugger_memory.shared_from_this()).read(*address, found) && expected == found;
  return process;
}

bool LocalProcess::has_ended() const {
  std::byte scrap{};
  const iovec byte{&scrap, 1};
  return may_read_directly_ && process_vm_readv(static_cast<pid_t>(pid_), &byte, 1, &byte, 1, 0) < 0 &&
         errno == ESRCH;
}

// A line starts "55d0c000-55d0d000 r-xp".
void LocalProcess::list_mappings() {
  mappings_.clear();
  std::ifstream maps = proc_file(pid_, "maps");
  for (std::string line; std::getline(maps, line);) {
    Mapping& mapping = mappings_.emplace_back();
    const char* const last = line.data() + line.size();
    const char* at = std::from_chars(line.data(), last, mapping.begin.value, 16).ptr;
    if (at == last || *at != '-') return mappings_.clear();
    at = std::from_chars(at + 1, last, mapping.end.value, 16).ptr;
    if (last - at < 4) return mappings_.clear();
    mapping.readable = at[1] == 'r' || at[2] == 'w';
    mapping.executable = at[3] == 'x';
  }
}

std::optional<LocalProcess::Survey> LocalProcess::survey_listed(Range range) const {
  if (mappings_.empty()) return std::nullopt;
  Survey result;
  Address covered = range.begin;
  for (auto next = std::ranges::upper_bound(mappings_, covered, {}, &Mapping::end);
       next != mappings_.end() && next->begin <= covered; ++next) {
    if (!next->readable) return Survey{Fault{covered, Fault::Reason::Protected}};
    result.executable |= next->executable;
    covered = next->end;
    if (covered >= range.end()) return result;
  }
  result.fault = Fault{covered};
  return result;
}

std::optional<LocalProcess::Survey> LocalProcess::survey(Range range) {
  if (const auto known = survey_listed(range); known && !known->fault) return known;
  list_mappings();
  return survey_listed(range);
}

std::shared_ptr<Memory> LocalProcess::memory(std::shared_ptr<Memory> debugger_memory) const {
  return may_read_directly_ ? std::make_shared<DirectMemory>(pid_, std::move(debugger_memory)) : nullptr;
}

std::int64_t usable_cpu_count() {
  cpu_set_t cpus;
  const std::int64_t allowed =
      sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : sysconf(_SC_NPROCESSORS_ONLN);
  std::ifstream membership("/proc/self/cgroup");
  return std::min(allowed, cpu_quota(membership, "/sys/fs/cgroup").value_or(allowed));
}

}  // namespace tensorloupe
