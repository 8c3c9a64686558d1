#include "core/libraries/torch/device_operand.h"

#include "core/tensor/layout.h"

namespace tensorloupe::torch {

std::optional<Fault> DeviceCopy::read(Address address, std::span<std::byte> destination) {
  if (!range().contains({address, std::ssize(destination)})) return Fault{address};
  std::copy_n(bytes_.begin() + static_cast<std::int64_t>(address.value - start_.value), destination.size(),
              destination.begin());
  return std::nullopt;
}

void DeviceCopy::put(Address address, std::span<const std::byte> source) {
  const std::uint64_t begin = std::max(address, start_).value;
  const std::uint64_t end = std::min(address + std::ssize(source), range().end()).value;
  if (begin < end) std::memcpy(&bytes_[begin - start_.value], &source[begin - address.value], end - begin);
}

void DeviceCopy::update(const DeviceCopy& newer) { put(newer.start_, newer.bytes_); }

void LiveCopies::fill(DeviceCopy& fresh, std::uint64_t storage) const {
  for (const auto& [known, its_storage] : copies_) {
    if (const auto other = known.lock(); other && its_storage == storage) fresh.update(*other);
  }
}

void LiveCopies::add(const std::shared_ptr<DeviceCopy>& copy, std::uint64_t storage) {
  std::erase_if(copies_, [&](const auto& entry) {
    const std::shared_ptr<DeviceCopy> other = entry.first.lock();
    if (!other || !other->range().overlaps(copy->range())) return !other;
    entry.second == storage ? other->update(*copy) : other->clear();
    return entry.second != storage;
  });
  copies_.emplace_back(copy, storage);
}

DeviceOperand::DeviceOperand(const PlainTensors& plain, Address object)
    : impl(plain.inside_transforms(object.value)), kind(plain.kind_of(impl)) {
  if (kind == PlainTensors::Kind::Undefined) return;
  if (kind == PlainTensors::Kind::Unknown || !plain.read(impl, kind, live))
    throw Error(ErrorKind::Unsupported, "on a device, only dense tensors of up to 8 axes are checked", "");
  device = plain.device_of(impl);
  storage = plain.storage_of(impl);
  storage_range = plain.storage_range(impl, kind);
}

void DeviceOperand::copy_from_host() {
  copy = std::make_shared<DeviceCopy>(range().begin, std::vector(live.bytes(), live.bytes() + range().size));
}

LiveTensor DeviceOperand::copy_now(Session& session) {
  if (LiveCopies others; live.is_on_device) {
    keep(session, others, true);
    fetch(session, others);
    held = nullptr;
  } else {
    copy_from_host();
  }
  if (loss) throw Error(*loss);
  LiveTensor on_host = live;
  on_host.data = reinterpret_cast<std::uintptr_t>(copy->bytes().data());
  on_host.is_on_device = false;
  return on_host;
}

void DeviceOperand::keep(Session& session, LiveCopies& copies, bool is_written) {
  constexpr std::int64_t kSmall = 256;
  const auto [start, extent] = range();
  const std::int64_t size = extent == 0 ? 1 : live.dtype->byte_size;
  if (extent == 0 || (!live.is_on_device && !is_written && extent <= kSmall)) {
    copy_from_host();
    live.is_on_device = true;  // So nothing reads there once it may be freed.
    return;
  }
  try {
    if (kind != PlainTensors::Kind::Lazy) {
      held = session.flat(impl, static_cast<std::int64_t>(start.value - storage_range.begin.value) / size,
                          extent / size);
      return;
    }
    // Only its elements can be had, and not what lies between them.
    const std::vector<std::byte> values = session.fetch(impl);
    if (std::ssize(values) != live.byte_count())
      throw Error(ErrorKind::Unsupported, "its device gives a copy of another shape", "");
    copy = std::make_shared<DeviceCopy>(start, std::vector<std::byte>(extent));
    const TensorView view = open().view;
    if (view.is_contiguous(Order::C)) {
      copy->put(start, values);
    } else {
      copies.fill(*copy, storage);
      for (std::int64_t i = 0; i < view.element_count(); ++i)
        copy->put(address_of(view, i), std::span(values).subspan(i * size, size));
    }
    if (!is_overwritten) copies.add(copy, storage);
  } catch (const Error& error) {
    loss = error;
  }
}

// A sharded model frees the storages of tensors that live on.
void DeviceOperand::require_in_place(const PlainTensors& plain) const {
  const Range now = plain.storage_range(held->impl, kind);
  if (!is_snapshot && (now.begin != storage_range.begin || !now.contains(range())))
    throw Error(ErrorKind::Freed, "its storage was resized before it could be copied",
                "--immediate copies it at once");
}

void DeviceOperand::snapshot(Session& session, const std::vector<DeviceOperand*>& operands) {
  const auto lose = [](DeviceOperand& operand, const Error& error) {
    operand.loss = error, operand.held = nullptr;
  };
  // The output of one operation is often the input of the next.
  std::map<std::tuple<Address, std::int64_t, const Dtype*>, DeviceOperand*> distinct;
  const auto twin_of = [&](DeviceOperand* one) {
    return distinct.try_emplace({one->range().begin, one->range().size, one->live.dtype}, one).first->second;
  };
  std::vector<DeviceOperand*> originals;
  for (DeviceOperand* const operand : operands) {
    try {
      operand->require_in_place(session.plain());
      if (twin_of(operand) == operand) originals.push_back(operand);
    } catch (const Error& error) {
      lose(*operand, error);
    }
  }
  const auto join = [&](std::span<const std::size_t> positions, const std::vector<std::uint64_t>& alike) {
    try {
      const DeviceOperators::Held all = session.joined(alike);
      for (std::int64_t next = 0; const std::size_t position : positions) {
        DeviceOperand& one = *originals[position];
        one.held = all;
        one.first = std::exchange(next, next + (one.range().size / one.live.dtype->byte_size));
      }
    } catch (const Error& error) {
      for (const std::size_t position : positions) lose(*originals[position], error);
    }
  };
  session.for_each_alike(mapped(originals, [](const DeviceOperand* one) { return one->held->impl; }), join);
  for (DeviceOperand* const operand : operands) {
    const DeviceOperand& twin = operand->loss ? *operand : *twin_of(operand);
    std::tie(operand->held, operand->first, operand->loss) = std::tuple(twin.held, twin.first, twin.loss);
    operand->is_snapshot = true;
  }
}

DeviceOperators::Held DeviceOperand::kept(Session& session) const {
  require_in_place(session.plain());
  return is_snapshot ? session.flat(held->impl, first, range().size / live.dtype->byte_size) : held;
}

void DeviceOperand::fetch(Session& session, LiveCopies& copies) {
  if (!held) return;
  try {
    copy = std::make_shared<DeviceCopy>(range().begin, session.fetch(kept(session)->impl));
    if (!is_overwritten) copies.add(copy, storage);
  } catch (const Error& error) {
    loss = error;
  }
}

Tensor DeviceOperand::open() const {
  if (kind == PlainTensors::Kind::Undefined) throw Error(ErrorKind::Undefined, "the tensor is undefined", "");
  if (loss) throw Error(*loss);
  // Without a copy, it still says where it is.
  Tensor tensor{{copy ? copy : std::make_shared<DeviceCopy>(Address{}, std::vector<std::byte>()),
                 {live.data},
                 *live.dtype,
                 axes_of(live)}};
  tensor.device = device_name(device);
  if (is_overwritten) tensor.note = "a copy from before the operation, which has overwritten it";
  return tensor;
}

}  // namespace tensorloupe::torch
