#include "core/checkpoint/listing.h"

#include <fmt/core.h>

#include "core/compute/operations.h"
#include "core/operand/resolve.h"
#include "core/operand/tensor_finder.h"
#include "core/scan/sparse/sparse_memory.h"

namespace tensorloupe::checkpoint {
namespace {

// Entries on their way from their headers to their health. A tensor that is not large gets one thread, beside
// its neighbours, since to start and end its passes would leave the other threads waiting.
class Batch {
 public:
  using Visit = std::function<void(const Entry&, const ListedEntry&)>;

  Batch(const TensorFile& file, Depth depth, Job& job, Visit visit)
      : file_(file), depth_(depth), job_(job), visit_(std::move(visit)) {}

  void add(const Entry& entry) {
    constexpr std::size_t kMostItems = 128;
    constexpr std::int64_t kLargeBytes = 128 << 20;
    Item item{entry, {.name = entry.name, .has_parts = entry.has_parts}};
    recording_failure(item, [&] {
      const Outline outline = file_.outline(entry);
      outline.element_count();  // It throws if that overflows.
      item.listed.outline = outline;
      if (depth_ == Depth::Headers) return;
      item.bytes = outline.stored_bytes;
      item.tensor = open_entry(file_, entry, operand_of(entry));
    });
    // One with an outline of its own may be unpacked, or hold many files open.
    const bool is_alone =
        item.tensor && (item.bytes > kLargeBytes || sparse_memory(item.tensor->view) != nullptr ||
                        (entry.outline && !entry.has_parts) || !item.tensor->view.memory()->concurrent());
    if (is_alone) finish();
    items_.push_back(std::move(item));
    if (is_alone || items_.size() == kMostItems) finish();
  }

  void finish() {
    constexpr std::int64_t kBytesOfOverhead = 16 << 10;
    std::int64_t bytes = 0;
    for (const Item& item : items_) bytes += item.bytes;
    job_.begin_item(depth_ == Depth::Headers ? std::ssize(items_) : bytes);
    if (items_.size() == 1 || depth_ == Depth::Headers) {
      for (Item& item : items_) measure(item, job_);
    } else {
      const std::int64_t work = bytes + (kBytesOfOverhead * std::ssize(items_));
      job_.run(compute::filled(0.0, dtype_named("uint8"), {work}), std::ssize(items_), work,
               [&](std::int64_t number, BlockReader& /*reader*/) {
                 Job own(nullptr, 1);
                 own.set_watch([&](double /*share*/) { job_.checkpoint(0); });
                 job_.checkpoint(items_[number].bytes + kBytesOfOverhead);
                 measure(items_[number], own);
               });
    }
    for (const Item& item : items_) visit_(item.entry, item.listed);
    items_.clear();
  }

 private:
  struct Item {
    const Entry& entry;
    ListedEntry listed;
    std::optional<ResolvedTensor> tensor;
    std::int64_t bytes = 0;
  };

  std::string operand_of(const Entry& entry) const {
    return entry.name.empty() ? "file:" + file_.path.string() : "#" + entry.name;
  }

  void recording_failure(Item& item, const auto& work) const {
    try {
      work();
    } catch (const Error& error) {
      item.listed.health = {.name = operand_of(item.entry), .state = error};
    }
  }

  void measure(Item& item, Job& job) const {
    recording_failure(item, [&] {
      if (!item.tensor) return;
      const auto measured = depth_ == Depth::Range ? measure_range : measure_health;
      item.listed.health = {.name = operand_of(item.entry), .state = measured(*std::move(item.tensor), job)};
    });
  }

  const TensorFile& file_;
  Depth depth_;
  Job& job_;
  Visit visit_;
  std::vector<Item> items_;
};

}  // namespace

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
  Batch batch(file, depth, job, [&](const Entry& entry, const ListedEntry& listed) {
    if (const std::optional<Outline>& outline = listed.outline) {
      totals.elements = checked_add(totals.elements, outline->element_count());
      totals.is_quantized = totals.is_quantized || !outline->scheme.empty();
      totals.bytes = checked_add(totals.bytes, outline->stored_bytes);
      totals.bytes_by_dtype[std::string(outline->stored_as())] += outline->stored_bytes;
    }
    if (const Error* const error = listed.health ? std::get_if<Error>(&listed.health->state) : nullptr) {
      totals.unreadable.add(file.own_cause(entry, *error), entry.name);
      totals.unmeasured += listed.outline ? 0 : 1;
    }
    ++totals.tensors;
    totals.bad += listed.health && listed.health->is_bad() ? 1 : 0;
    visit(listed);
  });
  for (const std::size_t position : positions) batch.add(file.entries[position]);
  batch.finish();
  return totals;
}

}  // namespace tensorloupe::checkpoint
