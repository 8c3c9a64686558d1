#pragma once

#include <map>

#include "core/libraries/ggml/node_operation.h"

// What a graph tells of its nodes: their step, their layers and their tokens, as llama.cpp builds it.
namespace tensorloupe::ggml {

// One graph. It is read as it begins, since its inputs' memory is reused.
struct Evaluation {
  std::int64_t step = 0;
  Address graph;
  Shape positions;  // Of its tokens.
  Shape kept;       // Those of the tokens for which the last layer goes on.
  std::map<Address, Operation::Module> modules;
};

// Adds all that to the operation of one of its nodes. `evaluation` may be null.
void add_location(Operation& operation, Address node, const std::shared_ptr<const Evaluation>& evaluation,
                  const Scope& scope);

class Evaluations {
 public:
  explicit Evaluations(const OpNames& names) : names_(names) {}

  void add_sites(const LoadedCode& code, Coverage& coverage);

  // For a graph that a backend is given. It is a part of the scheduler's, if the thread is in that.
  std::shared_ptr<const Evaluation> enter_part(Address graph, Tracer& tracer,
                                               const OpenNode& open = open_node);

  // The thread's latest, or null.
  std::shared_ptr<const Evaluation> of(std::int64_t thread) const;

 private:
  struct Latest {
    std::shared_ptr<const Evaluation> evaluation;
    bool is_scheduled = false;
  };

  std::shared_ptr<const Evaluation> read(Address graph, Tracer& tracer, const OpenNode& open);
  const std::string& op_of(Address node, const Scope& scope);
  void find_modules(const std::vector<Address>& nodes, const Scope& scope, Evaluation& evaluation);

  const OpNames& names_;
  std::map<std::int64_t, std::string> ops_;  // By their codes.
  std::map<std::int64_t, Latest> latest_;    // By thread.
  std::int64_t begun_ = 0;
  bool is_warming_up_ = false;
};

std::vector<Address> nodes_in(const Scope& scope, Address graph);

}  // namespace tensorloupe::ggml
