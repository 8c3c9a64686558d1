#include "core/api/list.h"
#include "core/commands/command.h"
#include "core/commands/shared_options.h"

namespace tensorloupe {
namespace {

std::string run_list(Arguments& arguments, CommandContext& context) {
  const Settings settings = with_overrides(context.session.settings, arguments);
  const ListRequest request{arguments.has_text() ? std::optional(operand_in(arguments)) : std::nullopt,
                            arguments.has("all-frames"),
                            arguments.has("bad"),
                            arguments.value("name"),
                            arguments.has("all-threads"),
                            arguments.has("grad")};
  const Inventory inventory = list(request, context);
  const auto text = [&] {
    return inventory_text(inventory, request.all_frames || request.all_threads,
                          static_cast<int>(settings.precision));
  };
  if (!arguments.has("json")) return text();
  json::Json object = inventory_json(inventory);
  if (arguments.has("with-text")) object["text"] = text();
  return json::text(object) + "\n";
}

}  // namespace

Command list_command() {
  return {
      .name = "tensor-list",
      .brief = "List every tensor in the frame, and mark the unhealthy ones.",
      .usage = "[EXPRESSION] [options]",
      .examples =
          {
              {"", "the native and the Python frame's variables, and the named views"},
              {"--all-frames --bad", "where on the stack is a NaN?"},
              {"model --name \"*.attn.*\"", "under one object, by the tensors' own names"},
              {"py:model --grad", "a PyTorch model's parameters, and their gradients"},
              {"file:model.gguf", "the entries of a file"},
          },
      .own_options =
          {
              {"all-frames", "", "search the thread's whole stack"},
              {"all-threads", "", "search each thread's stack, globals and Python frames"},
              {"bad", "", "show only those with a NaN, an infinity or poison"},
              {"name", "GLOB", "only those whose own name, or else expression, matches"},
              {"precision", "N", "significant digits"},
              {"json", "", "print one JSON object"},
              {"with-text", "", "with --json, add the table as `text`"},
          },
      .notes = "! marks a bad tensor, and ? one that cannot be read. Every element is read.",
      .run = run_list,
  };
}

}  // namespace tensorloupe
