#include "core/api/list.h"

#include <fmt/core.h>

#include "core/operand/tensor_finder.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kMaxFrames = 1024;

// Returns whether it has reached the end.
bool add_stack(TensorFinder& finder, Debugger& debugger) {
  for (std::int64_t level = 0; level < kMaxFrames; ++level) {
    const std::optional<Frame> frame = debugger.frame(level);
    if (frame) finder.add_frame(*frame);
    if (!frame || frame->function == "main") return true;
  }
  return false;
}

std::vector<std::string> add_threads(TensorFinder& finder, Debugger& debugger, bool& is_whole) {
  std::vector<std::string> remarks;
  try {
    for (const Thread& thread : debugger.process()->threads()) {
      try {
        if (!thread.is_stopped) throw Error(ErrorKind::NoProcess, "it is running", "");
        debugger.select_thread(thread.id);
        finder.enter_thread(thread.id);
        finder.add_python_frames();
        is_whole = add_stack(finder, debugger) && is_whole;
      } catch (const Error& error) {
        remarks.push_back(fmt::format("thread {} is not searched to its end: {}", thread.id, error.what()));
      }
    }
  } catch (...) {
    debugger.select_thread(std::nullopt);
    throw;
  }
  debugger.select_thread(std::nullopt);
  return remarks;
}

Inventory find_tensors(const ListRequest& request, const Context& context) {
  TensorFinder finder(context, request.glob);
  if (request.gradients) finder.include_gradients();
  if (request.under) {
    if (request.all_frames || request.all_threads) {
      throw Error(ErrorKind::Usage,
                  fmt::format("--all-{} takes no expression", request.all_threads ? "threads" : "frames"),
                  "leave one of them out");
    }
    finder.add_operand(*request.under);
    return std::move(finder).finish();
  }
  context.evaluator.memory();
  bool is_whole = true;
  std::vector<std::string> remarks;
  if (request.all_threads && context.debugger.process() != nullptr) {
    remarks = add_threads(finder, context.debugger, is_whole);
  } else if (const std::optional<Frame> selected = context.debugger.frame(std::nullopt)) {
    // An interpreter with debug info has enough arrays of its own to reach the limit.
    if (request.all_frames) finder.add_python_frames();
    if (request.all_frames) is_whole = add_stack(finder, context.debugger);
    finder.add_frame(request.all_frames ? Frame{selected->level, selected->function} : *selected);
    finder.add_views();
    if (!request.all_frames) finder.add_python_locals();
  }
  Inventory inventory = std::move(finder).finish();
  inventory.remarks.insert(inventory.remarks.end(), remarks.begin(), remarks.end());
  if (!is_whole)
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
          request.all_threads  ? "globals and frames without debug info are not searched"
          : request.all_frames ? "globals, other threads and frames without debug info are not searched"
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
