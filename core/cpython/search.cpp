#include "core/cpython/search.h"

#include <fmt/core.h>

#include <utility>

#include "core/adapters/registry.h"
#include "core/base/cancellation.h"
#include "core/base/text.h"
#include "core/syntax/syntax.h"

namespace tensorloupe::python {

bool TensorSearch::may_lead_to_tensors(const Object& object, bool is_root) {
  const PartReader::Class& known = reader_.class_of(object);
  return known.tensor != nullptr ? is_root || !known.tensor->is_mostly_text : known.has_parts;
}

void TensorSearch::add(const Object& object, const std::string& path) {
  waiting_.push_back({.object = object, .path = path, .is_root = true});
}

void TensorSearch::add(const Frame& frame, const Naming& path_of) {
  const auto add_variable = [&](const Object& key, Address value) {
    std::string name = "?";
    const bool is_read = attempt([&] {
      name = text_of(key, release_);
      if (value.is_null() || name.starts_with("__") || !may_lead_to_tensors(key.other(value), true)) return;
      if (is_identifier(name)) return add(key.other(value), path_of ? path_of(name, value) : name);
      if (reach_.takes_addresses) add(key.other(value), hex(value));
    });
    if (!is_read) unsearched_.push_back(name);
    return true;
  };
  frame.for_each_variable(add_variable);
  if (const std::optional<Object> locals = frame.locals_dict()) {
    for_each_slot(*locals, table_of_dict(*locals), release_, [&](const Object& key, Address slot) {
      return add_variable(key, key.memory().read_pointer(slot));
    });
  }
}

void TensorSearch::run(const std::function<std::string(Address key)>& name_of_key) {
  while (!is_done_ && (!waiting_.empty() || !keyed_.empty())) {
    poll_cancellation();
    for (Step& step : waiting_.empty() ? std::exchange(keyed_, {}) : std::vector<Step>()) {
      std::string key = name_of_key ? name_of_key(step.key) : "";
      if (key.empty()) key = path_of(step.key);
      step.path += fmt::format("[{}]", key.empty() ? hex(step.key) : key);
      waiting_.push_back(std::move(step));
    }
    const Step step = std::move(waiting_.front());
    waiting_.pop_front();
    if (!attempt([&] { visit(step); })) unsearched_.push_back(step.path);
  }
}

std::string TensorSearch::path_of(Address object) const {
  const auto found = paths_.find(object);
  return found == paths_.end() ? "" : found->second;
}

void TensorSearch::visit(const Step& step) {
  const PythonClass* const tensor = reader_.class_of(step.object).tensor;
  // A variable that is a tensor has its row whatever else holds that, and leaves it its place in a model.
  if ((!step.is_root || tensor == nullptr) && !paths_.emplace(step.object.address(), step.path).second)
    return;
  if (tensor == nullptr) return add_parts(step);
  // One that cannot be read may be a wrapper of others.
  if (!report(step.object, step.path, Part::Values)) add_parts(step);
  if (reach_.takes_gradients && tensor->has_gradient)
    report(step.object, step.path + ".grad", Part::Gradient);
}

void TensorSearch::add_parts(const Step& step) {
  std::int64_t count = 0;
  std::ptrdiff_t registered = 0;
  bool is_whole = true;
  reader_.for_each(step.object, [&](const PartReader::Part& part) {
    poll_cancellation();
    const bool has_name = !part.step.empty();
    if (++count > reach_.parts || ++count_ > reach_.total) return is_whole = false;
    if ((!has_name && !reach_.takes_addresses) || paths_.contains(part.object.address()) ||
        !may_lead_to_tensors(part.object, false))
      return true;
    const Step next{part.object,
                    has_name || !part.key.is_null() ? step.path + part.step : hex(part.object.address()),
                    step.depth + (part.is_registered ? 0 : 1), part.key};
    if (next.depth > reach_.steps) return is_whole = false;
    if (part.is_registered) {
      waiting_.insert(waiting_.begin() + registered++, next);
    } else if (part.key.is_null()) {
      waiting_.push_back(next);
    } else {
      keyed_.push_back(next);
    }
    return true;
  });
  if (!is_whole) unsearched_.push_back(step.path);
}

// Returns whether it can be read.
bool TensorSearch::report(const Object& object, const std::string& path, Part part) {
  std::variant<std::monostate, Tensor, Error> found;
  try {
    const std::optional<Reading> reading = recognize(value_at(object.scope(), object.address()), part);
    if (const auto* untyped = reading ? std::get_if<Untyped>(&*reading) : nullptr) found = untyped->reason;
    if (const auto* tensor = reading ? std::get_if<Tensor>(&*reading) : nullptr) found = *tensor;
  } catch (const Error& error) {
    // Most tensors have no gradient.
    if (part == Part::Values || error.kind() != ErrorKind::Undefined) found = error;
  }
  if (is_done_ || std::holds_alternative<std::monostate>(found)) return false;
  is_done_ = !visitor_(path, [&] {
    if (const auto* error = std::get_if<Error>(&found)) throw Error(*error);
    return std::get<Tensor>(found);
  });
  return std::holds_alternative<Tensor>(found);
}

}  // namespace tensorloupe::python
