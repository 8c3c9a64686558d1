#include "core/commands/inventory.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "core/adapters/arrays.h"
#include "core/adapters/guess.h"
#include "core/adapters/nested.h"
#include "core/adapters/type_name.h"
#include "core/commands/file_operand.h"
#include "core/commands/operand_parts.h"
#include "core/commands/resolve.h"
#include "core/scan/passes.h"

namespace tensorloupe {
namespace {

constexpr int kMaxDepth = 8;
constexpr std::int64_t kMaxRows = 1 << 14;
constexpr std::int64_t kMaxVisits = 1 << 18;

// The insides of the standard library are no business of the user's.
bool is_opaque(const TypePtr& type) {
  const std::string& name = type->info().name;
  return (name.starts_with("std::") || name.starts_with("__")) && template_name(name) != "std::pair" &&
         !has_adapter(type);
}

// A member that is a bare pointer may lead anywhere, so it is followed only to a tensor.
bool is_followed(const Member& member) {
  const TypeKind kind = member.type->info().kind;
  return kind != TypeKind::Pointer || has_adapter(member.type->target()) ||
         looks_like_tensor(member.type->target());
}

std::optional<Tensor> unless_ragged(const Sequence& rows) {
  try {
    return as_nested_tensor(rows);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NotATensor) throw;
    return std::nullopt;
  }
}

}  // namespace

bool matches_glob(std::string_view pattern, const std::string& name) {
  return fnmatch(std::string(without_single_quotes(pattern)).c_str(), name.c_str(), 0) == 0;
}

bool Surveyor::may_hold_tensors(const TypePtr& type, int depth) {
  const TypeInfo& info = type->info();
  const auto holds_items = [&](const TypePtr& item) {
    const TypePtr innermost = innermost_type(item);
    return (element_type_of(innermost) && innermost->info().name != "char") ||
           may_hold_tensors(innermost, depth + 1);
  };
  if (depth > kMaxDepth) return false;
  if (info.kind == TypeKind::Pointer || info.kind == TypeKind::Reference)
    return may_hold_tensors(type->target(), depth + 1);
  if (info.kind == TypeKind::Array) return holds_items(type->target());
  if (info.kind != TypeKind::Record) return false;
  if (looks_like_tensor(type)) return true;
  if (is_opaque(type)) return mentions_tensor_type(info.name);
  if (has_adapter(type)) {
    const TypePtr argument = info.name.starts_with("std::") ? type->first_template_argument() : nullptr;
    if (!argument) return true;
    return is_wrapper(type) ? may_hold_tensors(argument, depth + 1) : holds_items(argument);
  }
  if (const auto known = holders_.find(info.name); known != holders_.end()) return known->second;
  const bool holds = std::ranges::any_of(type->members(), [&](const Member& member) {
    return is_followed(member) && may_hold_tensors(member.type, depth + 1);
  });
  // A "no" from deep down may only mean that the depth ran out. Anonymous types share a name.
  if ((holds || depth <= kMaxDepth / 2) && info.name.find_first_of("({") == std::string::npos)
    holders_[info.name] = holds;
  return holds;
}

bool Surveyor::is_full() {
  job_.checkpoint(0);
  if (!is_cut_ && (std::ssize(inventory_.tensors) >= kMaxRows || ++visits_ > kMaxVisits)) {
    is_cut_ = true;
    inventory_.remarks.push_back(
        fmt::format("the search ended at its limit of {} tensors or {} objects", kMaxRows, kMaxVisits));
  }
  return is_cut_;
}

void Surveyor::attempt(const std::string& name, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Interrupted) throw;
    if (!glob_ || matches_glob(*glob_, name)) inventory_.tensors.push_back({name, frame_, function_, error});
  }
}

void Surveyor::add(Heading heading) {
  if (glob_ && !matches_glob(*glob_, heading.native.name.value_or(heading.expression))) return;
  Listed::Measured measured{std::move(heading)};
  const TensorView& view = measured.heading.view;
  try {
    if (!view.dtype().is_string()) {
      const TensorView source = fetched_if_small(view, job_);
      measured.tally = tally_of(source, job_);
      measured.symptoms = symptoms_of(source, measured.tally, job_);
    }
  } catch (const Error& error) {
    throw error.knowing(signature(view));
  }
  inventory_.tensors.push_back({measured.heading.expression, frame_, function_, measured});
}

void Surveyor::visit_members(const Value& record, const std::string& prefix, int depth) {
  if (!visited_.insert({record.address(), record.info().name}).second && record.home() == record.program())
    return;
  for (const Member& member : record.type()->members()) {
    if (!is_followed(member) || !may_hold_tensors(member.type, 0)) continue;
    attempt(prefix + member.name, [&] {
      if (!member.name.empty()) return visit(record.part(member), prefix + member.name, depth + 1);
      if (member.is_base && !is_opaque(member.type)) visit_members(record.part(member), prefix, depth);
    });
  }
}

void Surveyor::visit_reading(const Reading& reading, const Value& value, const std::string& name, int depth) {
  const auto each_item = [&](std::int64_t length, const std::function<Value(std::int64_t)>& item,
                             const decltype(List::note)& note = nullptr) {
    for (std::int64_t i = 0; i < length && !is_full(); ++i) {
      const std::string path = fmt::format("{}[{}]", name, i);
      attempt(path, [&] {
        const std::size_t row = inventory_.tensors.size();
        visit(item(i), path, depth + 1);
        auto* const added = note && inventory_.tensors.size() > row
                                ? std::get_if<Listed::Measured>(&inventory_.tensors[row].state)
                                : nullptr;
        if (added != nullptr) added->heading.note = note(i);
      });
    }
  };
  if (const auto* tensor = std::get_if<Tensor>(&reading)) {
    add(heading_of(name, value.info().declared_name, *tensor));
  } else if (const auto* untyped = std::get_if<Untyped>(&reading)) {
    throw Error(untyped->reason);
  } else if (const auto* list = std::get_if<List>(&reading)) {
    each_item(list->length, list->item, list->note);
  } else if (const auto* sequence = std::get_if<Sequence>(&reading)) {
    if (const std::optional<Tensor> whole = unless_ragged(*sequence))
      return add(heading_of(name, value.info().declared_name, *whole));
    each_item(sequence->length, [&](std::int64_t i) { return sequence->item(i); });
  } else if (const auto* pointer = std::get_if<Pointer>(&reading);
             pointer != nullptr && !is_opaque(pointer->first.type())) {
    if (looks_like_tensor(pointer->first.type())) return visit(pointer->first, name, depth);
    visit_members(pointer->first, name + "->", depth);
  }
}

void Surveyor::visit(const Value& object, const std::string& name, int depth) {
  if (is_full()) return;
  if (depth > kMaxDepth) throw Error(ErrorKind::Limit, "not searched: nested too deep", "");
  const Value value = object.without_reference();
  if (is_opaque(value.type()))
    throw Error(ErrorKind::Unsupported, fmt::format("not searched: a {}", template_name(value.info().name)),
                "");
  if (const std::optional<Reading> reading = recognize(value))
    return visit_reading(*reading, value, name, depth);
  if (looks_like_tensor(value.type())) return visit_reading(read_by_guess(value), value, name, depth);
  const std::optional<Value> held = dereference(value);
  visit_members(held.value_or(value), name + (held ? "->" : "."), depth);
}

void Surveyor::add_frame(const Frame& frame) {
  frame_ = frame.level;
  function_ = frame.function;
  visited_.clear();
  std::set<std::string> seen;
  for (const Local& local : frame.locals) {
    // The compiler's own have names such as __for_range. An inner variable hides an outer one.
    if (local.name.starts_with("__") || !seen.insert(local.name).second || !local.type ||
        !may_hold_tensors(local.type, 0))
      continue;
    attempt(local.name, [&] { visit(context_.evaluator.value_of(local.find()), local.name, 0); });
  }
}

void Surveyor::add_views() {
  for (const auto& view : context_.session.views) {
    try {
      if (const Heading heading = resolve({"@" + view.first, {}}, context_); heading.is_in_program)
        add(heading);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::Interrupted) throw;
    }
  }
}

void Surveyor::add_operand(const Operand& operand) {
  const Expression expression = parse_expression(operand.expression);
  if (file_part(expression.head) && expression.subscripts.empty() && !location_of(expression.head).entry) {
    const TensorFile file =
        read_tensor_file(location_of(expression.head).path, format_option(operand.options), job_);
    for (const Entry& entry : file.entries) {
      if (is_full()) break;
      if (glob_ && !matches_glob(*glob_, entry.name)) continue;
      const std::string name = entry.name.empty() ? operand.expression : "#" + entry.name;
      const std::optional<std::string> glob = std::exchange(glob_, std::nullopt);
      attempt(name, [&] {
        add(heading_of(name, std::string(file.format->name) + " file",
                       {.view = file.open(entry, nullptr), .note = entry.note}));
      });
      glob_ = glob;
    }
    return;
  }
  try {
    add(resolve(operand, context_));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NotATensor || python_part(expression.head) ||
        expression.head.starts_with('@'))
      throw;
    Value value = context_.evaluator.follow_path(expression);
    if (const auto type = operand.options.value("as")) value = object_as(value, *type, false);
    for (const Postfix& subscript : expression.subscripts)
      value = context_.evaluator.element(value, subscript);
    visit(value, operand.expression.substr(expression.prefix != 0 ? 1 : 0), 0);
  }
}

}  // namespace tensorloupe
