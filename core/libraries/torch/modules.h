#pragma once

#include <deque>
#include <map>

#include "core/cpython/frames.h"

// Python's nn.Module objects, and their paths.
namespace tensorloupe::torch {

// The class, from the globals of any of those frames. Absent if they do not lead to it yet.
std::optional<python::Object> module_class_in(const std::vector<python::Frame>& frames);

bool is_module(const python::Object& object, const python::Release& release);

// All that named_modules() gives for one module.
class ModuleTree {
 public:
  ModuleTree(const python::Object& root, const python::Release& release);

  Address root() const { return modules_.front().address; }
  std::size_t size() const { return modules_.size(); }

  // Absent unless the root had that module, and still has it in the same place.
  std::optional<std::string> path_of(Address module, const Scope& scope) const;

  // With the address of each module, and of each parameter's c10::TensorImpl.
  void add_paths(std::map<Address, std::string>& paths, const Scope& scope) const;

 private:
  struct Entry {
    Address address;
    std::size_t parent;
    std::string key;
    std::string path;
  };

  void add(const python::Object& module, Entry entry, int depth);

  python::Release release_;
  std::vector<Entry> modules_;
  std::map<Address, std::size_t> positions_;
};

// Remembers the trees of the latest models.
class ModulePaths {
 public:
  // `calls` are the modules that are running, from the outermost on. The path is that of the last which the
  // first holds: a loss may be made on the spot.
  std::optional<std::string> path_of(const std::vector<Address>& calls, const Scope& scope,
                                     const python::Release& release);

 private:
  std::deque<ModuleTree> trees_;
};

}  // namespace tensorloupe::torch
