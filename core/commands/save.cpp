#include "core/api/save.h"
#include <fmt/core.h>
#include "core/base/text.h"
#include "core/commands/command.h"
#include "core/commands/shared_options.h"
#include "core/format/number.h"

namespace tensorloupe {
namespace {

const Format* format_in(const Arguments& arguments, std::string_view option) {
  const std::optional<std::string> name = arguments.value(option);
  return name ? &format_named(*name) : nullptr;
}

// --format is the source's if that is a file, and the destination has no need of it.
bool format_is_of_source(const Arguments& arguments, std::string_view target) {
  if (!arguments.has("format") || !file_part(arguments.expression())) return false;
  if (arguments.has("to-format") || target.starts_with('@')) return true;
  const Format* by_name = nullptr;
  attempt([&] { by_name = location_to_write(target, nullptr).format; });
  // Several formats share the extension of raw bytes.
  return by_name != nullptr && by_name != &kRawFormat && by_name != format_in(arguments, "format");
}

std::string run_snapshot(const std::string& name, bool has_own_format, const Arguments& arguments,
                         Context& context) {
  if (has_own_format || arguments.has("to-format") || arguments.has("compress"))
    throw Error(ErrorKind::Usage, "a snapshot has no format", "leave out --format and --compress");
  const auto [tensor, bytes] = take_snapshot({operand_in(arguments), name, arguments.has("force")}, context);
  return fmt::format("saved {} as @{} ({})\n{}", short_title(tensor), name, byte_size_text(bytes),
                     note_line(tensor));
}

std::string run(Arguments& arguments, CommandContext& context) {
  const std::string typed = arguments.required("to", "PATH");
  const std::string_view target = file_part(typed).value_or(typed);
  const bool has_own_format = arguments.has("format") && !format_is_of_source(arguments, target);
  if (typed.starts_with('@')) return run_snapshot(typed.substr(1), has_own_format, arguments, context);

  const Destination destination = location_to_write(
      target, format_in(arguments, has_own_format && !arguments.has("to-format") ? "format" : "to-format"));
  OperandOptions options = operand_options(arguments);
  if (has_own_format) options.format.reset();
  const auto [tensor, entry, dtype, bytes] = save({Operand(arguments.expression(), options), destination,
                                                   arguments.has("force"), arguments.has("compress")},
                                                  context);

  const Format& format = *destination.format;
  std::string line = fmt::format("saved {} to {}{} ({}, {})", short_title(tensor), destination.path.string(),
                                 format.is_archive ? "#" + entry : "", format.name, byte_size_text(bytes));
  if (dtype != &tensor.view.dtype())
    line += fmt::format(", widened to {} without loss, as {} has no {}", dtype->name, format.name,
                        tensor.view.dtype().name);
  return printable(line) + "\n" + note_line(tensor);
}

std::string writable_formats() {
  std::vector<std::string> names;
  for (const Format* format : all_formats()) {
    if (format->write != nullptr) names.emplace_back(format->name);
  }
  return join(names, ", ");
}

}  // namespace

Command save_command() {
  return {
      .name = "tensor-save",
      .brief = "Save a tensor to a file, or as a snapshot.",
      .usage = "TENSOR --to PATH [options]",
      .examples =
          {
              {"t --to t.npy", "also .npz, .safetensors, .bin (raw), .pb, .onnx and .csv"},
              {"q --to \"my refs.npz#q\"", "as a named entry"},
              {"w --to w.dat --to-format raw", "where the extension does not tell"},
              {"t --to @before", "a snapshot; later: tensor-diff t --against @before"},
          },
      .own_options =
          {
              {"to", "PATH", "a file, or @NAME for a snapshot"},
              {"to-format", "NAME", "of the new file, where its extension does not tell"},
              {"force", "", "overwrite what is there"},
              {"compress", "", "deflate an .npz"},
          },
      .notes = "Formats: " + writable_formats() +
               ".\n"
               "--format stands for --to-format, unless a file: source needs it and the new\n"
               "file's extension tells. The file appears whole or not at all.",
      .run = run,
  };
}

}  // namespace tensorloupe
