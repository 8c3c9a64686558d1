#include "core/commands/save.h"
#include "core/cli/operands.h"
#include "core/cli/terminal.h"
#include "core/files/checkpoint_files.h"
#include "core/format/number.h"

namespace tensorloupe::cli {
namespace {

Status run_save(Arguments& arguments) {
  if (!arguments.has("to") && arguments.texts().size() == 2) {
    arguments.set("to", arguments.texts().back());
    arguments.set_texts({arguments.texts().front()});
  }
  const std::string source = operands(arguments, {"SOURCE"}).front();
  std::string target = arguments.required("to", "PATH");
  if (target.starts_with('@')) arguments.set("to", target = "./" + target);
  const std::string_view path = file_part(target).value_or(target);
  const std::optional<std::string> format = arguments.value("to-format");
  std::optional<Destination> destination;
  attempt([&] { destination = location_to_write(path, format ? &format_named(*format) : nullptr); });

  const std::optional<CheckpointChoice> whole = whole_file(source, arguments);
  std::optional<CheckpointSaveResult> result;
  const bool is_to_archive =
      destination && destination->format->write_archive != nullptr && !destination->entry;
  const bool may_leave_out = arguments.has(kAllowUncheckedOption.name);
  Unchecked unchecked;
  // Otherwise --format may describe the new file.
  if (whole && destination && (is_to_archive || whole->options.format == nullptr)) {
    run_on_files([&](CommandContext& context) {
      Job job = context.job();
      if (is_to_archive && checkpoint::is_collection(whole->path, whole->options, job)) {
        result = save_checkpoint(
            {*whole, *destination, arguments.has("force"), arguments.has("compress"), may_leave_out},
            context);
        unchecked = result->unchecked;
      } else {
        unchecked = read_for_entry({whole->path}, whole->options, job).unchecked;
        if (!may_leave_out) require_all_saved(whole->path, unchecked);
      }
    });
  }
  std::string text;
  if (result && destination) {
    text = saved_text(*result, *destination);
  } else if (arguments.has("name")) {
    throw Error(ErrorKind::Usage, "--name chooses among a checkpoint's tensors",
                "save a whole one, to .safetensors or .npz");
  } else {
    text = run_command_on(save_command(), source, arguments);
  }
  if (arguments.has("json")) {
    print_json({{"path", destination ? destination->path.string() : std::string(path)},
                {"tensors", result ? result->tensor_count : 1},
                {"unchecked", json::unchecked_json(unchecked)},
                {"text", text}});
  } else {
    print(text);
  }
  return Status::Clean;
}

}  // namespace

Subcommand save_subcommand() {
  std::vector<Option> options = save_command().own_options;
  options.front().help = "the new file";
  std::erase_if(options, [](const Option& option) { return option.name == "all" || option.name == "name"; });
  options.insert(options.end(),
                 {{"name", "GLOB", "of a checkpoint, only the tensors whose names match"},
                  {kAllowUncheckedOption.name, "", "save the rest, if something cannot be read"},
                  kJsonOption});
  return {.name = "save",
          .brief = "Convert a tensor, or a whole checkpoint, to another format.",
          .usage = "SOURCE --to PATH [options]",
          .examples = {{"model.pt --to model.safetensors",
                        "every tensor, and nothing in the pickle runs; also .npz"},
                       {"model.gguf#output.weight --to w.npy",
                        "one tensor; also .bin (raw), .pb, .onnx and .csv"}},
          .options = with_file_options(options),
          .notes = "The new file appears whole or not at all.",
          .run = run_save};
}

}  // namespace tensorloupe::cli
