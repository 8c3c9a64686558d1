// A UMatData, on a 64-bit target: 8 its allocator; 16 the count of its UMats; 24 its bytes on the host, if it
// has any; 40 its size; 48 its flags. Its allocator's `download` reads through the thread's own queue, and so
// after the work that is there.
#include "core/libraries/opencv/umat_copy.h"

#include "core/adapters/kit/checked_tensor.h"
#include "core/adapters/kit/rtti.h"
#include "core/target/device/device_buffer.h"

namespace tensorloupe::opencv {
namespace {

class UMatBuffer final : public DeviceBuffer {
 public:
  UMatBuffer(Description description, Address allocator) : DeviceBuffer(description), allocator_(allocator) {}

  std::vector<ProgramCall> copy(ProgramCalls& calls, std::span<Transfer> transfers) override {
    constexpr std::int64_t kDownloadSlot = 7;
    Memory& memory = calls.memory();
    const Address download = memory.read_pointer(memory.read_pointer(allocator_) + (kDownloadSlot * kWord));
    calls.run(mapped(transfers, [&](const Transfer& one) {
      // As a matrix of one axis: its length, its offset and its step.
      const Address axis = calls.place({static_cast<std::uint64_t>(one.source.size),
                                        one.source.begin.value - description().extent.begin.value, 1});
      return ProgramCall(download, allocator_, description().owner, one.place, 1, axis, axis + 8, axis + 16,
                         axis + 16);
    }));
    return {};
  }

 private:
  Address allocator_;
};

}  // namespace

bool is_on_host(const Value& umat, Address data) {
  constexpr std::uint64_t kHostCopyObsolete = 2;
  Memory& memory = *umat.program();
  if (memory.read_signed(data + 16, 4) < 1 ||
      !mangled_class_name(memory, memory.read_pointer(data + 8)).has_value())
    throw invalid_object(umat, "it does not point to a live UMatData");
  return !memory.read_pointer(data + 24).is_null() &&
         (memory.read_unsigned(data + 48, 4) & kHostCopyObsolete) == 0;
}

UMatBytes bytes_of(const Value& umat, Address data) {
  Memory& memory = *umat.program();
  const std::int64_t size = memory.read_signed(data + 40, kWord);
  if (is_on_host(umat, data)) return {umat.program(), {memory.read_pointer(data + 24), size}};
  const Range extent{BufferMemory::kStart, size};
  return {copied_memory(umat, std::make_shared<UMatBuffer>(DeviceBuffer::Description{data, extent},
                                                           memory.read_pointer(data + 8))),
          extent};
}

}  // namespace tensorloupe::opencv
