#pragma once

#include "core/adapters/adapter.h"
#include "core/format/json_parts.h"
#include "core/host/stack_frame.h"
#include "core/operations/location.h"

// One call of a library's operator, as an engine hands it to the judge.
namespace tensorloupe {

struct OperationTensor {
  std::string label;  // "self", "src0"; or empty.

  // It serves until the program goes on from the stop at which the operation is checked. It throws
  // ErrorKind::Undefined for an optional tensor that is absent.
  std::function<Tensor(const Scope&)> open;

  // An operation on lists is several side by side, and this says which. Absent for a tensor of all of them.
  std::optional<std::int64_t> member;

  // Of an input whose memory an output takes: where it was. `open` then gives a copy, or throws.
  std::optional<Range> overwritten;

  // Whether it is a weight of the model, or a view of one, and so no mask. Null if the library cannot tell.
  std::function<bool(const Scope&)> is_parameter;

  // The allocation that it is a part of. Null if the library cannot tell.
  std::function<Range(const Scope&)> storage;

  bool may_be_freed = false;  // By the operation. Then it is treated as if it were overwritten.
  bool is_in_place = false;   // Of an output: the operation was given it to write to.
  Address object;             // The library's own, if it wants to hear of an output's range.

  // For one of which there is no copy.
  void lose(Range range);
};

// All that is known of a tensor of floats that has stayed on its device. A NaN in it makes both ends NaN.
struct Extremes {
  Range range;
  const Dtype* dtype;
  double least;
  double greatest;
};

// The meaning of a loss scaler's look at the gradients, after which it skips the step if any is bad.
inline constexpr std::string_view kUnscale = "unscale";

// The op of a module's output in a trace.
inline constexpr const char* kModuleOp = "module";

// Who takes values out of the operations that are checked.
enum class Receiver : std::uint8_t {
  Loss,  // A backward pass starts from them.
  Program,
  Greatest,  // These two give only an index.
  Least,
  Comparison,
  Caller,  // Of a graph, who gets all that this has left.
};

struct Operation {
  std::string op;       // "aten::log", "MUL_MAT"
  std::string name;     // Of its node, or empty.
  std::string meaning;  // What it does, in the words of core/operations/meaning.cpp. Case and _ do not count.
  std::string type_name;  // Of its tensors.
  std::string note;
  std::vector<OperationTensor> inputs;
  std::vector<OperationTensor> outputs;

  // The numbers that one which fills or moves may write, besides its inputs. If they are not known, any
  // constant is taken to be meant.
  std::optional<std::vector<double>> constants;

  // Operations inside it may have been checked, and have then spoken for what they made.
  bool has_inner_operations = false;

  // Under --verify, its library's shortcuts verify it, or count it as not verified.
  bool is_verifiable = false;

  // Under --save-case: what else it takes to repeat it.
  struct Recipe {
    json::Json arguments;                 // An object.
    std::vector<OperationTensor> others;  // Saved by their labels.

    // A script that repeats the call, from what case.json has. It may be null.
    std::string (*script)(const json::Json& description) = nullptr;
  };
  std::optional<Recipe> recipe;

  // Where the library knows that better than the thread's stack does, or else null. They serve as long as its
  // tensors do. The second takes the shape of the output and an index in it.
  std::function<ModelLocation()> locate;
  std::function<std::optional<std::int64_t>(const Shape& shape, const Shape& index)> token_position;
  std::optional<std::int64_t> step;

  // Under --modules: the module whose output this gives.
  struct Module {
    std::string name;
    std::int64_t head_size = 0;  // Of a projection whose heads a converter may have interleaved.
  };
  std::optional<Module> recorded_module;

  // Who asked for it. If it is empty, that is the thread of the stop.
  std::vector<StackFrame> callers;
};

}  // namespace tensorloupe
