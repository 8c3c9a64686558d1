#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/operand/tensor_finder.h"
#include "core/probes/probes.h"

namespace tensorloupe {

// The bad ones come first, so that they are never among those left out.
std::string frame_report(std::optional<std::int64_t> level, std::string_view heading, Context& context) {
  constexpr std::size_t kMostInAReport = 24;
  TensorFinder finder(context, std::nullopt);
  try {
    if (const std::optional<Frame> frame = context.debugger.frame(level)) finder.add_frame(*frame);
    finder.add_views();
  } catch (const Error& error) {
    return printable(fmt::format("  the frame's tensors are not listed: {}", error.what())) + "\n";
  } catch (const Cancelled&) {
    return "  the frame's tensors are not listed: interrupted\n";
  }
  Inventory inventory = std::move(finder).finish();
  std::vector<Listed>& tensors = inventory.tensors;
  if (tensors.empty()) return "";
  std::ranges::stable_partition(tensors, &Listed::is_bad);
  if (tensors.size() > kMostInAReport) {
    inventory.remarks.push_back(fmt::format(
        "and {} more, {} of them bad", tensors.size() - kMostInAReport,
        std::count_if(tensors.begin() + kMostInAReport, tensors.end(), std::mem_fn(&Listed::is_bad))));
    tensors.erase(tensors.begin() + kMostInAReport, tensors.end());
  }
  return fmt::format("  {}:\n", heading) +
         inventory_text(inventory, false, static_cast<int>(context.session.settings.precision));
}

}  // namespace tensorloupe
