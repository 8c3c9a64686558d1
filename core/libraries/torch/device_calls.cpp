#include "core/libraries/torch/device_calls.h"

#include <bit>
#include <chrono>
#include <thread>

namespace tensorloupe::torch {
namespace {

constexpr std::size_t kMostRecords = 512;

// On the device: what a batch keeps that the program has freed; what is copied before one operator writes to
// it; and of that operator's own inputs, what is copied in any case.
constexpr std::int64_t kMostHeldBytes = 512 << 20;
constexpr std::int64_t kMostSnapshotBytes = 128 << 20;
constexpr std::int64_t kLeastSnapshotBytes = 8 << 20;

std::int64_t bytes_of(const std::vector<DeviceOperand*>& operands) {
  std::int64_t bytes = 0;
  for (const DeviceOperand* const operand : operands) bytes += operand->range().size;
  return bytes;
}

}  // namespace

// One thread at a time judges a batch or changes its records. That thread may be waiting for a lock that
// this one has, so this one does not wait for ever.
class DeviceCalls::Turn {
 public:
  explicit Turn(std::atomic<bool>& is_taken) : is_taken_(is_taken) {
    constexpr int kMostPauses = 20'000;
    for (int pauses = 0; !has_it_ && pauses < kMostPauses; ++pauses) {
      has_it_ = !is_taken.exchange(true, std::memory_order_acquire);
      if (!has_it_) std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }
  ~Turn() {
    if (has_it_) is_taken_.store(false, std::memory_order_release);
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  explicit operator bool() const { return has_it_; }

 private:
  std::atomic<bool>& is_taken_;
  bool has_it_ = false;
};

void DeviceCalls::in_session(LiveCall& call, FunctionRef<void(Session&, const Scope&)> work) {
  call.locked([&](const Scope& scope) {
    Session session(operators_, call, scope);
    work(session, scope);
  });
}

// Its outputs are those that it is given, so far.
DeviceRecord* DeviceCalls::start(LiveCall& call, Read read, Role role) {
  DeviceRecord* record = nullptr;
  watch_exit(call);
  call.locked([&](const Scope& scope) {
    record = new DeviceRecord{role};
    try {
      record->finish = read(record->operation, scope);
      if (captures_ != 0)
        throw Error(ErrorKind::Unsupported,
                    "it was called while a graph was captured, and a look would break that",
                    "run without graphs");
      if (!operators_.is_complete())
        throw Error(ErrorKind::Unsupported, "this PyTorch lacks a function that is needed to read its device",
                    "");
      record->add_inputs(plain_);
      record->add_outputs(plain_);
    } catch (const Error& error) {
      record->failure = error;
    }
  });
  if (record != nullptr && !record->failure) save_from(call, record->outputs, record);
  return record;
}

// Keeps the writer's inputs too, if there is one.
void DeviceCalls::save_from(LiveCall& call, const std::vector<DeviceOperand>& written, DeviceRecord* writer) {
  std::optional<Turn> turn;
  if (!written.empty()) turn.emplace(is_turn_taken_);
  bool must_judge = false;
  in_session(call, [&](Session& session, const Scope& /*scope*/) {
    std::unordered_multimap<std::uint64_t, Range> ranges;
    std::vector<DeviceOperand*> doomed;
    for (const DeviceOperand& target : written) ranges.emplace(target.storage, target.range());
    const auto is_written = [&](const DeviceOperand& operand) {
      const auto [first, last] = ranges.equal_range(operand.storage);
      return std::any_of(first, last,
                         [&](const auto& entry) { return entry.second.overlaps(operand.range()); });
    };
    for (auto at = ranges.begin(); batch_ && turn && *turn && at != ranges.end();
         at = ranges.equal_range(at->first).second) {
      const auto found = batch_->by_storage.find(at->first);
      if (found == batch_->by_storage.end()) continue;
      std::ranges::copy_if(found->second, std::back_inserter(doomed), [&](const DeviceOperand* one) {
        return one->is_view_of_storage() && is_written(*one);
      });
    }
    std::int64_t bytes = bytes_of(doomed);
    must_judge = bytes > kMostSnapshotBytes;
    if (must_judge) doomed.clear();

    const std::span<DeviceOperand> inputs =
        writer != nullptr ? std::span(writer->inputs) : std::span<DeviceOperand>();
    for (DeviceOperand& input : inputs) {
      input.is_overwritten = writer->role == Role::Operator && is_written(input);
      if (input.is_overwritten) bytes += input.range().size;
    }
    std::int64_t budget = bytes > kMostSnapshotBytes ? kLeastSnapshotBytes : bytes;
    for (DeviceOperand& input : inputs) {
      if (input.is_overwritten && input.range().size > budget) continue;
      input.keep(session, copies_, false);
      if (input.is_overwritten) budget -= input.range().size;
      if (input.is_overwritten && input.held) doomed.push_back(&input);
    }
    if (doomed.empty()) return;
    if (batch_) batch_->snapshot_bytes += bytes_of(doomed);
    DeviceOperand::snapshot(session, doomed);
  });
  if (must_judge) judge_in_turn(call, nullptr);
}

void DeviceCalls::protect(LiveCall& call,
                          FunctionRef<void(FunctionRef<bool(std::uint64_t impl)>)> each_written) {
  if (!has_batch() || captures_ != 0) return;
  std::vector<DeviceOperand> written;
  call.locked([&](const Scope& /*scope*/) {
    each_written([&](std::uint64_t impl) {
      if (plain_.kind_of(plain_.inside_transforms(impl)) == PlainTensors::Kind::OnDevice)
        attempt([&] { written.emplace_back(plain_, Address{impl}); });
      return true;
    });
  });
  if (!written.empty()) save_from(call, written, nullptr);
  call.locked([&](const Scope& /*scope*/) { std::vector<DeviceOperand>().swap(written); });
}

bool DeviceCalls::is_lazy_devices_own(LiveCall& call) {
  bool is = false;
  if (plain_.dense_key() != 0 && operators_.is_complete())
    in_session(call, [&](Session& session, const Scope& /*scope*/) { is = session.is_unwrapped(); });
  return is;
}

void DeviceCalls::begin(LiveCall& call, Read read) { call.state = start(call, read, Role::Operator); }

void DeviceCalls::end(LiveCall& call, bool has_returned) {
  auto* const record = static_cast<DeviceRecord*>(call.state);
  if (has_returned) return submit(call, record, false);
  call.locked([&](const Scope& /*scope*/) { delete record; });
}

// What reaches the program cannot be taken back.
void DeviceCalls::hand_over(LiveCall& call, Read read, Receiver receiver) {
  DeviceRecord* const record = start(call, read, Role::Reader);
  if (record != nullptr) record->receiver = receiver;
  submit(call, record, receiver == Receiver::Program);
}

// Another rank may report what this one sends, and the hunt then ends them all.
void DeviceCalls::receive(LiveCall& call, Read read) {
  submit(call, start(call, read, Role::Collective), true);
}

void DeviceCalls::submit(LiveCall& call, DeviceRecord* record, bool is_urgent) {
  if (record == nullptr) return;
  bool is_kept = false;
  if (!record->failure) {
    in_session(call, [&](Session& session, const Scope& scope) {
      try {
        if (record->finish) record->finish(record->operation, call.result(), scope);
        if (record->role == Role::Operator) {
          for (const OperationTensor& output : record->operation.outputs) plain_.learn(scope, output.object);
          record->add_outputs(plain_);
          for (DeviceOperand& output : record->outputs) output.keep(session, copies_, true);
        }
        record->reduce(session, training_, scope);
        is_urgent = !record->locate(call, training_, scope) || is_urgent;
      } catch (const Error& error) {
        record->failure = error;
        return;
      }
      is_kept = true;
      is_urgent = !add_to_batch(call, session, std::unique_ptr<DeviceRecord>(record)) || is_urgent;
    });
  }
  if (is_kept) return is_urgent ? judge_batch(call, record) : void();
  call.consult([&](Tracer& tracer) {
    if (record->failure) record->judge(tracer, training_, true);
  });
  call.locked([&](const Scope& /*scope*/) { delete record; });
}

// Returns whether the batch may wait for more.
bool DeviceCalls::add_to_batch(LiveCall& call, Session& session, std::unique_ptr<DeviceRecord> record) {
  std::vector<DeviceOperators::Stream> streams;
  bool may_wait = call.modes().may_lag && !has_compiled_kernels_;
  const auto is_on_host = [](const DeviceOperand& one) {
    return one.kind == PlainTensors::Kind::Plain && one.held;
  };
  const bool fills_host = std::ranges::any_of(record->outputs, is_on_host);
  record->for_each_operand([&](const DeviceOperand& operand) {
    may_wait = may_wait && !is_on_host(operand) && operand.kind != PlainTensors::Kind::Lazy;
    if (operand.kind == PlainTensors::Kind::OnDevice &&
        std::ranges::count(streams, operand.device, &DeviceOperators::Stream::device) == 0)
      may_wait = attempt([&] { streams.push_back(session.current_stream(operand.device)); }) && may_wait;
  });

  // From here on PyTorch is not called, so no other thread comes between.
  if (!batch_) {
    batch_ = std::make_unique<Batch>();
    has_batch_ = true;
    call.count_waiting(1);
  }
  Batch& batch = *batch_;
  batch.fills_host = batch.fills_host || fills_host;
  for (const DeviceOperators::Stream& stream : streams) {
    if (std::ranges::count(batch.streams, stream) == 0) batch.streams.push_back(stream);
  }
  record->for_each_operand([&](DeviceOperand& operand) {
    if (!operand.is_view_of_storage()) return;
    std::vector<DeviceOperand*>& views = batch.by_storage[operand.storage];
    if (views.empty()) batch.unweighed_bytes += operand.storage_range.size;
    views.push_back(&operand);
  });
  batch.records.push_back(std::move(record));
  return may_wait && batch.records.size() < kMostRecords && !holds_too_much();
}

// A storage's count of references follows its vtable pointer.
bool DeviceCalls::holds_too_much() {
  Batch& batch = *batch_;
  std::int64_t bytes = batch.snapshot_bytes;
  if (batch.unweighed_bytes < kMostHeldBytes / 8) return bytes > kMostHeldBytes;
  batch.unweighed_bytes = 0;
  for (const auto& [storage, views] : batch.by_storage) {
    const std::int64_t ours = std::ranges::count_if(views, &DeviceOperand::is_view_of_storage);
    if (ours != 0 && load<std::int32_t>(storage + kWord) <= ours) bytes += views.back()->storage_range.size;
  }
  return bytes > kMostHeldBytes;
}

// A copy waits for the current stream by itself. To wait for the whole device would be to wait for a
// collective, and so perhaps for what this thread has yet to send.
void DeviceCalls::read_magnitudes(Session& session, Batch& batch) {
  std::vector<DeviceOperand*> reduced;
  for (const auto& record : batch.records) {
    record->for_each_operand([&](DeviceOperand& operand) {
      if (operand.largest) reduced.push_back(&operand);
    });
  }
  try {
    for (const DeviceOperators::Stream& stream : batch.streams) {
      if (batch.fills_host || stream != session.current_stream(stream.device)) session.wait_for(stream);
    }
    const std::vector<double> numbers =
        session.numbers(mapped(reduced, [](const DeviceOperand* one) { return one->largest; }));
    for (std::size_t i = 0; i < reduced.size(); ++i) {
      reduced[i]->is_bad = !std::isfinite(numbers[i]);
      reduced[i]->has_nan = std::isnan(numbers[i]);
      if (!reduced[i]->is_bad) reduced[i]->live.largest = std::bit_cast<std::uint64_t>(numbers[i]);
    }
  } catch (const Error& error) {
    for (const auto& record : batch.records) record->failure = error;
  }
}

// An operation has them for all its floats, or for none.
void DeviceCalls::read_extremes(Session& session, Batch& batch) {
  std::vector<DeviceOperand*> reduced;
  std::vector<DeviceOperators::Held> ends;
  for (const auto& record : batch.records) {
    attempt([&] {
      const std::vector<DeviceOperand*> operands = record->operands_of_mask();
      const auto own = mapped(
          operands, [&](const DeviceOperand* one) { return session.extremes(one->kept(session)->impl); });
      reduced.insert(reduced.end(), operands.begin(), operands.end());
      for (const auto& both : own) ends.insert(ends.end(), both.begin(), both.end());
    });
  }
  attempt([&] {
    const std::vector<double> numbers = session.numbers(ends);
    for (std::size_t i = 0; i < reduced.size(); ++i)
      reduced[i]->extremes = {reduced[i]->range(), reduced[i]->live.dtype, numbers[2 * i],
                              numbers[(2 * i) + 1]};
  });
}

void DeviceCalls::judge_batch(LiveCall& call, const DeviceRecord* at_hand) {
  if (!has_batch() && !is_turn_taken_) return;
  if (const Turn turn(is_turn_taken_); turn) judge_in_turn(call, at_hand);
}

void DeviceCalls::judge_in_turn(LiveCall& call, const DeviceRecord* at_hand) {
  if (!has_batch() || captures_ != 0) return;
  Batch* batch = nullptr;
  in_session(call, [&](Session& session, const Scope& /*scope*/) {
    batch = batch_.release();
    has_batch_ = false;
    read_magnitudes(session, *batch);
    if (call.needs_only_finiteness()) read_extremes(session, *batch);
  });
  if (batch == nullptr) return;
  for (const std::unique_ptr<DeviceRecord>& record : batch->records) {
    if (!call.is_hunting() || record->passes(call, training_) || record->passes_as_mask(call, training_))
      continue;
    if (!record->failure)
      in_session(call, [&](Session& session, const Scope& /*scope*/) { record->fetch(session, copies_); });
    call.consult([&](Tracer& tracer) { record->judge(tracer, training_, record.get() == at_hand); });
    call.locked([&](const Scope& /*scope*/) { *record = {}; });
  }
  in_session(call, [&](Session& /*session*/, const Scope& /*scope*/) {
    call.count_waiting(-1);
    delete batch;
  });
}

// The parent's tensors are not the child's to release.
void DeviceCalls::after_fork() {
  std::ignore = batch_.release();  // NOLINT(bugprone-unused-return-value)
  operators_.leak_unused();
  has_batch_ = is_turn_taken_ = false;
  captures_ = 0;
}

}  // namespace tensorloupe::torch
