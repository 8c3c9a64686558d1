#include "core/api/save.h"
#include <fmt/core.h>
#include "core/base/text.h"
#include "core/commands/command.h"
#include "core/commands/save.h"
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
  if (!arguments.has("format") || !arguments.has_text() || !file_part(arguments.expression())) return false;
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

// A path may have commas, and so may a template's arguments.
std::vector<std::string_view> listed_operands(const Arguments& arguments, std::string_view text) {
  const bool is_one = !arguments.has("all") && (file_part(text) || text.find('<') != std::string_view::npos);
  return text.empty() ? std::vector<std::string_view>()
         : is_one     ? std::vector{text}
                      : split_outside_groups(text, ',');
}

std::string run_all(const std::vector<std::string_view>& texts, const Destination& destination,
                    const OperandOptions& options, const Arguments& arguments, Context& context) {
  SaveAllRequest request{
      {}, arguments.value("name"), destination, arguments.has("force"), arguments.has("compress")};
  for (const std::string_view text : texts) request.operands.emplace_back(std::string(text), options);
  return saved_text(save_all(request, context), destination);
}

std::string run_save(Arguments& arguments, CommandContext& context) {
  const std::string typed = arguments.required("to", "PATH");
  const std::string_view target = file_part(typed).value_or(typed);
  const bool has_own_format = arguments.has("format") && !format_is_of_source(arguments, target);
  const std::string text = arguments.has("all") && !arguments.has_text() ? "" : arguments.expression();
  const std::vector<std::string_view> texts = listed_operands(arguments, text);
  const bool is_several = arguments.has("all") || texts.size() > 1;
  if (arguments.has("name") && !is_several)
    throw Error(ErrorKind::Usage, "--name chooses among several tensors", "add --all");
  if (typed.starts_with('@') && is_several)
    throw Error(ErrorKind::Usage, "a snapshot is one tensor", "save them to .npz or .safetensors");
  if (typed.starts_with('@')) return run_snapshot(typed.substr(1), has_own_format, arguments, context);

  const Destination destination = location_to_write(
      target, format_in(arguments, has_own_format && !arguments.has("to-format") ? "format" : "to-format"));
  OperandOptions options = operand_options(arguments);
  if (has_own_format) options.format.reset();
  if (is_several) return run_all(texts, destination, options, arguments, context);
  const auto [tensor, entry, dtype, bytes] =
      save({Operand(text, options), destination, arguments.has("force"), arguments.has("compress")}, context);

  const Format& format = *destination.format;
  std::string line = fmt::format("saved {} to {}{} ({}, {})", short_title(tensor), destination.path.string(),
                                 format.is_archive ? "#" + entry : "", format.name, byte_size_text(bytes));
  if (dtype != &tensor.view.dtype())
    line += fmt::format(", widened to {} without loss, as {} has no {}", dtype->name, format.name,
                        tensor.view.dtype().name);
  return printable(line) + "\n" + note_line(tensor);
}

}  // namespace

std::string saved_text(const CheckpointSaveResult& result, const Destination& destination) {
  std::string text = printable(fmt::format("saved {} to {} ({}, {})", counted(result.tensor_count, "tensor"),
                                           destination.path.string(), destination.format->name,
                                           byte_size_text(result.file_bytes))) +
                     "\n";
  for (const std::string& remark : result.remarks) text += "note: " + printable(remark) + "\n";
  return text;
}

Command save_command() {
  return {
      .name = "tensor-save",
      .brief = "Save a tensor to a file, or as a snapshot.",
      .usage = "TENSOR --to PATH [options]",
      .examples =
          {
              {"t --to t.npy", "also .npz, .safetensors, .bin (raw), .pb, .onnx and .csv"},
              {"q --to \"my refs.npz#q\"", "as a named entry"},
              {"q, k, v --to qkv.npz", "several in one archive"},
              {"--all --to frame.safetensors", "all that tensor-list finds; or with an operand, under it"},
              {"w --to w.dat --to-format raw", "where the extension does not tell"},
              {"t --to @before", "a snapshot; later: tensor-diff t --against @before"},
          },
      .own_options =
          {
              {"to", "PATH", "a file, or @NAME for a snapshot"},
              {"to-format", "NAME", "of the new file, where its extension does not tell"},
              {"all", "", "every tensor in the frame, or under TENSOR"},
              {"name", "GLOB", "of those, only the ones whose names match"},
              {"force", "", "overwrite what is there"},
              {"compress", "", "deflate an .npz"},
          },
      .notes = "The formats are\n" + format_names(true) +
               ".\n"
               "--format stands for --to-format, unless a file: source needs it and the new\n"
               "file's extension tells. The file appears whole or not at all.",
      .run = run_save,
  };
}

}  // namespace tensorloupe
