// A result in memory takes the first register. An optional that is all zeros is absent in every release, and
// an ArrayRef is a pointer and a length.
#include "core/libraries/torch/device_operators.h"

#include <bit>

#include "core/adapters/kit/rtti.h"
#include "core/libraries/torch/unboxed.h"
#include "core/scan/engine/gather.h"

namespace tensorloupe::torch {
namespace {

using Session = DeviceOperators::Session;
using Held = DeviceOperators::Held;

// The starts of their symbols, in the order of DeviceOperators::Function.
constexpr auto kFunctionNames = std::to_array<std::string_view>({
    "_ZN2at4_ops10as_strided4callE",
    "_ZN2at4_ops3cat4callERKN3c108IListRef",
    "_ZN2at4_ops5stack4callE",
    "_ZN2at4_ops18linalg_vector_norm4callE",
    "_ZN2at4_ops20_foreach_norm_Scalar4callE",
    "_ZN2at4_ops9to_device4callE",
    "_ZN3c108toStringENS_11DispatchKeyE",
    "_ZN3c104impl23ExcludeDispatchKeyGuardC1E",
    "_ZN3c104impl23ExcludeDispatchKeyGuardD1E",
    "_ZN3c104impl26device_guard_impl_registryE",
    "_ZNK3c106Stream11synchronizeEv",
});

constexpr std::uint16_t kHost = 0xff00;  // The CPU, with no index.
constexpr std::uint64_t kBfloat16Code = 15;

// A c10::Scalar.
struct alignas(16) InfiniteOrder {
  std::array<std::uint64_t, 2> tag{};
  std::array<double, 2> value{HUGE_VAL};
};

std::uint64_t word_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

}  // namespace

void DeviceOperators::search(const LoadedCode& code) {
  for (std::size_t i = 0; i < functions_.size(); ++i) {
    const std::vector<LoadedCode::Symbol> found = code.symbols_starting(kFunctionNames.at(i));
    if (found.empty() || functions_[i] != 0) continue;
    functions_[i] = code.place_of(found.front()).begin.value;
    if (i == kAsStrided) has_flag_first_ = found.front().name.find("St8optional") == std::string_view::npos;
    if (i == kKeyName)
      imports_ = code.import_slots({"_ZdlPv", "__cxa_begin_catch", "__cxa_end_catch", "_ZdlPvm"});
  }
  // The form with a size ignores that.
  if (!imports_.empty() && imports_[kDelete].is_null()) imports_[kDelete] = imports_.back();
}

bool DeviceOperators::is_complete() const {
  return std::ranges::count(functions_, 0) == 0 &&
         std::ranges::none_of(std::span(imports_).first(kEndCatch + 1), &Address::is_null);
}

Session::Session(DeviceOperators& operators, LiveCall& call, const Scope& scope)
    : operators_(operators), call_(call), scope_(scope) {
  if (operators.other_keys_ == 0) operators.other_keys_ = other_keys();
  run(operators.functions_[kExclude], {word_of(guard_.data()), operators.other_keys_});
}

// No Python object and no weak pointer refers to a tensor of ours. Its second virtual function deletes it.
Session::~Session() {
  for (std::vector<std::uint64_t>& unused = operators_.unused_; !unused.empty();) {
    const std::uint64_t impl = unused.back();
    unused.pop_back();
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (--std::atomic_ref(*reinterpret_cast<std::uint32_t*>(impl + kWord)) != 0) continue;
    CallOut release{load(load(impl) + kWord), {impl}};
    call_.call_out(release);
  }
  CallOut leave{operators_.functions_[kInclude], {word_of(guard_.data())}};
  call_.call_out(leave);
}

// All above BackendSelect, but for those that say what a tensor's values are. Dense is key 1.
std::uint64_t Session::other_keys() {
  constexpr auto kOfValues =
      std::to_array<std::string_view>({"Conjugate", "Negative", "ZeroTensor", "Functionalize"});
  std::uint64_t keys = 0;
  bool is_above = false;
  for (std::uint64_t key = 1, bit = plain().dense_key(); bit != 0; ++key, bit <<= 1) {
    const std::string name =
        scope_.memory->read_text({run(operators_.functions_[kKeyName], {key}).results[0]}, 64);
    if (is_above && std::ranges::count(kOfValues, name) == 0) keys |= bit;
    if (name == kOfValues.back()) operators_.functional_key_ = bit;
    is_above = is_above || name == "BackendSelect";
  }
  return keys;
}

CallOut Session::run(std::uint64_t function, std::initializer_list<std::uint64_t> arguments) {
  constexpr std::int64_t kUnwindHeaderBytes = 32;
  CallOut done{function};
  std::ranges::copy(arguments, done.arguments.begin());
  call_.call_out(done);
  if (done.thrown == 0) return done;
  const std::string name = demangled(
      "_ZTS" + mangled_class_name(*scope_.memory, Address{done.thrown} + kUnwindHeaderBytes).value_or("i"));
  for (const Import step : {kBeginCatch, kEndCatch}) {
    CallOut handling{load(operators_.imports_[step].value), {done.thrown}};
    call_.call_out(handling);
  }
  throw Error(ErrorKind::Unreadable,
              "PyTorch threw " + name.substr(name.rfind(' ') + 1) + " when its device was read", "");
}

Held Session::made_by(std::uint64_t function, std::initializer_list<std::uint64_t> arguments) {
  return own(load(run(function, arguments).arguments[0]));
}

Held Session::flat(std::uint64_t tensor, std::int64_t first, std::int64_t count) {
  constexpr std::int64_t kStride = 1;
  std::uint64_t result = 0;
  std::array<std::int64_t, 2> offset{first, 1};
  if (operators_.has_flag_first_) std::ranges::reverse(offset);
  return made_by(operators_.functions_[kAsStrided], {word_of(&result), word_of(&tensor), word_of(&count), 1,
                                                     word_of(&kStride), 1, word_of(offset.data())});
}

Held Session::joined(const std::vector<std::uint64_t>& tensors) {
  std::uint64_t result = 0;
  if (load(tensors.front() + plain().layout().sizes_and_strides) == 0)
    return made_by(operators_.functions_[kStack],
                   {word_of(&result), word_of(tensors.data()), tensors.size()});
  const std::array<std::uint64_t, 3> list{word_of(tensors.data()), tensors.size()};  // A c10::IListRef.
  return made_by(operators_.functions_[kCat], {word_of(&result), word_of(list.data())});
}

Held Session::converted(std::uint64_t tensor, std::uint16_t device, std::uint64_t scalar_type) {
  std::uint64_t result = 0;
  return made_by(operators_.functions_[kTo], {word_of(&result), word_of(&tensor), device, scalar_type, 0, 1});
}

std::vector<Held> Session::largest(const std::vector<std::uint64_t>& tensors) {
  constexpr std::size_t kFew = 4;
  const InfiniteOrder order;
  // No backend reduces floats of one byte.
  const bool is_narrow = plain().dtype_of(tensors.front())->byte_size == 1;
  if (tensors.size() <= kFew || is_narrow) {
    return mapped(tensors, [&](std::uint64_t tensor) {
      const Held wider = is_narrow ? converted(tensor, plain().device_of(tensor), kBfloat16Code) : nullptr;
      std::uint64_t result = 0;
      return made_by(operators_.functions_[kNorm],
                     {word_of(&result), word_of(wider ? &wider->impl : &tensor), word_of(&order)});
    });
  }
  std::array<std::uint64_t, 3> results{};  // A std::vector.
  run(operators_.functions_[kNorms],
      {word_of(results.data()), word_of(tensors.data()), tensors.size(), word_of(&order)});
  std::vector<Held> all;
  for (std::uint64_t item = results[0]; item != results[1]; item += kWord) all.push_back(own(load(item)));
  run(load(operators_.imports_[kDelete].value), {results[0], results[2] - results[0]});
  return all;
}

std::vector<std::byte> Session::fetch(std::uint64_t tensor) {
  const Held copy = converted(tensor, kHost, load<std::uint8_t>(tensor + plain().layout().data_type));
  LiveTensor live;
  if (!plain().read(copy->impl, PlainTensors::Kind::Plain, live))
    throw Error(ErrorKind::Unsupported, "its device gives no plain copy of it", "");
  std::vector<std::byte> bytes(live.byte_count());
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  gather_from(reinterpret_cast<const std::byte*>(live.data), axes_of(live), live.dtype->byte_size,
              bytes.data());
  return bytes;
}

// It is the sixth virtual function of the device's c10::impl::DeviceGuardImplInterface.
DeviceOperators::Stream Session::current_stream(std::uint16_t device) {
  const std::uint64_t guard = load(operators_.functions_[kGuards] + ((device & UINT8_MAX) * kWord));
  if (guard == 0) throw Error(ErrorKind::Unsupported, "its device has no streams", "");
  const CallOut done = run(load(load(guard) + (5 * kWord)), {guard, device});
  return {done.results[0] & UINT16_MAX, done.results[1]};
}

void Session::wait_for(const Stream& stream) { run(operators_.functions_[kWait], {word_of(&stream)}); }

}  // namespace tensorloupe::torch
