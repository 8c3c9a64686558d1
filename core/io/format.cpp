#include "core/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/base/text.h"
#include "core/dtype/codes.h"
#include "core/scan/sparse/sparse_memory.h"

namespace tensorloupe {

Outline Outline::of(const TensorView& view) {
  if (const SparseMemory* const sparse = sparse_memory(view))
    return {view.dtype().name, view.shape(), sparse->stored_bytes()};
  const std::optional<Range> stored = view.encoding() == Encoding::Plain ? std::nullopt : view.stored_range();
  return {view.dtype().name, view.shape(), stored ? stored->size : view.byte_count(),
          std::string(view.dtype().block != nullptr ? view.dtype().name : "")};
}

std::int64_t Outline::element_count() const {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, checked_multiply);
}

FileContents FileContents::of(const TensorView& view) {
  return {.entries = {Entry{.open = [view](const Dtype*) -> const TensorView& { return view; }}}};
}

void FileContents::note_unread(const std::string& reason) {
  unchecked.add(reason, "");
  for (Entry& entry : entries) {
    if (entry.name.empty()) entry.note += (entry.note.empty() ? "" : "; ") + reason;
  }
}

void FileContents::note_bytes_after(std::int64_t count, std::string_view last_part) {
  if (count <= 0) return;
  note_unread(fmt::format("{} {} {}, as after a second save into the same file", counted(count, "more byte"),
                          count == 1 ? "follows" : "follow", last_part));
}

ArchiveSaving ArchiveSaving::of(const Saving& saving) {
  return {{{saving.name, &saving.dtype, saving.view.shape()}},
          [&](std::size_t) { return saving.view; },
          saving.compress,
          saving.job};
}

void write_all(ByteStream elements, Sink& sink, const ByteStream::Take& watch) {
  const std::optional<std::int64_t> room = sink.leave_room(elements.size());
  const auto write = [&](std::int64_t offset, std::span<const std::byte> bytes) {
    if (watch) watch(offset, bytes);
    room ? sink.write_at(*room + offset, bytes) : sink.write(bytes);
  };
  // What is not written of a new file reads as zeros, and takes no space.
  if (room && !watch && elements.drain_without_zeros(write)) return;
  room ? elements.drain_in_any_order(write) : elements.drain(write);
}

Entry entry_in(std::string name, const Bytes& data, const Dtype* dtype, const std::string& code,
               const Shape& shape, bool is_whole) {
  const auto open = [data, shape, dtype, is_whole](const Dtype* given) {
    const Dtype& chosen = dtype != nullptr ? *dtype : *given;
    return is_whole ? data.whole_tensor(chosen, shape) : data.tensor(chosen, shape);
  };
  if (dtype != nullptr) {
    open(nullptr);
    return {std::move(name), open};
  }
  return {std::move(name), [open, code, shape](const Dtype* given) {
            if (given == nullptr) throw unknown_dtype(code).knowing(list_text(shape));
            return open(given);
          }};
}

void require_distinct_names(const std::vector<Entry>& entries) {
  auto names = mapped(entries, [](const Entry& entry) { return std::string_view(entry.name); });
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end())
    throw damaged(fmt::format("it has two tensors named '{}'", *twice));
}

Entry refused_entry(std::string name, const Error& reason) {
  return {std::move(name), [reason](const Dtype*) -> TensorView { throw Error(reason); }};
}

}  // namespace tensorloupe
