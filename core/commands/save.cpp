#include <fmt/core.h>

#include "core/commands/command.h"
#include "core/commands/file_operand.h"
#include "core/commands/resolve.h"
#include "core/format/number.h"
#include "core/host/text.h"
#include "core/scan/passes.h"
#include "core/tensor/packed.h"
#include "core/tensor/quantized.h"

namespace tensorloupe {
namespace {

// --format is the source's if that is a file, and the destination has no need of it.
bool format_is_of_source(const Arguments& arguments, std::string_view target) {
  if (!file_part(arguments.expression()) || !arguments.has("format")) return false;
  if (arguments.has("to-format") || target.starts_with('@')) return true;
  try {
    // A .bin may be raw, Marian's or PyPTO's.
    const Format* const by_name = location_to_write(file_part(target).value_or(target), nullptr).format;
    return by_name != &kRawFormat && by_name != format_option(arguments);
  } catch (const Error&) {
    return false;
  }
}

Heading source_of(const Arguments& arguments, Context& context) {
  const bool has_format = format_is_of_source(arguments, arguments.required("to", "PATH"));
  Heading heading =
      resolve({arguments.expression(), has_format ? arguments : arguments.without("format")}, context);
  require_numbers(heading.view);
  return heading;
}

// It keeps the encoding, so that --dtype finds the same bytes in it.
TensorView snapshot_of(const TensorView& view, Job& job) {
  if (const auto blocks = block_bytes(view); blocks && view.element_count() != 0)
    return dequantized(local_copy(*blocks, job), view.dtype());
  const TensorView copy = local_copy(view, job);
  return is_packed(view) ? packed_like(view, copy) : copy;
}

std::string take_snapshot(const std::string& name, const Arguments& arguments, Context& context) {
  Session& session = context.session;
  if (!is_identifier(name)) {
    throw Error(ErrorKind::Usage, fmt::format("'@{}' cannot name a snapshot", name),
                "use letters, digits and _");
  }
  if ((arguments.has("format") && !format_is_of_source(arguments, "@")) || arguments.has("to-format") ||
      arguments.has("compress"))
    throw Error(ErrorKind::Usage, "a snapshot has no format", "leave out --format and --compress");
  if ((session.views.contains(name) || session.snapshots.contains(name)) && !arguments.has("force"))
    throw Error(ErrorKind::Usage, fmt::format("@{} exists", name), "give --force to overwrite it");

  Heading heading = source_of(arguments, context);
  const std::int64_t size =
      Walk::in_memory_order(heading.view).element_count() * heading.view.dtype().byte_size;
  std::int64_t held = 0;
  for (const auto& [other, snapshot] : session.snapshots)
    held += other == name ? 0 : snapshot.view.extent().size;
  if (size > session.settings.snapshot_bytes - held) {
    throw Error(ErrorKind::Limit,
                fmt::format("snapshots hold {}, and {} more is over the limit of {}", byte_size_text(held),
                            byte_size_text(size), byte_size_text(session.settings.snapshot_bytes)),
                "save to a file, drop one with tensor-view NAME --delete, or raise snapshot-bytes");
  }
  Job job = context.job();
  heading.view = snapshot_of(heading.view, job);
  heading.native = {.name = heading.native.name};
  session.views.erase(name);
  session.snapshots.insert_or_assign(name, heading);
  return fmt::format("saved {} as @{} ({})\n{}", short_heading(heading), name, byte_size_text(size),
                     note_line(heading));
}

// An archive is written anew, and whoever names one entry does not mean to lose the others.
void refuse_dropping_entries(const Destination& destination, Job& job) {
  std::vector<Entry> entries;
  try {
    entries = read_tensor_file(destination.path, destination.format, job).entries;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Interrupted) throw;
  }
  const std::size_t others = entries.size() - std::ranges::count(entries, destination.entry, &Entry::name);
  if (others == 0) return;
  throw Error(ErrorKind::Usage,
              fmt::format("{} has {} other {}, which would be lost", destination.path.string(), others,
                          others == 1 ? "entry" : "entries"),
              "save to another file, or leave out the #name to replace it whole");
}

std::string default_entry(std::string_view expression) {
  if (expression.starts_with('@')) expression.remove_prefix(1);
  return is_identifier(expression) ? std::string(expression) : "tensor";
}

std::string run(Arguments& arguments, Context& context) {
  const std::string target = arguments.required("to", "PATH");
  if (target.starts_with('@')) return take_snapshot(target.substr(1), arguments, context);

  const std::optional<std::string> format_name = arguments.value("to-format");
  const Format* const given = format_name                              ? &format_named(*format_name)
                              : format_is_of_source(arguments, target) ? nullptr
                                                                       : format_option(arguments);
  const Destination destination = location_to_write(file_part(target).value_or(target), given);
  const Format& format = *destination.format;
  if (arguments.has("compress") && &format != &kNpzFormat)
    throw Error(ErrorKind::Usage, fmt::format("{} has no compression", format.name), "save it as .npz");
  const Heading heading = source_of(arguments, context);
  const Dtype& dtype = dtype_to_save(format, heading.view.dtype(), heading.view.shape());
  const std::string name = destination.entry.value_or(default_entry(heading.expression));
  at_most(kMaxNameLength, name.size(), "bytes in a name");

  Job job = context.job();
  if (destination.entry) refuse_dropping_entries(destination, job);
  OutputFile file(destination.path, arguments.has("force"));
  format.write({heading.view, dtype, name, arguments.has("compress"), job}, file);
  file.commit();

  std::string line =
      fmt::format("saved {} to {}{} ({}, {})", short_heading(heading), destination.path.string(),
                  format.is_archive ? "#" + name : "", format.name, byte_size_text(file.size()));
  if (&dtype != &heading.view.dtype())
    line += fmt::format(", widened to {} without loss, as {} has no {}", dtype.name, format.name,
                        heading.view.dtype().name);
  return printable(line) + "\n" + note_line(heading);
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
              {"w --to w.bin --to-format marian", "where the extension does not tell"},
              {"t --to @before", "a snapshot; later: tensor-diff t --against @before"},
          },
      .own_options =
          {
              {"to", "PATH", "a file, or @NAME for a snapshot"},
              {"to-format", "NAME", "of the new file, where its extension does not tell"},
              {"force", "", "overwrite what is there"},
              {"compress", "", "deflate an .npz"},
          },
      .notes =
          "Formats: npy, npz, safetensors, raw, marian, pypto, tensorproto, onnx or csv.\n"
          "--format stands for --to-format, unless a file: source needs it and the new\n"
          "file's extension tells. The file appears whole or not at all.",
      .run = run,
  };
}

}  // namespace tensorloupe
