#include "core/api/list.h"

#include "core/checkpoint/listing_report.h"
#include "core/cli/operands.h"
#include "core/cli/terminal.h"
#include "core/commands/shared_options.h"

namespace tensorloupe::cli {
namespace {

using namespace checkpoint;

Status list_one(const std::string& word, const Arguments& arguments) {
  Inventory inventory;
  run_on_files([&](CommandContext& context) {
    inventory = list(
        {.under = Operand(file_operand(word), operand_options(arguments)), .only_bad = arguments.has("bad")},
        context);
  });
  arguments.has("json") ? print_json(inventory_json(inventory))
                        : print(inventory_text(inventory, false, precision_in(arguments)));
  return arguments.has("bad") ? status_of(inventory.bad_count != 0, inventory.unchecked, arguments)
                              : Status::Clean;
}

Status run_list(Arguments& arguments) {
  const std::string& word = operands(arguments, {"PATH"}).front();
  const std::optional<CheckpointChoice> whole = whole_file(word, arguments);
  const std::optional<std::string> against = arguments.value("against");
  const std::optional<CheckpointChoice> original = against ? whole_file(*against, arguments) : std::nullopt;
  if (against && (!whole || !original))
    throw Error(ErrorKind::Usage, "--against ranks the layers of whole checkpoints",
                "for two tensors, use diff");
  if (arguments.has("map") && !against)
    throw Error(ErrorKind::Usage, "--map pairs two checkpoints", "add --against");
  if (!whole) return list_one(word, arguments);
  const ListingStyle style{!arguments.has("no-stats"), arguments.has("bad"), arguments.has("flat"),
                           precision_in(arguments)};
  if (style.only_bad && !style.with_statistics)
    throw Error(ErrorKind::Usage, "--bad needs the statistics", "leave out --no-stats");

  const bool is_json = arguments.has("json");
  ListingReport report(style);
  JsonList entries("tensors");
  const auto on_entry = [&](const ListedEntry& entry) {
    if (!report.takes(entry)) return;
    is_json ? entries.add(entry_json(entry)) : report.add(entry);
  };
  // Only a row for a healthy tensor, or its object, shows more than a range.
  const Depth depth = !style.with_statistics                          ? Depth::Headers
                      : !style.only_bad && (is_json || style.is_flat) ? Depth::Statistics
                                                                      : Depth::Range;
  ListingSummary summary;
  DiffReport errors(false, style.precision);
  std::optional<DiffSummary> compared;
  run_on_files([&](CommandContext& context) {
    if (original) {
      const std::optional<std::string> map = arguments.value("map");
      compared = diff_checkpoints({*whole,
                                   original->path,
                                   {.snr = -HUGE_VAL},
                                   map ? std::optional(expanded_path(*map)) : std::nullopt,
                                   true,
                                   [&](const EntryDiff& diff) { errors.add(diff); }},
                                  context);
    }
    summary = list_checkpoint({*whole, depth, on_entry}, context);
  });
  if (is_json) {
    json::Json object = report.json(summary);
    if (compared) object["against"] = errors.ranking_json(*compared);
    std::move(entries).print(object);
  } else {
    print(std::move(report).text(summary) + (compared ? "\n" + errors.ranking_text(*compared) : ""));
  }
  return style.only_bad ? status_of(summary.totals.bad != 0, summary.unchecked(), arguments) : Status::Clean;
}

}  // namespace

Subcommand list_subcommand() {
  return {
      .name = "list",
      .brief = "Show a checkpoint as a tree, with sizes, dtypes and health.",
      .usage = "PATH [options]",
      .examples = {{"Llama-3.2-1B/", "a Hugging Face folder; or a .gguf, .pt, .onnx, .npz..."},
                   {"model.gguf --bad", "which tensors have a NaN or an infinity?"},
                   {"checkpoint.pt --name 'optimizer.*' --flat", "only those are read"},
                   {"Llama-GPTQ/ --against Llama/", "which layers did the quantisation hurt most?"},
                   {"model.safetensors --no-stats", "only the headers are read"}},
      .options = with_file_options({{"bad", "", "show only those with a NaN, an infinity or poison"},
                                    {"name", "GLOB", "only those whose names match"},
                                    {"flat", "", "a row for each tensor, and no tree"},
                                    {"no-stats", "", "read no values"},
                                    {"against", "ORIGINAL", "rank the layers by how much they have changed"},
                                    {"map", "FILE", "for --against, as in diff"},
                                    {"precision", "N", "significant digits"},
                                    kAllowUncheckedOption,
                                    kJsonOption}),
      .notes =
          "! marks a bad tensor, and ? one that cannot be read. With --bad, the status\n"
          "is 1 if any is bad, and else 2 if anything was not checked.",
      .run = run_list};
}

}  // namespace tensorloupe::cli
