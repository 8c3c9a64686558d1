#include "core/operand/tensor_finder.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/cpython/release.h"
#include "core/files/checkpoint_files.h"
#include "core/operand/file_operand.h"
#include "core/operand/operand_parts.h"
#include "core/operand/python_operand.h"
#include "core/operand/resolve.h"
#include "core/syntax/syntax.h"

namespace tensorloupe {

Inventory TensorFinder::finish() && {
  Inventory inventory;
  found_.move_into(inventory);
  std::ranges::move(unsearched_remarks(inventory), std::back_inserter(inventory.remarks));
  return inventory;
}

void TensorFinder::add_frame(const Frame& frame) {
  found_.place.frame = frame.level;
  found_.place.function = frame.function;
  objects_.forget_visits();
  std::set<std::string> seen;
  for (const Local& local : frame.locals) {
    // The compiler's own have names such as __for_range.
    if (local.name.starts_with("__")) continue;
    if (!local.type) {
      found_.note_unsearched(local.name, "the debugger cannot tell the type");
      continue;
    }
    found_.begin(local.name);
    if (!seen.insert(local.name).second) {
      if (objects_.may_have_numbers(local.type))
        found_.note_unsearched("an outer " + local.name, "an inner variable of its name hides it");
      continue;
    }
    objects_.add_variable(local.name, local.type, [&] { return context_.evaluator.value_of(local.find()); });
  }
}

void TensorFinder::add_python_locals() { search_python_frames(PythonFrames::Nearest, context_, found_); }

void TensorFinder::add_python_frames() { search_python_frames(PythonFrames::Users, context_, found_); }

void TensorFinder::add_views() {
  for (const auto& view : context_.names.views) {
    found_.begin("@" + view.first);
    try {
      const auto on_tensor = [&](const ResolvedTensor& resolved) {
        if (resolved.is_in_program) found_.add(resolved);
      };
      resolve_each(Operand("@" + view.first), context_, on_tensor, [](const Error&) {});
    } catch (const Error&) {
      found_.note_unsearched("@" + view.first);
    }
  }
}

void TensorFinder::add_file(const Operand& operand) {
  const auto location = location_of(operand.path());
  context_.on_file(location.path);
  const TensorFile file = read_checkpoint(location.path, operand.read_options(), found_.job());
  for (const std::string& remark : file.remarks) found_.remark(remark);
  for (const Unchecked::Group& group : file.unchecked.groups()) {
    if (group.names.empty()) found_.note_unsearched(location.path, group.reason);
    for (const std::string& name : group.names) found_.note_unsearched(name, group.reason);
  }
  const std::optional<std::string> glob = std::exchange(found_.glob, std::nullopt);
  for (const Entry& entry : file.entries) {
    found_.job().checkpoint(0);
    if (glob && !matches_glob(*glob, entry.name)) continue;
    const std::string name = entry.name.empty() ? operand.text() : "#" + entry.name;
    found_.add_or_report(name, [&] {
      found_.add(open_tensor(name, std::string(file.format->name) + " file",
                             {.view = file.open(entry, nullptr), .note = file.note(entry)}));
    });
  }
  found_.glob = glob;
}

void TensorFinder::add_operand(const Operand& operand) {
  found_.begin(operand.text());
  if (is_whole_file(operand)) return add_file(operand);
  OperandOptions options = operand.options();
  options.grad = false;
  try {
    const ResolvedTensor tensor = resolve(Operand(operand.text(), options), context_);
    return found_.add(operand.options().grad ? resolve(operand, context_) : tensor);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NotATensor) throw;
  }

  const AccessPath& expression = operand.path();
  Evaluator& evaluator = context_.evaluator;
  const bool is_python = expression.source == AccessPath::Source::Python;
  if (expression.source == AccessPath::Source::Named ||
      (is_python && (!options.text().empty() || !attempt([&] { python::release_of(evaluator.scope()); })))) {
    resolve_each(
        operand, context_, [&](const ResolvedTensor& resolved) { found_.add(resolved); },
        [](const Error&) {});
  } else if (is_python) {
    const Evaluator::InPython names(evaluator, true);
    const Value object = python_object(operand.tree(), evaluator);
    search_python_object(object, std::string(python_part(operand.text()).value_or("")), context_, found_);
  } else {
    add_object(operand);
  }
}

void TensorFinder::add_object(const Operand& operand) {
  const AccessPath& expression = operand.path();
  const std::optional<std::string>& type = operand.options().as;
  Value value = context_.evaluator.follow_path(*expression.object);
  std::string name(expression.object->text);
  if (!expression.object->is_plain && !type) name = "(" + name + ")";
  if (type) value = object_as(value, *type, expression.prefix == '&');
  std::string path = type ? fmt::format("(*({}*){})", value.info().name, hex(value.address())) : name;
  if (type && expression.prefix == '&') name = "&" + name;
  for (const Expr* subscript : expression.subscripts) {
    value = context_.evaluator.element(value, *subscript);
    for (std::string* text : {&name, &path}) *text += fmt::format("[{}]", subscript->symbol);
  }
  objects_.add_object(name, path, value);
  for (Listed& row : found_.rows()) {
    if (type && !row.name.starts_with("(*(") && !row.name.starts_with("(("))
      row.name += OperandOptions{.as = type}.text();
  }
}

}  // namespace tensorloupe
