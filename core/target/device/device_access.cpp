#include "core/target/device/device_access.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/base/copy_all.h"
#include "core/base/text.h"

namespace tensorloupe {
namespace {

// Scattered elements are copied with their neighbours, a line at a time.
constexpr std::uint64_t kCopiedLineBytes = 1024;
// A read that goes on where a copy ends, as along the rows of a transposed matrix, gets this much more.
constexpr std::uint64_t kReadAheadBytes = 16 << 10;
constexpr std::size_t kMostTransfers = 512;

// A read of this much is taken for a part of a scan, which gets a window at a time.
constexpr std::int64_t kScanBytes = 64 << 10;
constexpr std::int64_t kWindowBytes = 32 << 20;

// A larger tensor is only streamed.
constexpr std::int64_t kMostKeptAtOnce = KeptCopies::kMostBytes / 4;

// Each operand of an expression needs its own.
constexpr std::size_t kMostWindows = 8;

constexpr std::string_view kOnDevice = "it is in device memory, which this debugger cannot read";
constexpr std::string_view kGiveCopy = "give --copy";

// Whether the pieces are much, and go on where they end. Rows that lie far apart are copied alone, however
// many there are.
bool is_part_of_scan(std::span<const Piece> pieces) {
  std::int64_t total = 0;
  for (const Piece& piece : pieces) total += std::ssize(piece.destination);
  if (total < kScanBytes) return false;
  const auto [lowest, highest] = std::ranges::minmax(pieces, {}, &Piece::address);
  return std::cmp_less_equal((highest.address.value - lowest.address.value) / 16, total);
}

class DeviceMemory final : public Memory {
 public:
  DeviceMemory(std::weak_ptr<DeviceAccess> access, std::shared_ptr<DeviceBuffer> buffer, Range opened)
      : Memory({std::endian::little, kWord}),
        access_(std::move(access)),
        buffer_(std::move(buffer)),
        opened_(opened) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    const Piece piece{address, destination};
    return read_pieces({&piece, 1});
  }

  std::optional<Fault> read_pieces(std::span<const Piece> pieces) override {
    const std::shared_ptr<DeviceAccess> access = access_.lock();
    if (!access) throw needs_copy(false);
    Range reach = opened_;
    for (const Piece& piece : pieces) {
      const Range wanted{piece.address, std::ssize(piece.destination)};
      if (!reach.contains(wanted)) reach = buffer_->description().extent;
      if (!reach.contains(wanted)) return Fault{piece.address};
    }
    access->read(*buffer_, reach, pieces);
    return std::nullopt;
  }

  std::shared_ptr<Memory> open(Range range, OpenRequest& /*opening*/) override {
    const Range extent = buffer_->description().extent;
    if (extent.contains(range)) return std::make_shared<DeviceMemory>(access_, buffer_, range);
    throw Error(ErrorKind::Unreadable,
                fmt::format("the tensor spans {} bytes, but its allocation on the device ends after {}",
                            range.size, static_cast<std::int64_t>(extent.end().value - range.begin.value)),
                "check the shape, the strides and the dtype");
  }

  std::optional<Fault> write(Address /*address*/, std::span<const std::byte> /*source*/) override {
    throw Error(ErrorKind::Unsupported, "device memory cannot be written",
                "load a tensor on the host, and have the program copy it");
  }

  // A runtime's addresses are the program's own.
  bool has_program_addresses() const override { return buffer_->description().owner.is_null(); }

 private:
  std::weak_ptr<DeviceAccess> access_;
  std::shared_ptr<DeviceBuffer> buffer_;
  Range opened_;
};

class MemoryWithDevices final : public Memory {
 public:
  MemoryWithDevices(std::shared_ptr<Memory> program, std::weak_ptr<DeviceAccess> devices)
      : Memory(program->machine()), access(std::move(devices)), program_(std::move(program)) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    return program_->read(address, destination);
  }
  std::optional<Fault> read_pieces(std::span<const Piece> pieces) override {
    return program_->read_pieces(pieces);
  }
  std::optional<Fault> write(Address address, std::span<const std::byte> source) override {
    return program_->write(address, source);
  }
  bool concurrent() const override { return program_->concurrent(); }
  bool reaches_gpu() const override { return program_->reaches_gpu(); }

  std::shared_ptr<Memory> open(Range range, OpenRequest& opening) override {
    const std::shared_ptr<DeviceAccess> devices = DeviceAccess::asked_through(*this);
    try {
      if (auto copied = devices ? devices->open_in_runtime(range, opening) : nullptr) return copied;
    } catch (const Error& error) {
      // Where a call is refused, as in a kernel, cuda-gdb still has its own way.
      if (!reaches_gpu() || error.kind() != ErrorKind::Unsupported) throw;
      opening.doubt.note = "cuda-gdb has read it as it is now, with no copy: " + error.cause();
    }
    return program_->open(range, opening);
  }

  std::weak_ptr<DeviceAccess> access;

 private:
  std::shared_ptr<Memory> program_;
};

}  // namespace

Error needs_copy(bool has_cuda_gdb_way) {
  return {ErrorKind::Unsupported, std::string(kOnDevice),
          fmt::format("{} to have the program copy it{}", kGiveCopy,
                      has_cuda_gdb_way ? ", or use cuda-gdb" : "")};
}

bool is_about_copy(const Error& error) { return error.way_out().find(kGiveCopy) != std::string::npos; }

DeviceAccess::~DeviceAccess() {
  if (!calls_) return;
  for (Window& window : windows_) {
    for (ProgramCall& call : window.cleanup) calls_->defer(std::move(call));
  }
}

std::shared_ptr<Memory> DeviceAccess::around(std::shared_ptr<Memory> program) {
  return std::make_shared<MemoryWithDevices>(std::move(program), weak_from_this());
}

std::shared_ptr<DeviceAccess> DeviceAccess::asked_through(const Memory& program) {
  const auto* const memory = dynamic_cast<const MemoryWithDevices*>(&program);
  std::shared_ptr<DeviceAccess> access = memory != nullptr ? memory->access.lock() : nullptr;
  return access && access->is_asked_ ? access : nullptr;
}

std::span<const DeviceRuntime* const> DeviceAccess::loaded_runtimes() {
  if (!loaded_) {
    loaded_.emplace();
    for (const DeviceRuntime* runtime : options_.runtimes) {
      if (debugger_.find_function(std::string(runtime->function))) loaded_->push_back(runtime);
    }
  }
  return *loaded_;
}

ProgramCalls& DeviceAccess::calls() {
  return calls_ ? *calls_
                : calls_.emplace(debugger_, options_.runtime_code, options_.direct_read, options_.limit);
}

KeptCopies& DeviceAccess::kept() {
  if (!is_kept_checked_) kept_.enter(debugger_.program().run_id, caller_of(debugger_).move_count());
  is_kept_checked_ = true;
  return kept_;
}

std::shared_ptr<Memory> DeviceAccess::memory_of(std::shared_ptr<DeviceBuffer> buffer) {
  caller_of(debugger_);
  const Range extent = buffer->description().extent;
  return std::make_shared<DeviceMemory>(weak_from_this(), std::move(buffer), extent);
}

std::shared_ptr<Memory> DeviceAccess::open_in_runtime(Range range, OpenRequest& opening) {
  const Program program = debugger_.program();
  if (!opening.is_on_gpu && !(program.is_live && process_access_.is_protected(program, range.begin)))
    return nullptr;
  const auto opened = [&](const KeptCopies::Allocation& allocation) {
    opening.is_on_gpu = true;
    opening.gpu_name = allocation.runtime->name;
    return memory_of(allocation.buffer)->open(range, opening);
  };
  std::vector<KeptCopies::Allocation>& known = kept().allocations;
  for (const KeptCopies::Allocation& allocation : known) {
    if (allocation.buffer->description().extent.contains({range.begin, 1})) return opened(allocation);
  }
  for (const DeviceRuntime* runtime : loaded_runtimes()) {
    if (auto buffer = runtime->buffer_at(calls(), range.begin))
      return opened(known.emplace_back(KeptCopies::Allocation{runtime, std::move(buffer)}));
  }
  throw Error(ErrorKind::Unsupported,
              fmt::format("cannot read memory at {}: {}, and {}", hex(range.begin),
                          opening.is_on_gpu ? "it should be on a GPU" : "the program may not read it",
                          loaded_runtimes().empty() ? "no GPU's runtime is loaded"
                                                    : "the GPU's runtime has no allocation there"),
              "check the pointer, and that it was not freed");
}

Piece DeviceAccess::rest_after_known(Address owner, Piece piece) {
  while (!piece.destination.empty()) {
    const auto window = std::ranges::find_if(windows_, [&](const Window& one) {
      return one.owner == owner && one.source.contains({piece.address, 1});
    });
    const std::span<const std::byte> bytes = kept().find(owner, piece.address);
    std::size_t size = std::min(bytes.size(), piece.destination.size());
    if (size != 0) {
      copy_all(bytes.first(size), piece.destination.begin());
    } else if (window != windows_.end()) {
      size =
          std::min<std::size_t>(piece.destination.size(), window->source.end().value - piece.address.value);
      calls().memory().read_exactly(
          {window->place.value + (piece.address.value - window->source.begin.value)},
          piece.destination.first(size));
    } else {
      break;
    }
    piece = {piece.address + static_cast<std::int64_t>(size), piece.destination.subspan(size)};
  }
  return piece;
}

DeviceAccess::Window& DeviceAccess::transfer(DeviceBuffer& buffer,
                                             std::span<DeviceBuffer::Transfer> transfers, bool is_kept) {
  constexpr std::int64_t kAlignment = 64;
  const DeviceBuffer::Description& description = buffer.description();
  // A scan moves its own window on. Any other takes one that is free, or else the oldest.
  const Address start = transfers.front().source.begin;
  auto chosen = std::ranges::find_if(windows_, [&](const Window& one) {
    return !is_kept && one.owner == description.owner && one.source.end() == start;
  });
  if (chosen == windows_.end())
    chosen = std::ranges::find_if(windows_, [](const Window& one) { return one.source.size == 0; });
  if (chosen == windows_.end())
    chosen = windows_.size() < kMostWindows ? windows_.emplace(windows_.end()) : windows_.begin();
  std::rotate(chosen, chosen + 1, windows_.end());
  Window& window = windows_.back();
  window.source = {};
  if (!window.cleanup.empty()) calls().run(std::exchange(window.cleanup, {}));

  std::int64_t size = 0;
  for (DeviceBuffer::Transfer& one : transfers)
    one.place = Address{} + std::exchange(size, size + ((one.source.size + kAlignment - 1) & -kAlignment));
  if (description.needs_room && size > window.room.size) {
    size = std::max(size, kWindowBytes);
    window.room = {calls().reserve(size), size};
  }
  for (DeviceBuffer::Transfer& one : transfers) one.place.value += window.room.begin.value;
  window.cleanup = buffer.copy(calls(), transfers);
  window.owner = description.owner;
  for (const DeviceBuffer::Transfer& one : transfers) {
    if (is_kept) kept().add(description.owner, one.source, calls().memory(), one.place);
  }
  return window;
}

void DeviceAccess::fetch_around(DeviceBuffer& buffer, Range opened, Address address) {
  const DeviceBuffer::Description& description = buffer.description();
  DeviceBuffer::Transfer part{description.extent};
  if (!description.is_indivisible) {
    const auto skipped = static_cast<std::int64_t>(address.value - opened.begin.value) & -kWindowBytes;
    part.source = {opened.begin + skipped, std::min(kWindowBytes, opened.size - skipped)};
  }
  const bool is_kept = (description.is_indivisible ? part.source : opened).size <= kMostKeptAtOnce;
  Window& window = transfer(buffer, {&part, 1}, is_kept);
  if (is_kept) return;
  window.source = part.source;
  window.place = part.place;
}

void DeviceAccess::fetch_lines(DeviceBuffer& buffer, Range opened, std::span<const Piece> pieces) {
  std::vector<Range> lines = mapped(pieces, [&](const Piece& piece) {
    const std::uint64_t begin = std::max(piece.address.value & -kCopiedLineBytes, opened.begin.value);
    const bool goes_on = !kept().find(buffer.description().owner, {begin - 1}).empty();
    const std::uint64_t end = piece.address.value + piece.destination.size() + kCopiedLineBytes - 1 +
                              (goes_on ? kReadAheadBytes : 0);
    return Range{{begin},
                 static_cast<std::int64_t>(std::min(end & -kCopiedLineBytes, opened.end().value) - begin)};
  });
  std::ranges::sort(lines, {}, &Range::begin);
  std::vector<DeviceBuffer::Transfer> transfers;
  for (const Range& line : lines) {
    Range* const last = transfers.empty() ? nullptr : &transfers.back().source;
    if (last == nullptr || line.begin > last->end()) {
      transfers.push_back({line});
    } else {
      last->size = std::max(last->size, static_cast<std::int64_t>(line.end().value - last->begin.value));
    }
  }
  transfer(buffer, transfers, true);
}

void DeviceAccess::read(DeviceBuffer& buffer, Range opened, std::span<const Piece> pieces) {
  const Address owner = buffer.description().owner;
  const bool is_scan = is_part_of_scan(pieces);
  std::vector<Piece> missing;
  const auto fetch_missing = [&] {
    while (!missing.empty()) {
      fetch_lines(buffer, opened, missing);
      for (Piece& piece : missing) piece = rest_after_known(owner, piece);
      std::erase_if(missing, [](const Piece& piece) { return piece.destination.empty(); });
    }
  };
  for (const Piece& piece : pieces) {
    Piece rest = rest_after_known(owner, piece);
    while (!rest.destination.empty() && (is_scan || buffer.description().is_indivisible)) {
      fetch_around(buffer, opened, rest.address);
      rest = rest_after_known(owner, rest);
    }
    if (!rest.destination.empty()) missing.push_back(rest);
    if (missing.size() == kMostTransfers) fetch_missing();
  }
  fetch_missing();
}

}  // namespace tensorloupe
