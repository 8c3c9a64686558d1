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

class HolderSearch {
 public:
  HolderSearch(const Release& release, const std::vector<Range>& ranges)
      : release_(release), ranges_(ranges), holders_(ranges.size()) {}

  void search(const Frame& frame) {
    frame.for_each_variable([&](const Object& name, Address object) {
      add(name.other(object), text_of(name, release_), 0);
      return true;
    });
    if (const std::optional<Object> locals = frame.locals_dict())
      add_entries(*locals, table_of_dict(*locals), 0, [](const std::string& key) { return key; });
    while (!waiting_.empty() && std::ranges::count(holders_, "", &Holder::path) != 0) {
      poll_cancellation();
      const Step step = std::move(waiting_.front());
      waiting_.pop_front();
      attempt([&] { visit(step); });
    }
  }

  const std::vector<Holder>& holders() const { return holders_; }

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
    const std::optional<Reading> reading = recognize(value_at(object.scope(), object.address()), part);
    const Tensor* const tensor = reading ? std::get_if<Tensor>(&*reading) : nullptr;
    const std::optional<Range> held = tensor != nullptr ? tensor->view.stored_range() : std::nullopt;
    for (std::size_t i = 0; held && i < ranges_.size(); ++i) {
      if (holders_[i].path.empty() && ranges_[i].size != 0 && held->contains(ranges_[i]))
        holders_[i] = {path, tensor->view.axes()};
    }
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
  const std::vector<Range>& ranges_;
  std::vector<Holder> holders_;
  std::deque<Step> waiting_;  // By depth.
  std::set<Address> seen_;
};

}  // namespace

std::vector<Holder> find_holders(const std::vector<Frame>& frames, const Release& release,
                                 const std::vector<Range>& ranges) {
  HolderSearch search(release, ranges);
  for (const Frame& frame : std::views::reverse(frames)) {
    attempt([&] {
      if (frame.is_users()) search.search(frame);
    });
  }
  return search.holders();
}

}  // namespace tensorloupe::python
