// A part is `as_strided(t, {n}, {1}, offset).to(kCPU)`, by the functions that libtorch_cpu exports for each
// operator. A tensor is passed as the address of its one pointer, and returned through a first argument.
#include "core/libraries/torch/host_copy.h"

#include "core/adapters/kit/arrays.h"
#include "core/target/device/device_buffer.h"

namespace tensorloupe::torch {
namespace {

// Each name ends in the optional of its release: the standard one, or before 2.2 that of c10.
constexpr std::string_view kAsStrided =
    "_ZN2at4_ops10as_strided4callERKNS_6TensorEN3c108ArrayRefINS5_6SymIntEEES8_";
constexpr std::string_view kToDevice =
    "_ZN2at4_ops9to_device4callERKNS_6TensorEN3c106DeviceENS5_10ScalarTypeEbb";

// The thread's modes would see the operators: autocast, a tracer, a dispatch mode, autograd's counter.
void suspend_modes(ProgramCalls& calls) {
  // A guard starts with the address of the thread's two sets of keys, in which zeros stand for the defaults.
  const Address guard = calls.place({0, 0});
  const std::uint64_t had_gradients =
      calls.run({{calls.to("_ZN3c104impl23ExcludeDispatchKeyGuardC1ENS_14DispatchKeySetE", guard, 0),
                  calls.to("_ZN3c108GradMode10is_enabledEv")}})[1];
  constexpr std::array<std::byte, 2 * kWord> kDefaults{};
  const Address keys = calls.memory().read_pointer(guard);
  calls.preserve({keys, kDefaults.size()});
  calls.write(keys, kDefaults);
  calls.defer(calls.to("_ZN3c108GradMode11set_enabledEb", had_gradients & 1));
  calls.run(calls.to("_ZN3c108GradMode11set_enabledEb", 0));
}

// What ~Tensor does, which is not exported. The second of a TensorImpl's virtual functions deletes it.
void release(ProgramCalls& calls, Address impl, const Header& header, std::vector<ProgramCall>& cleanup) {
  if (impl.is_null()) return;
  Memory& memory = calls.memory();
  const std::uint64_t count = memory.read_unsigned(impl + kWord, 4);
  if (count > 1) {
    const auto fewer = static_cast<std::uint32_t>(count - 1);
    return calls.write(impl + kWord, std::as_bytes(std::span(&fewer, 1)));
  }
  calls.write(impl + kWord, std::vector<std::byte>(header.counts_end - kWord));
  cleanup.emplace_back(memory.read_pointer(memory.read_pointer(impl) + kWord), impl);
}

class TensorOnDevice final : public DeviceBuffer {
 public:
  TensorOnDevice(Description description, Header header, std::int64_t item_size)
      : DeviceBuffer(description), header_(std::move(header)), item_size_(item_size) {}

  std::vector<ProgramCall> copy(ProgramCalls& calls, std::span<Transfer> transfers) override {
    calls.once("torch", [&] { suspend_modes(calls); });
    // For each transfer, its view and then its copy.
    const Address results = calls.place(std::vector<std::uint64_t>(2 * transfers.size()));
    std::vector<ProgramCall> list;
    for (std::int64_t i = 0; i < std::ssize(transfers); ++i)
      add_calls(calls, transfers[i].source, results + (2 * i * kWord), list);
    std::vector<ProgramCall> cleanup;
    const auto release_all = [&] {
      for (std::int64_t i = 2 * std::ssize(transfers); i-- > 0;)
        release(calls, calls.memory().read_pointer(results + (i * kWord)), header_, cleanup);
    };
    try {
      calls.run(list);
      for (std::int64_t i = 0; i < std::ssize(transfers); ++i)
        transfers[i].place = place_in(calls, results + (((2 * i) + 1) * kWord), transfers[i].source);
    } catch (const Error&) {
      release_all();
      attempt([&] { calls.run(cleanup); });
      throw;
    }
    release_all();
    return cleanup;
  }

 private:
  // In elements of the storage.
  std::int64_t first_of(Range source) const {
    return static_cast<std::int64_t>(source.begin.value - description().extent.begin.value) / item_size_;
  }
  std::int64_t count_of(Range source) const {
    return first_of({source.end() + (item_size_ - 1)}) - first_of(source);
  }

  void add_calls(ProgramCalls& calls, Range source, Address results, std::vector<ProgramCall>& list) const {
    const auto newer = calls.find(std::string(kToDevice) + "St8optionalINS5_12MemoryFormatEE");
    Address tensor = calls.place({description().owner.value});
    if (!description().is_indivisible) {
      const auto first = static_cast<std::uint64_t>(first_of(source));
      const Address length = calls.place({static_cast<std::uint64_t>(count_of(source)), 1});
      list.push_back(calls.to(std::string(kAsStrided) + (newer ? "St8optionalIS7_E" : "NS5_8optionalIS7_EE"),
                              results, tensor, length, 1, length + kWord, 1,
                              newer ? calls.place({first, 1}) : calls.place({1, first})));
      tensor = results;
    }
    // The CPU with no index; a blocking copy; an optional that holds MemoryFormat::Contiguous, which is 0.
    constexpr int kCpu = 0xff00;
    list.emplace_back(
        newer ? *newer : calls.function(std::string(kToDevice) + "NS5_8optionalINS5_12MemoryFormatEEE"),
        results + kWord, tensor, kCpu, header_.scalar_type, 0, 1, newer ? 0x100 : 1);
  }

  Address place_in(ProgramCalls& calls, Address result, Range source) const {
    Memory& memory = calls.memory();
    const std::optional<Header> copy =
        read_header({memory.shared_from_this(), &calls.debugger()}, memory.read_pointer(result), nullptr);
    const Shape shape = description().is_indivisible ? header_.sizes : Shape{count_of(source)};
    const auto is_packed = [&] {
      const Axes axes = strided_axes(shape, copy->strides, 1);
      return TensorView(nullptr, copy->data, dtype_named("uint8"), axes).is_contiguous(Order::C);
    };
    if (!copy || copy->device_type != 0 || copy->scalar_type != header_.scalar_type || copy->sizes != shape ||
        !is_packed()) {
      throw Error(ErrorKind::Unsupported, "its device gave a copy that is not like it",
                  "look at the result of cpu() in the program");
    }
    const std::uint64_t skipped = (source.begin.value - description().extent.begin.value) % item_size_;
    return copy->data + ((copy->storage_offset * item_size_) + static_cast<std::int64_t>(skipped));
  }

  Header header_;
  std::int64_t item_size_;
};

}  // namespace

std::shared_ptr<Memory> storage_on_device(const Value& object, Address impl, const Header& header,
                                          const Dtype& dtype) {
  const Range extent{header.data, header.storage_bytes / dtype.byte_size * dtype.byte_size};
  return copied_memory(
      object, std::make_shared<TensorOnDevice>(DeviceBuffer::Description{impl, extent, false, false}, header,
                                               dtype.byte_size));
}

Tensor whole_on_device(const Value& object, Address impl, const Header& header, const Dtype& dtype) {
  const Range extent{BufferMemory::kStart,
                     checked_multiply(element_count(object, header.sizes), dtype.byte_size)};
  const std::shared_ptr<Memory> memory = copied_memory(
      object, std::make_shared<TensorOnDevice>(DeviceBuffer::Description{impl, extent, true, false}, header,
                                               dtype.byte_size));
  return checked_tensor(object, memory, extent.begin, {&dtype, std::nullopt}, header.sizes,
                        packed_strides(header.sizes, Order::C));
}

}  // namespace tensorloupe::torch
