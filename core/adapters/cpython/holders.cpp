#include "core/adapters/cpython/holders.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <ranges>
#include <set>

#include "core/adapters/registry.h"
#include "core/base/cancellation.h"
#include "core/base/text.h"

namespace tensorloupe::python {
namespace {

constexpr std::size_t kMostObjects = 1 << 15;
constexpr std::int64_t kMostItems = 256;

// Of attributes and items. The parts of a library's container cost none.
constexpr int kMostSteps = 3;

class TensorSearch {
 public:
  TensorSearch(const Release& release, TensorVisitor visitor)
      : release_(release), visitor_(std::move(visitor)) {}

  void search(const Frame& frame) {
    frame.for_each_variable([&](const Object& name, Address object) {
      add(name.other(object), text_of(name, release_), 0);
      return true;
    });
    if (const std::optional<Object> locals = frame.locals_dict())
      add_entries(*locals, table_of_dict(*locals), 0, [](const std::string& key) { return key; });
    while (!waiting_.empty() && !is_done_) {
      poll_cancellation();
      const Step step = std::move(waiting_.front());
      waiting_.pop_front();
      attempt([&] { visit(step); });
    }
  }

 private:
  struct Step {
    Object object;
    std::string path;
    int depth;
  };

  void add(const Object& object, const std::string& path, int depth) {
    if (object.address().is_null() || depth > kMostSteps || seen_.size() == kMostObjects ||
        path.starts_with("__") || !seen_.insert(object.address()).second)
      return;
    waiting_.insert(std::ranges::upper_bound(waiting_, depth, {}, &Step::depth), {object, path, depth});
  }

  void add_entries(const Object& owner, Table table, int depth,
                   const std::function<std::string(const std::string&)>& path_of) {
    std::int64_t count = 0;
    for_each_slot(owner, table, release_, [&](const Object& key, Address slot) {
      if (const std::string text = text_of(key, release_); !text.empty())
        add(owner.other(owner.memory().read_pointer(slot)), path_of(text), depth);
      return ++count < kMostItems * 4;
    });
  }

  void match(const Object& object, const std::string& path, Part part) {
    std::variant<std::monostate, Tensor, Error> found;
    try {
      const std::optional<Reading> reading = recognize(value_at(object.scope(), object.address()), part);
      if (const Tensor* const tensor = reading ? std::get_if<Tensor>(&*reading) : nullptr) found = *tensor;
    } catch (const Error& error) {
      // Most tensors have no gradient.
      if (part == Part::Values) found = error;
    }
    if (is_done_ || std::holds_alternative<std::monostate>(found)) return;
    is_done_ = !visitor_(path, [&] {
      if (const auto* error = std::get_if<Error>(&found)) throw Error(*error);
      return std::get<Tensor>(found);
    });
  }

  void visit(const Step& step) {
    const auto& [object, path, depth] = step;
    const std::vector<std::string> classes = object.class_names();
    const auto is_a = [&](std::string_view name) { return std::ranges::count(classes, name) != 0; };
    const auto attribute = [&](const std::string& key) {
      return parse_integer(key) ? fmt::format("{}[{}]", step.path, key) : step.path + "." + key;
    };
    if (is_a("module") || is_a("type") || is_a("function")) return;
    if (std::ranges::any_of(classes, [](const std::string& name) { return class_named(name) != nullptr; })) {
      match(object, path, Part::Values);
      if (has_gradient(object)) match(object, path + ".grad", Part::Gradient);
    } else if (is_a("dict")) {
      add_entries(object, table_of_dict(object), depth + 1,
                  [&](const std::string& key) { return fmt::format("{}[\"{}\"]", step.path, key); });
    } else if (const std::optional<Object::Items> items = object.items()) {
      for (std::int64_t i = 0; i < std::min(items->count, kMostItems); ++i)
        add(object.other(object.memory().read_pointer(items->first + (8 * i))),
            fmt::format("{}[{}]", path, i), depth + 1);
    } else {
      if (const PythonContainer* const container = container_class_of(object)) {
        for (const std::string& name : container->dicts) {
          const std::optional<Address> dict = Lookup(release_, name).in_instance(object);
          if (dict && object.other(*dict).is_a("dict"))
            add_entries(object, table_of_dict(object.other(*dict)), depth, attribute);
        }
      }
      add_entries(object, table_of_instance(object, release_), depth + 1, attribute);
    }
  }

  const Release& release_;
  TensorVisitor visitor_;
  bool is_done_ = false;
  std::deque<Step> waiting_;  // By depth.
  std::set<Address> seen_;
};

}  // namespace

void each_tensor(const Frame& frame, const Release& release, const TensorVisitor& visit) {
  TensorSearch(release, visit).search(frame);
}

std::vector<Holder> find_holders(const std::vector<Frame>& frames, const Release& release,
                                 const std::vector<Range>& ranges) {
  std::vector<Holder> holders(ranges.size());
  TensorSearch search(release, [&](const std::string& path, const std::function<Tensor()>& read) {
    attempt([&] {
      const TensorView view = read().view;
      const std::optional<Range> held = view.stored_range();
      for (std::size_t i = 0; held && i < ranges.size(); ++i) {
        if (holders[i].path.empty() && ranges[i].size != 0 && held->contains(ranges[i]))
          holders[i] = {path, view.axes()};
      }
    });
    return std::ranges::count(holders, "", &Holder::path) != 0;
  });
  for (const Frame& frame : std::views::reverse(frames)) {
    attempt([&] {
      if (frame.is_users() && !ranges.empty()) search.search(frame);
    });
  }
  return holders;
}

}  // namespace tensorloupe::python
