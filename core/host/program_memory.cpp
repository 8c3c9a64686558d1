#include "core/host/program_memory.h"

#include "core/host/text.h"

namespace tensorloupe {
namespace {

class LiveMemory final : public Memory {
 public:
  LiveMemory(const Program& program, std::shared_ptr<Locality> locality, bool direct_read)
      : Memory(program.memory->machine()),
        program_(program),
        locality_(std::move(locality)),
        direct_read_(direct_read) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    return program_.memory->read(address, destination);
  }

  std::optional<Fault> write(Address address, std::span<const std::byte> source) override {
    return program_.memory->write(address, source);
  }

  // The mappings are checked even with direct reads off: a debugger reads through page protection, and
  // would hand us zeros for a guard page or for GPU memory.
  std::shared_ptr<Memory> open(Range range) override {
    LocalProcess* const process = locality_->process(program_);
    if (process == nullptr) return program_.memory->open(range);
    const auto survey = process->survey(range);
    if (!survey) return program_.memory->open(range);
    if (survey->fault) throw outside_mapping(range, *survey->fault);

    // Code may hold breakpoint instructions, which only the debugger can hide.
    if (direct_read_ && !survey->executable) {
      auto direct = process->memory(program_.memory);
      if (!direct->probe_ends(range)) return direct;
    }
    return program_.memory->open(range);
  }

 private:
  static Error outside_mapping(Range range, Fault fault) {
    if (fault.address == range.begin) return fault.error();
    return {ErrorKind::Unreadable,
            "cannot read memory at " + hex(fault.address) + ": the tensor spans " +
                std::to_string(range.size) + " bytes, but its mapping ends after " +
                std::to_string(fault.address.value - range.begin.value),
            "check the shape, the strides and the dtype"};
  }

  Program program_;
  std::shared_ptr<Locality> locality_;
  bool direct_read_;
};

// A direct read honours page protection by itself, so what it can read needs no other check.
class HitMemory final : public Memory {
 public:
  HitMemory(std::shared_ptr<Memory> direct, std::shared_ptr<Memory> checked)
      : Memory(checked->machine()), direct_(std::move(direct)), checked_(std::move(checked)) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    return direct_->read(address, destination) ? checked_->read(address, destination) : std::nullopt;
  }
  std::shared_ptr<Memory> open(Range range) override {
    return direct_->probe_ends(range) ? checked_->open(range) : direct_;
  }

 private:
  std::shared_ptr<Memory> direct_;
  std::shared_ptr<Memory> checked_;
};

}  // namespace

LocalProcess* Locality::process(const Program& program) {
  if (!is_settled_ && program.local_pid) process_ = LocalProcess::prove(*program.local_pid, *program.memory);
  is_settled_ = true;
  return process_ ? &*process_ : nullptr;
}

std::shared_ptr<Memory> program_memory(const Program& program, bool direct_read,
                                       std::shared_ptr<Locality> locality) {
  if (program.state == Program::State::Absent) {
    throw Error(ErrorKind::NoProcess, "there is no process",
                "run the program to a breakpoint, or load a core file");
  }
  if (program.state == Program::State::Running) {
    throw Error(ErrorKind::NoProcess, "the process is running", "interrupt it first");
  }
  if (!program.local_pid) return program.memory;
  return std::make_shared<LiveMemory>(program, std::move(locality), direct_read);
}

std::shared_ptr<Memory> hit_memory(const Program& program, bool direct_read,
                                   const std::shared_ptr<Locality>& locality) {
  std::shared_ptr<Memory> checked = program_memory(program, direct_read, locality);
  LocalProcess* const process = locality->process(program);
  if (process != nullptr) process->forget_mappings();
  if (process == nullptr || !direct_read) return checked;
  return std::make_shared<HitMemory>(process->memory(program.memory), std::move(checked));
}

}  // namespace tensorloupe
