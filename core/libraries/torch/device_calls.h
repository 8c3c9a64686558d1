#pragma once

#include <unordered_map>

#include "core/libraries/torch/device_record.h"

namespace tensorloupe::torch {

// The agent's way with calls that a device has a part in. The device reduces each output to one number, and
// the call waits in a batch, which keeps its tensors. The numbers of a batch are read together. Only the
// operands of a call that does not pass are copied, and the judge then sees it as it would have at the time.
//
// No lock of the agent is held while PyTorch runs, since that may wait for Python's.
class DeviceCalls {
 public:
  using Role = DeviceRecord::Role;

  // It names the operation first, as it may throw.
  using Read = FunctionRef<DeviceRecord::Finish(Operation&, const Scope&)>;

  DeviceCalls(PlainTensors& plain, Training& training) : plain_(plain), training_(training) {}

  // The functions around which a batch must be judged, or the device be left alone.
  static std::vector<std::string> marks();
  void add_sites(const LoadedCode& code, Coverage& coverage);

  // Before an operator runs, or afterwards if it writes to no argument; and at its end. They use
  // `call.state`.
  void begin(LiveCall& call, Read read);
  void end(LiveCall& call, bool has_returned);

  // Before a reader, and before a collective.
  void hand_over(LiveCall& call, Read read, Receiver receiver);
  void receive(LiveCall& call, Read read);

  // Before an operator that is not checked writes to those.
  void protect(LiveCall& call, FunctionRef<void(FunctionRef<bool(std::uint64_t impl)>)> each_written);

  // For a call with unwrapped tensors: whether their device makes it, inside one that needs no check.
  bool is_lazy_devices_own(LiveCall& call);

  bool has_batch() const { return has_batch_.load(std::memory_order_relaxed); }
  void judge_batch(LiveCall& call, const DeviceRecord* at_hand = nullptr);

  void after_fork();

  PlainTensors& plain() { return plain_; }
  DeviceOperators& operators() { return operators_; }
  bool is_capturing() const { return captures_ != 0; }
  Training& training() { return training_; }

 private:
  using Session = DeviceOperators::Session;
  class Turn;

  struct Batch {
    std::vector<std::unique_ptr<DeviceRecord>> records;
    std::unordered_map<std::uint64_t, std::vector<DeviceOperand*>> by_storage;
    std::vector<DeviceOperators::Stream> streams;
    bool fills_host = false;
    std::int64_t snapshot_bytes = 0;
    std::int64_t unweighed_bytes = 0;
  };

  void in_session(LiveCall& call, FunctionRef<void(Session&, const Scope&)> work);
  DeviceRecord* start(LiveCall& call, Read read, Role role);
  void save_from(LiveCall& call, const std::vector<DeviceOperand>& written, DeviceRecord* writer);
  void submit(LiveCall& call, DeviceRecord* record, bool is_urgent);
  bool add_to_batch(LiveCall& call, Session& session, std::unique_ptr<DeviceRecord> record);
  bool holds_too_much();
  static void read_magnitudes(Session& session, Batch& batch);
  static void read_extremes(Session& session, Batch& batch);
  void judge_in_turn(LiveCall& call, const DeviceRecord* at_hand);
  void watch_exit(LiveCall& call);

  PlainTensors& plain_;
  Training& training_;
  DeviceOperators operators_{plain_};
  LiveCopies copies_;
  std::unique_ptr<Batch> batch_;
  std::atomic<bool> has_batch_ = false;
  std::atomic<bool> is_turn_taken_ = false;
  std::atomic<bool> watches_exit_ = false;
  std::atomic<std::int64_t> captures_ = 0;

  // Such kernels write where they like, and torch.compile counts who holds a graph's memory.
  std::atomic<bool> has_compiled_kernels_ = false;
};

}  // namespace tensorloupe::torch
