#include "core/api/list.h"

#include <fmt/core.h>
#include "core/operand/tensor_finder.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kMaxFrames = 1024;

Inventory find_tensors(const ListRequest& request, const Context& context) {
  TensorFinder finder(context, request.glob);
  if (request.under) {
    if (request.all_frames)
      throw Error(ErrorKind::Usage, "--all-frames takes no expression", "leave one of them out");
    finder.add_operand(*request.under);
    return std::move(finder).finish();
  }
  context.evaluator.memory();
  std::int64_t level = 0;
  if (request.all_frames) {
    for (; level < kMaxFrames; ++level) {
      const std::optional<Frame> frame = context.debugger.frame(level);
      if (!frame) break;
      finder.add_frame(*frame);
      if (frame->function == "main") break;
    }
    if (const std::optional<Frame> selected = context.debugger.frame(std::nullopt)) {
      finder.add_frame({selected->level, selected->function});
      finder.add_views();
    }
  } else if (const std::optional<Frame> frame = context.debugger.frame(std::nullopt)) {
    finder.add_frame(*frame);
    finder.add_views();
  }
  Inventory inventory = std::move(finder).finish();
  if (level == kMaxFrames)
    inventory.remarks.push_back(fmt::format("the search ended at its limit of {} frames", kMaxFrames));
  return inventory;
}

}  // namespace

Inventory list(const ListRequest& request, const Context& context) {
  Inventory inventory = find_tensors(request, context);
  const std::size_t total = inventory.tensors.size();
  if (request.only_bad) {
    const auto unread = std::ranges::count_if(
        inventory.tensors, [](const Listed& listed) { return std::holds_alternative<Error>(listed.state); });
    std::erase_if(inventory.tensors, [](const Listed& listed) { return !listed.is_bad(); });
    if (inventory.tensors.empty() && !request.under) {
      inventory.remarks.emplace_back(
          request.all_frames ? "globals, other threads and frames without debug info are not searched"
                             : "globals and other frames are not searched");
    }
    const std::int64_t unsearched = inventory.unsearched_count;
    inventory.remarks.push_back(
        fmt::format("{} of {} tensors are bad{}{}", inventory.tensors.size(), total,
                    unread == 0 ? "" : fmt::format(", and {} could not be read", unread),
                    unsearched == 0 ? ""
                                    : fmt::format("; {} more {} not searched", unsearched,
                                                  unsearched == 1 ? "place was" : "places were")));
  } else if (total == 0) {
    inventory.remarks.emplace_back(request.glob
                                       ? "no tensor has such a name"
                                       : "no tensor is here; for a bare pointer, define a tensor-view");
  }
  return inventory;
}

}  // namespace tensorloupe
