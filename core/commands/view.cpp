#include <fmt/core.h>

#include "core/base/text.h"
#include "core/commands/command.h"
#include "core/commands/shared_options.h"
#include "core/format/number.h"
#include "core/operand/resolve.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe {
namespace {

std::string definition(const std::string& name, const Operand& operand) {
  return printable(fmt::format("@{} = {}{}", name, operand.text(), operand.options().text()));
}

std::string list(const Session& session) {
  std::string text;
  for (const auto& [name, operand] : session.views) text += definition(name, operand) + "\n";
  for (const auto& [name, snapshot] : session.snapshots) {
    text += fmt::format("@{} = a snapshot of {} ({})\n", name, short_title(snapshot),
                        byte_size_text(bytes_of_copy(snapshot.view)));
  }
  return text.empty() ? "no views are defined\n" : text;
}

// A view may be defined before the program runs, or outside its frame. Only one that is wrong is refused.
std::string trial(const std::string& name, const Context& context) {
  try {
    std::string last;
    std::int64_t count = 0;
    const auto on_tensor = [&](const ResolvedTensor& resolved) {
      last = signature(resolved.view);
      ++count;
    };
    const bool is_list =
        resolve_each(Operand("@" + name), context, on_tensor, [](const Error& error) { throw Error(error); });
    return is_list ? fmt::format("a list of {} tensors", count) : last;
  } catch (const Error& error) {
    for (const ErrorKind kind : {ErrorKind::Usage, ErrorKind::NotATensor, ErrorKind::Limit}) {
      if (error.kind() == kind) throw;
    }
    return printable(fmt::format("not readable now ({})", error.what()));
  }
}

std::string run_view(Arguments& arguments, CommandContext& context) {
  std::string name = arguments.take_word();
  if (name.empty() && !arguments.has("delete")) return list(context.session);
  if (name.starts_with('@')) name.erase(0, 1);
  if (!is_identifier(name)) {
    throw Error(ErrorKind::Usage, fmt::format("'{}' cannot name a view", name),
                "write tensor-view NAME TENSOR, with a name of letters, digits and _");
  }
  if (arguments.has("delete")) {
    if (arguments.has_text())
      throw Error(ErrorKind::Usage, "--delete takes one name", "leave out the tensor");
    if (context.session.views.erase(name) + context.session.snapshots.erase(name) == 0)
      throw Error(ErrorKind::Usage, fmt::format("there is no view @{}", name), "tensor-view lists them");
    return fmt::format("@{} is deleted\n", name);
  }

  if (context.session.snapshots.contains(name)) {
    throw Error(ErrorKind::Usage, fmt::format("@{} is a snapshot", name),
                fmt::format("choose another name, or drop it with tensor-view {} --delete", name));
  }
  const Operand operand = operand_in(arguments);
  Session changed = context.session;
  changed.views.insert_or_assign(name, operand);
  changed.drop_stop_name(name);
  const std::string state = trial(name, {changed, context.evaluator, context.console, context.debugger});
  context.session = changed;
  return fmt::format("{}: {}\n", definition(name, operand), state);
}

}  // namespace

Command view_command() {
  return {
      .name = "tensor-view",
      .brief = "Remember an expression and its view options as @NAME.",
      .usage = "[NAME TENSOR [options]]",
      .examples =
          {
              {"a A --shape M,K --strides lda,1", "then: tensor-print @a[i, :]"},
              {"head scores[0, h]", "follows h as it changes"},
              {"a --delete", "forget it"},
              {"", "list the views and the snapshots"},
          },
      .own_options = {{"delete", "", "forget the view or the snapshot"}},
      .notes = "A view is evaluated afresh at each use, in the selected frame.",
      .run = run_view,
  };
}

}  // namespace tensorloupe
