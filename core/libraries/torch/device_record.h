#pragma once

#include "core/libraries/torch/device_operand.h"
#include "core/libraries/torch/training.h"

namespace tensorloupe::torch {

// One call that a device has a part in, with all that the judge may ask of it later.
struct DeviceRecord {
  using Session = DeviceOperators::Session;

  // It adds the results, given the word that the function has returned.
  using Finish = std::function<void(Operation&, std::uint64_t, const Scope&)>;
  enum class Role : std::uint8_t { Operator, Reader, Collective };

  // Each needs the Operation's tensors of its side, and throws for one that is of no known kind.
  void add_inputs(const PlainTensors& plain);
  void add_outputs(const PlainTensors& plain);

  // Has the device find the greatest magnitude in each tensor that is to be tested.
  void reduce(Session& session, Training& training, const Scope& scope);

  // Where and when it is. Returns false if only the thread itself can tell, while it is there.
  bool locate(LiveCall& call, Training& training, const Scope& scope);

  // Once the magnitudes are read. False if the judge must see it, which takes `fetch` and then `judge`.
  bool passes(LiveCall& call, Training& training);
  void fetch(Session& session, LiveCopies& copies);
  void judge(Tracer& tracer, Training& training, bool is_at_hand);

  void for_each_operand(FunctionRef<void(DeviceOperand&)> visit);

  Role role = Role::Operator;
  Receiver receiver = Receiver::Program;  // Of a reader.
  Operation operation;
  Finish finish;
  std::optional<Error> failure;  // Why it is not checked.
  std::vector<DeviceOperand> inputs;
  std::vector<DeviceOperand> outputs;
  std::vector<DeviceOperand> gradients;  // Of the parameters among those. They serve the history.

  std::optional<CallStacks::Position> position;
  std::vector<Address> return_addresses;  // Only without Python, as they take long to find.
  Progress progress;
};

}  // namespace tensorloupe::torch
