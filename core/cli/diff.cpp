#include "core/api/diff.h"

#include <fmt/core.h>

#include "core/cli/operands.h"
#include "core/cli/terminal.h"
#include "core/commands/shared_options.h"

namespace tensorloupe::cli {
namespace {

using namespace checkpoint;

Status diff_tensors(const std::vector<std::string>& words, const Unchecked& unchecked,
                    const Arguments& arguments) {
  for (const char* const option : {"map", "name", "common", "all"}) {
    if (arguments.has(option))
      throw Error(
          ErrorKind::Usage,
          fmt::format("--{} is for two checkpoints or traces, and one side is a single tensor", option),
          "leave it out");
  }
  const Closeness closeness = closeness_in(arguments);
  EntryDiff compared;
  run_on_files([&](CommandContext& context) {
    auto [tensor, reference, diagnosis] =
        diff({{Operand(file_operand(words[0]), operand_options(arguments)), file_operand(words[1])},
              closeness.tolerance},
             context);
    compared = judged({tensor, reference, diagnosis}, closeness);
  });
  if (arguments.has("json")) {
    json::Json object = compared.json();
    object["unchecked"] = json::unchecked_json(unchecked);
    print_json(object);
  } else {
    print(compared.text(precision_in(arguments)));
  }
  return status_of(compared.result == EntryDiff::Result::Differs, unchecked, arguments);
}

Status diff_wholes(const CheckpointChoice& tensor, const Path& reference, const Arguments& arguments) {
  const bool is_json = arguments.has("json");
  DiffReport report(arguments.has("all"), precision_in(arguments));
  JsonList entries("entries");
  const auto on_entry = [&](const EntryDiff& entry) {
    is_json ? entries.add(entry.json()) : report.add(entry);
  };
  const std::optional<std::string> map = arguments.value("map");
  DiffSummary summary;
  run_on_files([&](CommandContext& context) {
    summary = diff_checkpoints(
        {tensor, reference, closeness_in(arguments), map ? std::optional(expanded_path(*map)) : std::nullopt,
         arguments.has("common"), on_entry},
        context);
  });
  is_json ? std::move(entries).print(summary.json()) : print(report.text(summary));
  return status_of(summary.differs(), summary.unchecked(), arguments);
}

Status run_diff(Arguments& arguments) {
  if (const auto against = arguments.value("against"); against && arguments.has_text()) {
    std::vector<std::string> both = arguments.texts();
    both.push_back(*against);
    arguments.set_texts(std::move(both));
  }
  const std::vector<std::string>& words = operands(arguments, {"A", "B, the reference,"});
  const std::optional<CheckpointChoice> tensor = whole_file(words[0], arguments);
  const std::optional<CheckpointChoice> reference = whole_file(words[1], arguments);
  bool are_collections = false;
  Unchecked unchecked;
  run_on_files([&](CommandContext& context) {
    Job job = context.job();
    are_collections = tensor && reference && is_collection(tensor->path, tensor->options, job) &&
                      is_collection(reference->path, reference->options, job);
    if (are_collections) return;
    for (const std::optional<CheckpointChoice>& side : {tensor, reference}) {
      if (side) unchecked.add(Collection(side->path, side->options, job).unchecked());
    }
  });
  return tensor && reference && are_collections ? diff_wholes(*tensor, reference->path, arguments)
                                                : diff_tensors(words, unchecked, arguments);
}

}  // namespace

Subcommand diff_subcommand() {
  return {
      .name = "diff",
      .brief = "Compare two tensors, checkpoints or traces. B is the reference.",
      .usage = "A B [options]",
      .examples = {{"model-q4.gguf Llama-3.2-1B/ --snr 15",
                    "did the conversion or the quantisation break it?"},
                   {"port_dumps/ hooked.safetensors --map names.toml",
                    "at which layer does a port depart from PyTorch?"},
                   {"out.npy 'ref.pt#logits[0]'", "two tensors"}},
      .options = with_file_options({kRtolOption,
                                    kAtolOption,
                                    kSnrOption,
                                    kCosineOption,
                                    {"map", "FILE", "renames, transposes and tolerances, by pattern"},
                                    {"name", "GLOB", "only the tensors whose names match, on either side"},
                                    {"common", "", "a tensor that is only on one side is no difference"},
                                    {"all", "", "a row for each tensor, and not for each layer"},
                                    {"against", "B", "another way to name the reference"},
                                    {"precision", "N", "significant digits"},
                                    kAllowUncheckedOption,
                                    kJsonOption}),
      .notes =
          "A map is TOML, with any number of tables such as this:\n\n"
          "  [[entry]]\n"
          "  name = \"blocks.*.wq\"\n"
          "  reference = \"layers.*.q_proj.weight\"\n"
          "  transpose = true\n"
          "  rtol = 1e-2",
      .run = run_diff};
}

}  // namespace tensorloupe::cli
