#pragma once

#include <deque>

#include "core/cpython/frames.h"
#include "core/cpython/parts.h"

namespace tensorloupe::python {

// Finds the tensors under some objects, each once, by its shortest path: "model.blocks[1].weight".
class TensorSearch {
 public:
  struct Reach {
    int steps;           // Of attributes and items. The parts of a library's container cost none.
    std::int64_t parts;  // Of one object.
    std::int64_t total;
    bool takes_gradients = false;
    bool takes_addresses = false;  // For an object that has no name, its address starts the path.
  };

  // The search ends once it returns false. Its `read` throws if the tensor cannot be read.
  using Visitor = std::function<bool(const std::string& path, const std::function<Tensor()>& read)>;

  TensorSearch(const Release& release, Reach reach, Visitor visitor)
      : release_(release), reader_(release), reach_(reach), visitor_(std::move(visitor)) {}

  void add(const Object& object, const std::string& path);

  // Its variables. `path_of` may give one another path than its name.
  using Naming = std::function<std::string(const std::string& name, Address object)>;
  void add(const Frame& frame, const Naming& path_of = nullptr);

  // Searches what was added. A dict's key that is no str or int goes by its own path, which `name_of_key` is
  // asked for first.
  void run(const std::function<std::string(Address key)>& name_of_key = nullptr);

  // Empty unless the search has come to it.
  std::string path_of(Address object) const;

  // The objects that were not searched to their end.
  const std::vector<std::string>& unsearched() const { return unsearched_; }

 private:
  struct Step {
    Object object;
    std::string path;
    int depth = 0;
    Address key;  // Then `path` is that of the dict.
    bool is_root = false;
  };

  bool may_lead_to_tensors(const Object& object, bool is_root);
  void visit(const Step& step);
  void add_parts(const Step& step);
  bool report(const Object& object, const std::string& path, Part part);

  const Release& release_;
  PartReader reader_;
  Reach reach_;
  Visitor visitor_;
  bool is_done_ = false;
  std::int64_t count_ = 0;
  std::deque<Step> waiting_;  // By depth.
  std::vector<Step> keyed_;   // These wait until their keys have paths.
  std::map<Address, std::string> paths_;
  std::vector<std::string> unsearched_;
};

}  // namespace tensorloupe::python
