#include "core/libraries/torch/modules.h"

#include <algorithm>
#include <ranges>

#include "core/cpython/names.h"
#include "core/libraries/torch/compiled.h"

namespace tensorloupe::torch {
namespace {

using python::Object;

std::optional<Object> dict_named(const char* name, const Object& module, const python::Release& release) {
  const std::optional<Address> found = python::Lookup(release, std::string(name)).in_instance(module);
  return found && module.other(*found).is_a("dict") ? std::optional(module.other(*found)) : std::nullopt;
}

// A module or a parameter may be None.
void for_each_part(const char* name, const Object& module, const python::Release& release,
                   const std::function<void(const std::string& key, const Object& part)>& visit) {
  const std::optional<Object> dict = dict_named(name, module, release);
  if (!dict) return;
  python::for_each_in_order(*dict, release, [&](const Object& key, Address value) {
    if (!module.other(value).is_a("NoneType")) visit(python::text_of(key, release), module.other(value));
    return true;
  });
}

std::string path_under(const std::string& path, const std::string& key) {
  return path.empty() ? key : path + "." + key;
}

}  // namespace

std::optional<Object> module_class_in(const std::vector<python::Frame>& frames) {
  std::optional<Object> found;
  for (const python::Frame& frame : frames) {
    attempt([&] {
      const std::optional<Address> torch = found ? std::nullopt : frame.global("torch");
      if (!torch) return;
      const Scope& scope = frame.scope();
      found.emplace(scope, python::attribute(scope, python::attribute(scope, *torch, "nn"), "Module"));
    });
  }
  return found;
}

bool is_module(const Object& object, const python::Release& release) {
  return dict_named("_modules", object, release) && dict_named("_parameters", object, release);
}

ModuleTree::ModuleTree(const Object& root, const python::Release& release) : release_(release) {
  add(root, {root.address()}, 0);
}

void ModuleTree::add(const Object& module, Entry entry, int depth) {
  constexpr int kDeepest = 128;
  constexpr std::size_t kMostModules = 1 << 18;
  const std::size_t position = modules_.size();
  if (depth == kDeepest || position == kMostModules || !positions_.emplace(entry.address, position).second)
    return;
  modules_.push_back(std::move(entry));
  for_each_part("_modules", module, release_, [&](const std::string& key, const Object& child) {
    add(child, {child.address(), position, key, path_under(modules_[position].path, key)}, depth + 1);
  });
}

std::optional<std::string> ModuleTree::path_of(Address module, const Scope& scope) const {
  const auto found = positions_.find(module);
  if (found == positions_.end()) return std::nullopt;
  bool is_in_place = true;
  const bool was_read = attempt([&] {
    const Object any(scope, root());
    for (std::size_t at = found->second; at != 0 && is_in_place; at = modules_[at].parent) {
      const Entry& entry = modules_[at];
      const auto siblings = dict_named("_modules", any.other(modules_[entry.parent].address), release_);
      is_in_place = siblings && python::Lookup(release_, entry.key).in_dict(*siblings) == entry.address;
    }
  });
  return was_read && is_in_place ? std::optional(modules_[found->second].path) : std::nullopt;
}

void ModuleTree::add_paths(std::map<Address, std::string>& paths, const Scope& scope) const {
  for (const Entry& entry : modules_) {
    paths.emplace(entry.address, entry.path);
    for_each_part("_parameters", {scope, entry.address}, release_,
                  [&](const std::string& key, const Object& parameter) {
                    paths.emplace(scope.memory->read_pointer(tensor_field(parameter)),
                                  path_under(entry.path, key));
                  });
  }
}

std::optional<std::string> ModulePaths::path_of(const std::vector<Address>& calls, const Scope& scope,
                                                const python::Release& release) {
  constexpr std::size_t kMostTrees = 8;
  if (calls.empty()) return std::nullopt;
  const Object root(scope, calls.front());
  if (root.looks_freed()) return std::nullopt;
  if (const auto known = std::ranges::find(trees_, root.address(), &ModuleTree::root);
      known != trees_.end()) {
    if (auto path = known->path_of(calls.back(), scope)) return path;
    trees_.erase(known);
  }
  if (trees_.size() == kMostTrees) trees_.pop_front();
  const ModuleTree& tree = trees_.emplace_back(root, release);
  for (const Address module : std::views::reverse(calls)) {
    if (auto path = tree.path_of(module, scope)) return path;
  }
  return std::nullopt;
}

}  // namespace tensorloupe::torch
