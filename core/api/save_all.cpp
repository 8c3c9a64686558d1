#include <fmt/core.h>

#include "core/api/list.h"
#include "core/api/save.h"
#include "core/base/text.h"
#include "core/operand/file_operand.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kMostSaved = 1 << 17;

// "model.layers.3.w" for "py:model.layers[3].w", as a checkpoint has it.
std::string entry_name(std::string_view operand) {
  operand = python_part(operand).value_or(operand);
  if (operand.starts_with('@') || operand.starts_with('#')) operand.remove_prefix(1);
  std::string name;
  for (std::size_t at = 0; at < operand.size();) {
    const std::size_t end =
        operand[at] == '[' ? std::min(operand.find(']', at), operand.size() - 1) + 1 : at + 1;
    const std::string_view inside = operand.substr(at + 1, std::max<std::size_t>(end - at, 2) - 2);
    const bool is_key = inside.size() > 2 && (inside.starts_with('"') || inside.starts_with('\'')) &&
                        inside.back() == inside.front();
    const bool is_arrow = operand.substr(at).starts_with("->");
    name += is_arrow                                  ? "."
            : is_key                                  ? "." + std::string(inside.substr(1, inside.size() - 2))
            : parse_integer(inside).value_or(-1) >= 0 ? "." + std::string(inside)
                                                      : std::string(operand.substr(at, end - at));
    at = end + (is_arrow ? 1 : 0);
  }
  return name;
}

// Such a source has more than its tensors to keep.
std::optional<CheckpointChoice> only_checkpoint(const SaveAllRequest& request, const Context& context) {
  if (request.operands.size() != 1 || !is_whole_file(request.operands.front())) return std::nullopt;
  const Operand& operand = request.operands.front();
  const CheckpointChoice choice{location_of(operand.path()).path, operand.read_options(), request.glob};
  context.on_file(choice.path);
  Job job = context.job();
  return checkpoint::is_collection(choice.path, choice.options, job) ? std::optional(choice) : std::nullopt;
}

}  // namespace

CheckpointSaveResult save_all(const SaveAllRequest& request, const Context& context) {
  const Format& format = *request.destination.format;
  if (format.write_archive == nullptr || request.destination.entry)
    throw Error(ErrorKind::Usage, "several tensors need a whole archive",
                "save them to .npz or .safetensors, with no #name");
  request.destination.check_compression(request.compress);
  if (const std::optional<CheckpointChoice> source = only_checkpoint(request, context)) {
    const CheckpointSaveResult result = save_checkpoint(
        {*source, request.destination, request.may_overwrite, request.compress, true}, context);
    context.session.note_file(request.destination.path);
    return result;
  }
  TensorFinder finder(context, request.glob);
  finder.skip_measuring(kMostSaved);
  for (const Operand& operand : request.operands) finder.add_operand(operand);
  if (request.operands.empty()) search_selected_frame(finder, context);
  const Inventory inventory = std::move(finder).finish();

  Job job = context.job();
  std::vector<TensorView> views;
  const auto open = [&](std::size_t member) {
    job.begin_item(views[member].byte_count());
    return views[member];
  };
  ArchiveSaving saving{.open = open, .compress = request.compress, .job = job};
  std::vector<std::string> remarks = inventory.remarks;
  std::set<std::string> names;
  std::set<std::string> widened;
  std::int64_t total = 0;
  for (const Listed& listed : inventory.tensors) {
    try {
      if (const auto* error = std::get_if<Error>(&listed.state)) throw Error(*error);
      const ResolvedTensor& tensor = std::get<Listed::Measured>(listed.state).resolved;
      require_numbers(tensor.view);
      const Dtype& dtype = dtype_to_save(format, tensor.view.dtype(), tensor.view.shape());
      const std::string name = entry_name(listed.name);
      at_most(kMaxNameLength, name.size(), "bytes in a name");
      if (!names.insert(name).second) throw Error(ErrorKind::Usage, "another tensor has its name", "");
      if (&dtype != &tensor.view.dtype())
        widened.insert(fmt::format("{} to {}", tensor.view.dtype().name, dtype.name));
      if (!tensor.note.empty()) remarks.push_back(listed.name + ": " + tensor.note);
      saving.members.push_back({name, &dtype, tensor.view.shape()});
      total = checked_add(total, views.emplace_back(tensor.view).byte_count());
    } catch (const Error& error) {
      remarks.push_back(fmt::format("{} is left out: {}", listed.name, error.what()));
    }
  }
  if (views.empty())
    throw Error(ErrorKind::Usage, "there is no tensor to save", "see what tensor-list finds");
  if (!widened.empty())
    remarks.push_back("widened without loss: " + join({widened.begin(), widened.end()}, ", "));

  job.begin_batch(total);
  OutputFile output(request.destination.path, request.may_overwrite);
  format.write_archive(saving, output);
  output.commit();
  context.session.note_file(request.destination.path);
  return {std::ssize(views), output.size(), remarks};
}

}  // namespace tensorloupe
