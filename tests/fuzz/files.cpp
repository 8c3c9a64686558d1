// Any bytes, as a file of each format, give an Error or tensors. A tensor then lies within what can be read,
// and comes back the same from each format that can be written.
#include <algorithm>
#include <cstdlib>

#include "core/files/file_formats.h"
#include "core/scan/comparison/compare.h"
#include "core/scan/engine/edge_items.h"
#include "core/scan/sparse/sparse_memory.h"
#include "core/tensor/layout.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kLargestRoundTrip = 512;

// Throws nothing once the tensor is saved.
void round_trip(const TensorView& view, const Format& format, Job& job) {
  TemporaryFile spool;
  try {
    format.write({view, dtype_to_save(format, view.dtype(), view.shape()), "x", false, job}, spool);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Usage) return;  // The format lacks the dtype or the rank.
    throw;
  }
  const TensorView back = format.list(std::move(spool).finish(), job).entries.at(0).open(nullptr);
  const std::optional<TensorView> aligned = with_unit_axes(back, view.shape());
  if (!aligned || !all_close(view, *aligned, {}, job)) std::abort();
}

void read(const Format& format, const Format& next, const Bytes& file) {
  Job job(nullptr, 1);
  std::vector<TensorView> views;
  attempt([&] {
    const std::vector<Entry> entries = format.list(file, job).entries;
    for (const Entry& entry : std::span(entries).first(std::min<std::size_t>(entries.size(), 4))) {
      const TensorView view = entry.open(&dtype_named("bfloat16"));
      // The indices of a sparse tensor are checked at its first read.
      if (sparse_memory(view) != nullptr && view.element_count() != 0) read_element(view.opened(), 0);
      views.push_back(view);
    }
  });
  for (const TensorView& view : views) {
    if (view.element_count() == 0) continue;
    read_flat_edge_items(view.opened(), 2);
    const bool comes_back =
        next.write != nullptr && next.list != nullptr && &next != &kRawFormat && &next != &kCsvFormat;
    if (comes_back && !view.dtype().is_string() && view.element_count() <= kLargestRoundTrip)
      round_trip(view.opened(), next, job);
  }
}

}  // namespace
}  // namespace tensorloupe

// NOLINTNEXTLINE(misc-use-internal-linkage): libFuzzer calls this.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tensorloupe;
  const auto bytes = std::as_bytes(std::span(data, size));
  const Bytes file(std::vector(bytes.begin(), bytes.end()));
  for (const Format* format : all_formats()) {
    if (format->list != nullptr && format != &kRawFormat)
      read(*format, *all_formats()[size % all_formats().size()], file);
  }
  return 0;
}
