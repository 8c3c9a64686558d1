#include "core/target/program_memory.h"

#include <algorithm>
#include <utility>

#include "core/base/cancellation.h"
#include "core/base/text.h"
#include "core/target/zeros.h"

namespace tensorloupe {
namespace {

Error outside_mapping(Range range, const Fault& fault) {
  if (fault.address == range.begin) return fault.error();
  return {ErrorKind::Unreadable,
          "cannot read memory at " + hex(fault.address) + ": the tensor spans " + std::to_string(range.size) +
              " bytes, but its mapping ends after " + std::to_string(fault.address.value - range.begin.value),
          "check the shape, the strides and the dtype"};
}

// The debugger's reads, with zeros believed only where the program may read. That costs nothing for other
// bytes, where asking a remote target costs round trips.
class GuardedMemory final : public Memory {
 public:
  // With `is_strict`, a local process's protected bytes are refused even if they are no zeros.
  GuardedMemory(const Program& program, std::shared_ptr<ProcessAccess> process_access, bool is_strict)
      : Memory(program.memory->machine()),
        program_(program),
        access_(std::move(process_access)),
        is_strict_(is_strict) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    poll_cancellation();
    std::optional<Fault> fault = program_.memory->read(address, destination);
    const Range done{address, fault ? static_cast<std::int64_t>(fault->address.value - address.value)
                                    : std::ssize(destination)};
    const auto is_protected = [&](Address page) { return access_->is_protected(program_, page); };
    if (auto earlier = first_zero_page(address, destination.first(done.size), is_protected)) return earlier;

    LocalProcess* const process = fault || is_strict_ ? access_->process(program_) : nullptr;
    if (process != nullptr && fault && process->has_ended()) fault->reason = Fault::Reason::ProgramEnded;
    const auto survey =
        process != nullptr && is_strict_ && done.size != 0 ? process->survey(done) : std::nullopt;
    return survey && survey->fault ? survey->fault : fault;
  }

  std::optional<Fault> write(Address address, std::span<const std::byte> source) override {
    return program_.memory->write(address, source);
  }

 private:
  Program program_;
  std::shared_ptr<ProcessAccess> access_;
  bool is_strict_;
};

// Chooses among the host's memory, a direct read of it, and a GPU's memory.
class LiveMemory final : public Memory {
 public:
  LiveMemory(const Program& program, std::shared_ptr<ProcessAccess> process_access, bool direct_read,
             std::optional<std::int64_t> max_remote_reads)
      : Memory(program.memory->machine()),
        program_(program),
        access_(std::move(process_access)),
        direct_read_(direct_read),
        process_(access_->process(program)),
        host_(std::make_shared<GuardedMemory>(program, access_, false)) {
    if (process_ == nullptr) host_ = caching_memory(host_, max_remote_reads);
    if (program.gpu_memory) gpu_ = caching_memory(program.gpu_memory, std::nullopt);
  }

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    const std::optional<Fault> fault = host_->read(address, destination);
    return fault && is_on_gpu(*fault, address) ? gpu_->read(address, destination) : fault;
  }

  std::optional<Fault> write(Address address, std::span<const std::byte> source) override {
    return host_->write(address, source);
  }

  std::shared_ptr<Memory> open(Range range, OpenRequest& opening) override {
    const auto survey = process_ != nullptr ? process_->survey(range) : std::nullopt;
    if (gpu_ && !opening.is_on_gpu) {
      const std::optional<Fault> fault = survey ? survey->fault : host_->probe_ends({range.begin, 1});
      // A guard page looks the same, until the device refuses it.
      opening.is_on_gpu = fault && is_on_gpu(*fault, range.begin) && !gpu_->probe_ends({range.begin, 1});
    }
    if (opening.is_on_gpu) {
      if (!gpu_) throw Fault{range.begin, Fault::Reason::Protected}.error();
      return gpu_->open(range, opening);
    }
    if (!survey) return host_->open(range, opening);
    if (survey->fault) {
      opening.found_gap(outside_mapping(range, *survey->fault));
      return std::make_shared<GuardedMemory>(program_, access_, true);
    }
    // Code may hold breakpoint instructions, which only the debugger can hide.
    auto direct = direct_read_ && !survey->executable ? process_->memory(program_.memory) : nullptr;
    if (!direct || direct->probe_ends(range)) return host_->open(range, opening);
    opening.doubt = allocator_doubt(*direct, range).value_or(opening.doubt);
    return direct;
  }

  bool reaches_gpu() const override { return gpu_ != nullptr; }

 private:
  bool is_on_gpu(const Fault& fault, Address start) const {
    return gpu_ && fault.reason == Fault::Reason::Protected && fault.address == start;
  }

  Program program_;
  std::shared_ptr<ProcessAccess> access_;
  bool direct_read_;
  LocalProcess* process_;
  std::shared_ptr<Memory> host_;
  std::shared_ptr<Memory> gpu_;
};

// A direct read honours page protection by itself, so what it can read needs no other check.
class HitMemory final : public Memory {
 public:
  HitMemory(std::shared_ptr<Memory> direct, std::shared_ptr<Memory> checked)
      : Memory(checked->machine()), direct_(std::move(direct)), checked_(std::move(checked)) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    return direct_->read(address, destination) ? checked_->read(address, destination) : std::nullopt;
  }
  std::shared_ptr<Memory> open(Range range, OpenRequest& opening) override {
    return opening.is_on_gpu || direct_->probe_ends(range) ? checked_->open(range, opening) : direct_;
  }
  bool reaches_gpu() const override { return checked_->reaches_gpu(); }

 private:
  std::shared_ptr<Memory> direct_;
  std::shared_ptr<Memory> checked_;
};

}  // namespace

LocalProcess* ProcessAccess::process(const Program& program) {
  if (std::exchange(tried_pid_, program.local_pid) != program.local_pid)
    process_ = program.local_pid ? LocalProcess::prove(*program.local_pid, *program.memory) : std::nullopt;
  return process_ ? &*process_ : nullptr;
}

std::shared_ptr<CoreFile> ProcessAccess::core(const Program& program) {
  if (!core_) core_ = CoreFile::of(program);
  return *core_;
}

bool ProcessAccess::is_protected(const Program& program, Address address) {
  if (LocalProcess* const local = process(program)) {
    const auto survey = local->survey({address, 1});
    if (survey) return survey->fault && survey->fault->reason == Fault::Reason::Protected;
  }
  const auto holds = [&](const Region& region) { return region.begin <= address && address < region.end; };
  if (const auto known = std::ranges::find_if(regions_, holds); known != regions_.end())
    return !known->is_readable;
  const std::optional<Region> region =
      has_regions_ && program.region_at ? program.region_at(address) : std::nullopt;
  has_regions_ = region && holds(*region);
  return has_regions_ && !regions_.emplace_back(*region).is_readable;
}

void ProcessAccess::forget_mappings() {
  if (process_) process_->forget_mappings();
  regions_.clear();
  has_regions_ = true;
}

std::shared_ptr<Memory> program_memory(const Program& program, bool direct_read,
                                       std::shared_ptr<ProcessAccess> process_access,
                                       std::optional<std::int64_t> max_remote_reads) {
  if (program.state == Program::State::Absent) {
    throw Error(ErrorKind::NoProcess, "there is no process",
                "run the program to a breakpoint, or load a core file");
  }
  if (program.state == Program::State::Running) {
    throw Error(ErrorKind::NoProcess, "the process is running", "interrupt it first");
  }
  if (program.is_live)
    return std::make_shared<LiveMemory>(program, std::move(process_access), direct_read, max_remote_reads);
  std::shared_ptr<CoreFile> core = process_access->core(program);
  return core ? core_memory(program, std::move(core), direct_read) : program.memory;
}

std::shared_ptr<Memory> hit_memory(const Program& program, bool direct_read,
                                   const std::shared_ptr<ProcessAccess>& process_access) {
  process_access->forget_mappings();
  std::shared_ptr<Memory> checked = program_memory(program, direct_read, process_access);
  const LocalProcess* const process = process_access->process(program);
  std::shared_ptr<Memory> direct =
      process != nullptr && direct_read ? process->memory(program.memory) : nullptr;
  return direct ? std::make_shared<HitMemory>(std::move(direct), std::move(checked)) : checked;
}

}  // namespace tensorloupe
