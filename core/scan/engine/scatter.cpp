#include <fmt/core.h>

#include <numeric>

#include "core/base/text.h"
#include "core/scan/engine/byte_stream.h"
#include "core/tensor/layout.h"

namespace tensorloupe {
namespace {

// How many elements at the end of C order lie side by side.
std::int64_t run_length(const TensorView& view) {
  std::int64_t length = 1;
  for (std::size_t i = view.axes().size(); i-- > 0;) {
    const Axis axis = view.axes()[i];
    if (axis.length != 1 && axis.byte_stride != length * view.dtype().byte_size) break;
    length *= axis.length;
  }
  return length;
}

}  // namespace

void scatter(TensorView source, TensorView destination, Job& job) {
  // In the destination's memory order, for the longest runs.
  Shape order(destination.rank());
  std::iota(order.begin(), order.end(), 0);
  for (const std::int64_t axis : order) {
    if (destination.axes()[axis].byte_stride >= 0) continue;
    source = flipped(source, axis);
    destination = flipped(destination, axis);
  }
  std::ranges::stable_sort(order, std::greater{},
                           [&](std::int64_t axis) { return destination.axes()[axis].byte_stride; });
  source = permuted(source, order);
  destination = permuted(destination, order);

  Memory& memory = *destination.memory();
  const std::int64_t size = destination.dtype().byte_size;
  const std::int64_t run = run_length(destination);
  std::int64_t done = 0;
  std::optional<Fault> fault;
  const auto progress = [&] {
    return fmt::format("only {} of {} elements are written", done, destination.element_count());
  };
  try {
    ByteStream(source, {&source.dtype(), memory.machine().byte_order}, job)
        .drain([&](std::int64_t, std::span<const std::byte> bytes) {
          while (!bytes.empty()) {
            job.checkpoint(0);
            const std::int64_t count =
                std::min({std::ssize(bytes) / size, run - (done % run), kBlockBytes / size});
            const Address address = address_of(destination, done);
            if (fault = memory.write(address, bytes.first(count * size)); fault) {
              if (memory.has_program_addresses())
                done += static_cast<std::int64_t>(fault->address.value - address.value) / size;
              throw Error(ErrorKind::Unreadable, "cannot write memory at " + hex(fault->address),
                          "check that it is no read-only mapping of a file or a device");
            }
            done += count;
            bytes = bytes.subspan(count * size);
          }
        });
  } catch (const Error& error) {
    if (done == 0) throw;
    throw error.within(progress());
  } catch (const Cancelled& cancelled) {
    if (done == 0) throw;
    throw Cancelled(progress() + ": " + cancelled.what() + "; load it again");
  }
}

}  // namespace tensorloupe
