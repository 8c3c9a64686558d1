#include "core/operand/tensor_finder.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "core/adapters/checkpoint_files.h"
#include "core/adapters/cpython/holders.h"
#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/nested.h"
#include "core/adapters/kit/std_maps.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/own_types/guess.h"
#include "core/adapters/own_types/named_tensors.h"
#include "core/base/text.h"
#include "core/operand/file_operand.h"
#include "core/operand/operand_parts.h"
#include "core/operand/resolve.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kMostNamed = 6;
constexpr std::int64_t kMaxVisits = 1 << 18;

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

std::string unsearched_remark(const Inventory& inventory) {
  const std::int64_t others = inventory.unsearched_count - std::ssize(inventory.unsearched);
  return fmt::format("not searched: {}{}; name one, or give a pointer its shape with tensor-view",
                     join(inventory.unsearched, ", "),
                     others == 0 ? "" : fmt::format(" and {} more", others));
}

Inventory TensorFinder::finish() && {
  if (inventory_.unsearched_count != 0) inventory_.remarks.push_back(unsearched_remark(inventory_));
  return std::move(inventory_);
}

void TensorFinder::move_into(Inventory& all) {
  std::ranges::move(inventory_.tensors, std::back_inserter(all.tensors));
  std::ranges::move(inventory_.remarks, std::back_inserter(all.remarks));
  std::ranges::move(inventory_.unsearched, std::back_inserter(all.unsearched));
  all.unsearched_count += inventory_.unsearched_count;
  all.unsearched.resize(std::min(all.unsearched_count, kMostNamed));
}

void TensorFinder::note_unsearched(const std::string& name) {
  if (++inventory_.unsearched_count <= kMostNamed) inventory_.unsearched.push_back(name);
}

void TensorFinder::note_unsearched(const TypePtr& type, const std::function<Value()>& find,
                                   const std::string& name, int depth) {
  if (!holders_.may_hide_numbers(type)) return;
  try {
    const Value value = find().without_reference();
    const bool is_pointer = value.info().kind == TypeKind::Pointer;
    if (is_pointer && value.pointer().is_null()) return;
    // The members of `this` are in scope.
    const Value object = is_pointer && name == "this" ? value.pointee() : value;
    if (object.info().kind == TypeKind::Record && object.info().byte_size && !is_opaque(object.type()) &&
        !has_adapter(object.type()) && depth < kMaxSearchDepth)
      return visit_members(object, name + (is_pointer ? "->" : "."), depth);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Uninitialized) return;
  }
  note_unsearched(name);
}

bool TensorFinder::is_full() {
  job_.checkpoint(0);
  if (!is_cut_ && (std::ssize(inventory_.tensors) >= max_rows_ || ++visits_ > kMaxVisits)) {
    is_cut_ = true;
    inventory_.remarks.push_back(
        fmt::format("the search ended at its limit of {} tensors or {} objects", max_rows_, kMaxVisits));
  }
  return is_cut_;
}

void TensorFinder::add_or_report(const std::string& name, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (!glob_ || matches_glob(*glob_, name))
      inventory_.tensors.push_back({name, frame_, function_, error, thread_});
  }
}

void TensorFinder::add(ResolvedTensor resolved) {
  if (glob_ && !matches_glob(*glob_, resolved.annotations.name.value_or(resolved.expression))) return;
  const std::string name = resolved.expression;
  inventory_.tensors.push_back(
      {name, frame_, function_,
       measures_ ? measure_health(std::move(resolved), job_) : Listed::Measured{std::move(resolved)},
       thread_});
}

void TensorFinder::visit_members(const Value& record, const std::string& prefix, int depth) {
  // Anonymous types share a name, and one may start another.
  const bool is_named = record.info().name.find_first_of("({") == std::string::npos;
  if (is_named && record.home() == record.program() &&
      !visited_.insert({record.address(), record.info().name}).second)
    return;
  for (const NamedTensor& tensor : named_tensors(record))
    add_or_report(prefix + tensor.name, [&] { visit(tensor.value, prefix + tensor.name, depth + 1); });
  for (const Member& member : record.type()->members()) {
    if (!member.name.empty() && is_described_member(record.type(), member.name)) continue;
    const std::string name = prefix + member.name;
    if (member.name.empty()) {
      // A base, or an anonymous struct or union.
      if (!is_opaque(member.type))
        add_or_report(name, [&] { visit_members(record.part(member).within(record), prefix, depth); });
    } else if (is_followed(member) && holders_.may_hold_tensors(member.type)) {
      add_or_report(name, [&] { visit(record.part(member).within(record), name, depth + 1); });
    } else if (!member.name.starts_with("_vptr")) {
      note_unsearched(member.type, [&] { return record.part(member).within(record); }, name, depth + 1);
    }
  }
}

void TensorFinder::visit_entries(const Value& map, const std::string& name, int depth) {
  for_each_entry(map, [&](const MapKey& key, const Value& value) {
    const std::string path = fmt::format("{}[{}]", name, key_text(key));
    add_or_report(path, [&] { visit(value, path, depth + 1); });
    return !is_full();
  });
}

void TensorFinder::visit_reading(const Reading& reading, const Value& value, const std::string& name,
                                 int depth) {
  const auto each_item = [&](std::int64_t length, const std::function<Value(std::int64_t)>& item,
                             const decltype(List::note)& note = nullptr,
                             const std::vector<std::string>& keys = {}) {
    for (std::int64_t i = 0; i < length && !is_full(); ++i) {
      const std::string path =
          keys.empty() ? fmt::format("{}[{}]", name, i) : fmt::format("{}[\"{}\"]", name, keys[i]);
      add_or_report(path, [&] {
        const std::size_t row = inventory_.tensors.size();
        visit(item(i), path, depth + 1);
        auto* const added = note && inventory_.tensors.size() > row
                                ? std::get_if<Listed::Measured>(&inventory_.tensors[row].state)
                                : nullptr;
        if (added != nullptr) added->resolved.note = note(i);
      });
    }
  };
  if (const auto* tensor = std::get_if<Tensor>(&reading)) {
    add(open_tensor(name, value.info().declared_name, *tensor));
  } else if (const auto* untyped = std::get_if<Untyped>(&reading)) {
    throw Error(untyped->reason);
  } else if (const auto* list = std::get_if<List>(&reading)) {
    each_item(list->length, list->item, list->note,
              list->is_listed_by_name ? list->names() : std::vector<std::string>());
    if (!list->remark.empty() && std::ranges::count(inventory_.remarks, list->remark) == 0)
      inventory_.remarks.push_back(list->remark);
  } else if (const auto* sequence = std::get_if<Sequence>(&reading)) {
    if (const std::optional<Tensor> whole = unless_ragged(*sequence))
      return add(open_tensor(name, value.info().declared_name, *whole));
    each_item(sequence->length, [&](std::int64_t i) { return sequence->item(i); });
  } else if (const auto* pointer = std::get_if<Pointer>(&reading)) {
    const Value& first = pointer->first;
    if (looks_like_tensor(first.type()) || map_entry_type(first.type())) return visit(first, name, depth);
    if (first.info().kind != TypeKind::Record || is_opaque(first.type()) || element_type_of(first.type()))
      return note_unsearched(name);
    visit_members(first, name + "->", depth);
  }
}

void TensorFinder::visit(const Value& object, const std::string& name, int depth) {
  if (is_full()) return;
  if (depth > kMaxSearchDepth) throw Error(ErrorKind::Limit, "not searched: nested too deep", "");
  const Value value = object.without_reference();
  if (map_entry_type(value.type())) return visit_entries(value, name, depth);
  if (is_opaque(value.type()))
    throw Error(ErrorKind::Unsupported, fmt::format("not searched: a {}", template_name(value.info().name)),
                "");
  if (const std::optional<Reading> reading = recognize(value))
    return visit_reading(*reading, value, name, depth);
  if (looks_like_tensor(value.type())) return visit_reading(read_by_guess(value), value, name, depth);
  const std::optional<Value> held = dereference(value);
  visit_members(held.value_or(value), name + (held ? "->" : "."), depth);
}

void TensorFinder::add_frame(const Frame& frame) {
  frame_ = frame.level;
  function_ = frame.function;
  visited_.clear();
  std::set<std::string> seen;
  for (const Local& local : frame.locals) {
    // The compiler's own have names such as __for_range. An inner variable hides an outer one.
    if (local.name.starts_with("__") || !seen.insert(local.name).second || !local.type) continue;
    const auto find = [&] { return context_.evaluator.value_of(local.find()); };
    if (holders_.may_hold_tensors(local.type)) {
      add_or_report(local.name, [&] { visit(find(), local.name, 0); });
    } else {
      note_unsearched(local.type, find, local.name, 0);
    }
  }
}

void TensorFinder::add_python_frames() {
  const Scope scope = context_.evaluator.scope();
  if (!thread_ || !context_.debugger.find_symbol("_PyRuntime")) return;
  std::string remark = "in Python, your own frames are searched, up to 3 attributes or items deep";
  try {
    const python::Release release = python::release_of(scope);
    frame_ = 0;
    python::each_own_frame(scope, release, *thread_, [&](const python::Frame& frame) {
      function_ = "Python " + frame.function();
      if (frame.is_users()) {
        python::each_tensor(
            frame, release, [&](const std::string& path, const std::function<Tensor()>& read) {
              add_or_report("py:" + path, [&] { add(open_tensor("py:" + path, "Python object", read())); });
              return !is_full();
            });
      }
      ++frame_;
    });
  } catch (const Error& error) {
    remark = fmt::format("Python's frames are not searched: {}", error.what());
  }
  if (std::ranges::count(inventory_.remarks, remark) == 0) inventory_.remarks.push_back(remark);
}

void TensorFinder::add_views() {
  for (const auto& view : context_.names.views) {
    try {
      const auto on_tensor = [&](const ResolvedTensor& resolved) {
        if (resolved.is_in_program) add(resolved);
      };
      resolve_each(Operand("@" + view.first), context_, on_tensor, [](const Error&) {});
    } catch (const Error&) {
      note_unsearched("@" + view.first);
    }
  }
}

void TensorFinder::add_operand(const Operand& operand) {
  const Expression& expression = operand.tree();
  if (is_whole_file(operand)) {
    context_.on_file(location_of(expression.head).path);
    const TensorFile file = read_for_entry(location_of(expression.head), operand.format(), job_);
    inventory_.remarks = file.remarks;
    for (const Entry& entry : file.entries) {
      job_.checkpoint(0);
      if (glob_ && !matches_glob(*glob_, entry.name)) continue;
      const std::string name = entry.name.empty() ? operand.text() : "#" + entry.name;
      const std::optional<std::string> glob = std::exchange(glob_, std::nullopt);
      add_or_report(name, [&] {
        add(open_tensor(name, std::string(file.format->name) + " file",
                        {.view = file.open(entry, nullptr), .note = entry.note}));
      });
      glob_ = glob;
    }
    return;
  }
  try {
    add(resolve(operand, context_));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::NotATensor) throw;
    if (expression.source == Expression::Source::Python || expression.source == Expression::Source::Named) {
      resolve_each(
          operand, context_, [&](const ResolvedTensor& resolved) { add(resolved); }, [](const Error&) {});
      return;
    }
    Value value = context_.evaluator.follow_path(expression);
    if (const auto type = operand.options().as) value = object_as(value, *type, false);
    for (const Postfix& subscript : expression.subscripts)
      value = context_.evaluator.element(value, subscript);
    visit(value, operand.text().substr(expression.prefix != 0 ? 1 : 0), 0);
  }
}

}  // namespace tensorloupe
