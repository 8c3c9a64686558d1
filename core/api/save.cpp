#include "core/api/save.h"

#include <fmt/core.h>
#include "core/base/copy_all.h"
#include "core/base/text.h"
#include "core/format/number.h"
#include "core/operand/file_operand.h"
#include "core/operand/resolve.h"
#include "core/scan/statistics/passes.h"
#include "core/tensor/packed.h"
#include "core/tensor/quantized.h"

namespace tensorloupe {
namespace {

ResolvedTensor open_numbers(const Operand& operand, const Context& context) {
  ResolvedTensor resolved = resolve(operand, context);
  require_numbers(resolved.view);
  return resolved;
}

// It keeps the encoding, so that --dtype finds the same bytes in it.
TensorView snapshot_of(const TensorView& view, Job& job) {
  if (const SparseMemory* const sparse = view.element_count() != 0 ? sparse_memory(view) : nullptr) {
    sparse->entries();  // From then on it reads the program no more.
    return view;
  }
  if (const auto blocks = block_bytes(view); blocks && view.element_count() != 0)
    return dequantized(local_copy(*blocks, job), view.dtype());
  const TensorView copy = local_copy(view, job);
  return is_packed(view) ? packed_like(view, copy) : copy;
}

// An archive is written anew, and whoever names one entry does not mean to lose the others.
void refuse_dropping_entries(const Destination& destination, Job& job) {
  std::vector<Entry> entries;
  attempt([&] { entries = read_tensor_file(destination.path, destination.format, job).entries; });
  const std::size_t others = entries.size() - std::ranges::count(entries, destination.entry, &Entry::name);
  if (others == 0) return;
  throw Error(ErrorKind::Usage,
              fmt::format("{} has {} other {}, which would be lost", destination.path.string(), others,
                          others == 1 ? "entry" : "entries"),
              "save to another file, or leave out the #name to replace it whole");
}

std::string default_entry(std::string_view expression) {
  if (expression.starts_with('@')) expression.remove_prefix(1);
  return is_identifier(expression) ? std::string(expression) : "tensor";
}

}  // namespace

SaveResult save(const SaveRequest& request, const Context& context) {
  const Destination& destination = request.destination;
  const Format& format = *destination.format;
  request.destination.check_compression(request.compress);
  const ResolvedTensor resolved = open_numbers(request.operand, context);
  const Dtype& dtype = dtype_to_save(format, resolved.view.dtype(), resolved.view.shape());
  const std::string name = destination.entry.value_or(default_entry(resolved.expression));
  at_most(kMaxNameLength, name.size(), "bytes in a name");

  Job job = context.job();
  if (destination.entry) refuse_dropping_entries(destination, job);
  OutputFile file(destination.path, request.may_overwrite);
  format.write({resolved.view, dtype, name, request.compress, job}, file);
  file.commit();
  context.session.note_file(destination.path);
  return {resolved, name, &dtype, file.size()};
}

SnapshotResult take_snapshot(const SnapshotRequest& request, const Context& context) {
  const std::string& name = request.name;
  Session& session = context.session;
  if (!is_identifier(name)) {
    throw Error(ErrorKind::Usage, fmt::format("'@{}' cannot name a snapshot", name),
                "use letters, digits and _");
  }
  if ((session.views.contains(name) || session.snapshots.contains(name)) && !request.may_overwrite)
    throw Error(ErrorKind::Usage, fmt::format("@{} exists", name), "give --force to overwrite it");

  ResolvedTensor resolved = open_numbers(request.operand, context);
  const std::int64_t size = bytes_of_copy(resolved.view);
  std::int64_t held = 0;
  for (const auto& [other, snapshot] : session.snapshots)
    held += other == name ? 0 : bytes_of_copy(snapshot.view);
  if (size > session.settings.snapshot_bytes - held) {
    throw Error(ErrorKind::Limit,
                fmt::format("snapshots hold {}, and {} more is over the limit of {}", byte_size_text(held),
                            byte_size_text(size), byte_size_text(session.settings.snapshot_bytes)),
                "save to a file, drop one with tensor-view NAME --delete, or raise snapshot-bytes");
  }
  Job job = context.job();
  resolved.view = snapshot_of(resolved.view, job);
  resolved.annotations = {.name = resolved.annotations.name};
  session.views.erase(name);
  session.drop_stop_name(name);
  session.snapshots.insert_or_assign(name, resolved);
  return {resolved, size};
}

void copy_to_array(const Operand& operand, const std::function<std::byte*(const ArrayOutline&)>& allocate,
                   const Context& context) {
  const TensorView view = open_numbers(operand, context).view;
  const Dtype& dtype = dtype_to_save(kNpyFormat, view.dtype(), view.shape());
  const Order order = view.order_of_copy();
  Job job = context.job();
  ByteStream elements(order == Order::F ? flattened(view) : view, {&dtype, std::endian::native}, job);
  std::byte* const array = allocate({&dtype, view.shape(), order});
  elements.drain_in_any_order(
      [&](std::int64_t offset, std::span<const std::byte> bytes) { copy_all(bytes, array + offset); });
}

}  // namespace tensorloupe
