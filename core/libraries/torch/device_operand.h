#pragma once

#include "core/libraries/torch/device_operators.h"

namespace tensorloupe::torch {

// Bytes that were fetched from a device, at the addresses that they have there.
class DeviceCopy final : public Memory {
 public:
  DeviceCopy(Address start, std::vector<std::byte> bytes)
      : Memory({}), start_(start), bytes_(std::move(bytes)) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override;
  std::shared_ptr<Memory> open(Range /*range*/, OpenRequest& /*opening*/) override {
    return shared_from_this();
  }

  // Takes what that has at the addresses of both.
  void update(const DeviceCopy& newer);
  void put(Address address, std::span<const std::byte> source);
  void clear() { std::ranges::fill(bytes_, std::byte{0}); }

  std::span<const std::byte> bytes() const { return bytes_; }
  Range range() const { return {start_, std::ssize(bytes_)}; }

 private:
  Address start_;
  std::vector<std::byte> bytes_;
};

// The judge keeps views of tensors with bad values, and expects to see there what the device has later. What
// has gone, and left its memory to another storage, shows as zeros.
class LiveCopies {
 public:
  void fill(DeviceCopy& fresh, std::uint64_t storage) const;
  void add(const std::shared_ptr<DeviceCopy>& copy, std::uint64_t storage);

 private:
  std::vector<std::pair<std::weak_ptr<DeviceCopy>, std::uint64_t>> copies_;
};

// One tensor of an operation that a device has a part in, as it was then.
struct DeviceOperand {
  using Session = DeviceOperators::Session;

  // Throws unless it is of a known kind.
  DeviceOperand(const PlainTensors& plain, Address object);

  // Of an undefined one, it is empty.
  Range range() const { return {{live.data}, live.dtype == nullptr ? 0 : live.extent()}; }
  bool needs_reduction() const {
    return kind == PlainTensors::Kind::OnDevice && range().size != 0 && !live.dtype->is_integer();
  }
  bool is_view_of_storage() const { return held && !is_snapshot; }

  // While the tensor lives: makes its values outlast that. What is small and on the host is copied, and so is
  // what is lazy.
  void keep(Session& session, LiveCopies& copies, bool is_written);

  // Gives those that are views of their storages a copy on the device, before something writes there.
  static void snapshot(Session& session, const std::vector<DeviceOperand*>& operands);

  // All its extent, on one axis. Throws if that is gone.
  DeviceOperators::Held kept(Session& session) const;

  // Afterwards it has a copy, or is lost.
  void fetch(Session& session, LiveCopies& copies);

  // Both steps at once, wherever it is. Returns the copy, or throws.
  LiveTensor copy_now(Session& session);

  Tensor open() const;

  std::uint64_t impl;  // It may be gone.
  PlainTensors::Kind kind;
  LiveTensor live;
  std::uint16_t device = 0;
  std::uint64_t storage = 0;
  Range storage_range;

  DeviceOperators::Held held;  // One axis, with the operand's extent from `first` on.
  std::int64_t first = 0;
  bool is_snapshot = false;
  bool is_overwritten = false;  // By its own operation.
  std::shared_ptr<DeviceCopy> copy;
  std::optional<Error> loss;

  DeviceOperators::Held largest;  // It becomes that of `live`, or else sets `is_bad`.
  bool is_bad = false;
  bool has_nan = false;
  std::optional<Extremes> extremes;
  std::optional<RangeHistory::Subject> subject;

 private:
  void copy_from_host();
  void require_in_place(const PlainTensors& plain) const;
};

}  // namespace tensorloupe::torch
