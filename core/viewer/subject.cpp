#include "core/viewer/subject.h"

#include "core/api/client.h"
#include "core/operand/file_operand.h"
#include "core/viewer/read_only_debugger.h"

namespace tensorloupe::viewer {
namespace {

std::optional<Path> collection_in(const Operand& operand, const Context& context) {
  const OperandOptions& options = operand.options();
  if (!is_whole_file(operand) || options.shape || options.dtype || options.strides || options.order)
    return std::nullopt;
  const Path path = absolute_path(location_of(operand.path()).path.string());
  context.on_file(path);
  Job job = context.job();
  return checkpoint::is_collection(path, operand.read_options(), job) ? std::optional(path) : std::nullopt;
}

}  // namespace

Subject Subject::of(const Operand& operand, const std::optional<std::string>& against,
                    const Closeness& closeness, const Context& context) {
  Subject subject{.closeness = closeness};
  if (const std::optional<Path> path = collection_in(operand, context)) {
    const auto reference =
        against ? collection_in(Operand(file_part(*against) ? *against : "file:" + *against), context)
                : std::nullopt;
    if (against && !reference)
      throw Error(ErrorKind::Usage, "the reference is one tensor, and the other side has many",
                  "pick one with #NAME");
    subject.file = std::make_shared<const FileRows>(
        FileRows::Choice{{*path, operand.read_options()}, reference, closeness});
    return subject;
  }
  subject.key = operand.text() + operand.options().text();
  subject.against = against.value_or("");
  ReadOnlyDebugger debugger(context.debugger);
  try {
    Client(context.session, {&debugger, &context.console}).run([&](const Context& guarded) {
      if (!against) return require_numbers(resolve(operand, guarded).view);
      subject.against = resolve_pair({operand, *against}, guarded).second.expression;
      // A bare pointer takes the first operand's options.
      if (!attempt([&] { resolve(Operand(subject.against), guarded); }))
        subject.against += operand.options().text();
    });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NoProcess || context.debugger.process() == nullptr) throw;
  }
  return subject;
}

}  // namespace tensorloupe::viewer
