#include "core/checkpoint/listing.h"

#include <fmt/core.h>

#include "core/operand/resolve.h"
#include "core/operand/tensor_finder.h"

namespace tensorloupe::checkpoint {

Unchecked ListingSummary::unchecked() const {
  Unchecked all = not_searched;
  all.add(totals.unreadable);
  return all;
}

ResolvedTensor open_entry(const TensorFile& file, const Entry& entry, const std::string& expression) {
  ResolvedTensor tensor = open_tensor(expression, std::string(file.format->name) + " file",
                                      {.view = file.open(entry, nullptr), .note = file.note(entry)});
  tensor.is_in_program = false;
  return tensor;
}

std::int64_t stored_bytes(const TensorFile& file, const Entry& entry) {
  std::int64_t bytes = 0;
  attempt([&] { bytes = file.outline(entry).stored_bytes; });
  return bytes;
}

std::vector<std::size_t> matching_entries(const TensorFile& file, const std::optional<std::string>& glob) {
  std::vector<std::size_t> positions;
  for (std::size_t i = 0; i < file.entries.size(); ++i) {
    if (!glob || matches_glob(*glob, file.entries[i].name)) positions.push_back(i);
  }
  if (glob && positions.empty() && !file.entries.empty()) {
    throw Error(ErrorKind::Usage, fmt::format("no name in {} matches '{}'", file.path.string(), *glob),
                fmt::format("a pattern covers the whole name, such as '{}'; * stands for any text",
                            file.entries.front().name));
  }
  return positions;
}

Totals list_entries(const TensorFile& file, std::span<const std::size_t> positions, Depth depth, Job& job,
                    const std::function<void(const ListedEntry&)>& visit) {
  const bool with_statistics = depth != Depth::Headers;
  std::int64_t all_bytes = 0;
  for (const std::size_t position : positions) {
    job.checkpoint(0);
    all_bytes = checked_add(all_bytes, with_statistics ? stored_bytes(file, file.entries[position]) : 1);
  }
  job.begin_batch(all_bytes);

  Totals totals;
  for (const std::size_t position : positions) {
    const Entry& entry = file.entries[position];
    const std::string operand = entry.name.empty() ? "file:" + file.path.string() : "#" + entry.name;
    ListedEntry listed{.name = entry.name, .has_parts = entry.has_parts};
    try {
      const Outline& outline = listed.outline.emplace(file.outline(entry));
      totals.elements = checked_add(totals.elements, outline.element_count());
      totals.is_quantized = totals.is_quantized || !outline.scheme.empty();
      totals.bytes = checked_add(totals.bytes, outline.stored_bytes);
      totals.bytes_by_dtype[std::string(outline.stored_as())] += outline.stored_bytes;
      job.begin_item(with_statistics ? outline.stored_bytes : 1);
      if (with_statistics) {
        const auto measure = depth == Depth::Range ? measure_range : measure_health;
        listed.health = {.name = operand, .state = measure(open_entry(file, entry, operand), job)};
      }
    } catch (const Error& error) {
      listed.health = {.name = operand, .state = error};
      totals.unreadable.add(file.own_cause(entry, error), entry.name);
      totals.unmeasured += listed.outline ? 0 : 1;
    }
    ++totals.tensors;
    totals.bad += listed.health && listed.health->is_bad() ? 1 : 0;
    visit(listed);
  }
  return totals;
}

}  // namespace tensorloupe::checkpoint
