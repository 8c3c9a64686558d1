#include <fmt/core.h>

#include "core/commands/command.h"
#include "core/commands/inventory.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kMaxFrames = 1024;

Inventory survey(const Arguments& arguments, Context& context) {
  Surveyor surveyor(context, arguments.value("name"));
  if (arguments.has_text()) {
    if (arguments.has("all-frames"))
      throw Error(ErrorKind::Usage, "--all-frames takes no expression", "leave one of them out");
    surveyor.add_operand({arguments.expression(), arguments});
    return std::move(surveyor).finish();
  }
  context.evaluator.memory();
  std::int64_t level = 0;
  if (arguments.has("all-frames")) {
    for (; level < kMaxFrames; ++level) {
      const std::optional<Frame> frame = context.debugger.frame(level);
      if (!frame) break;
      surveyor.add_frame(*frame);
      if (frame->function == "main") break;
    }
    if (const std::optional<Frame> selected = context.debugger.frame(std::nullopt)) {
      surveyor.add_frame({selected->level, selected->function});
      surveyor.add_views();
    }
  } else if (const std::optional<Frame> frame = context.debugger.frame(std::nullopt)) {
    surveyor.add_frame(*frame);
    surveyor.add_views();
  }
  Inventory inventory = std::move(surveyor).finish();
  if (level == kMaxFrames)
    inventory.remarks.push_back(fmt::format("the search ended at its limit of {} frames", kMaxFrames));
  return inventory;
}

std::string run(Arguments& arguments, Context& context) {
  const Settings settings = context.session.settings.overridden_by(arguments);
  Inventory inventory = survey(arguments, context);
  const std::size_t total = inventory.tensors.size();
  if (arguments.has("bad")) {
    const auto unread = std::ranges::count_if(
        inventory.tensors, [](const Listed& listed) { return std::holds_alternative<Error>(listed.state); });
    std::erase_if(inventory.tensors, [](const Listed& listed) { return !listed.is_bad(); });
    if (inventory.tensors.empty() && !arguments.has_text()) {
      inventory.remarks.emplace_back(
          arguments.has("all-frames")
              ? "globals, other threads and frames without debug info are not searched"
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
    inventory.remarks.emplace_back(arguments.has("name")
                                       ? "no tensor has such a name"
                                       : "no tensor is here; for a bare pointer, define a tensor-view");
  }
  if (arguments.has("json")) return inventory_json(inventory);
  return inventory_text(inventory, arguments.has("all-frames"), static_cast<int>(settings.precision));
}

}  // namespace

Command list_command() {
  return {
      .name = "tensor-list",
      .brief = "List every tensor in the frame, and mark the unhealthy ones.",
      .usage = "[EXPRESSION] [options]",
      .examples =
          {
              {"", "variables, their members and elements, and the named views"},
              {"--all-frames --bad", "where on the stack is a NaN?"},
              {"model --name \"*.attn.*\"", "under one object, by the tensors' own names"},
              {"file:model.gguf", "the entries of a file"},
          },
      .own_options =
          {
              {"all-frames", "", "search the thread's whole stack"},
              {"bad", "", "show only those with a NaN, an infinity or poison"},
              {"name", "GLOB", "only those whose own name, or else expression, matches"},
              {"precision", "N", "significant digits"},
              {"json", "", "print one JSON object"},
          },
      .notes = "! marks a bad tensor, and ? one that cannot be read. Every element is read.",
      .run = run,
  };
}

}  // namespace tensorloupe
