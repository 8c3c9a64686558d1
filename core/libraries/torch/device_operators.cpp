// An optional that is all zeros is absent in every release, and an ArrayRef is a pointer and a length.
#include "core/libraries/torch/device_operators.h"

#include <map>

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
    "_ZN2at4_ops7aminmax4callE",
    "_ZN2at4_ops9to_device4callE",
    "_ZN3c108toStringENS_11DispatchKeyE",
    "_ZN3c104impl23ExcludeDispatchKeyGuardC1E",
    "_ZN3c104impl23ExcludeDispatchKeyGuardD1E",
    "_ZN3c104impl26device_guard_impl_registryE",
    "_ZNK3c106Stream11synchronizeEv",
    "_ZN2at6detail9empty_cpuEN3c108ArrayRefIlEENS1_10ScalarTypeE",
    "_ZN2at13globalContextEv",
    "_ZNK2at7Context22float32MatmulPrecisionEv",
    "_ZNK3c104impl13OperatorEntry23hasKernelForDispatchKeyE",
    "_ZN2at6detail22getDefaultCPUGeneratorEv",
    "_ZNK2at16CPUGeneratorImpl9get_stateEv",
    "_ZN2at16CPUGeneratorImpl9set_stateE",
    "aoti_torch_delete_tensor_object",
});

constexpr std::uint64_t kBfloat16Code = 15;

// A c10::Scalar.
struct alignas(16) InfiniteOrder {
  std::array<std::uint64_t, 2> tag{};
  std::array<double, 2> value{HUGE_VAL};
};

// All undefined tensors share one object, in which it stays 0.
std::atomic_ref<std::uint32_t> references_of(std::uint64_t impl) {
  return std::atomic_ref(
      *reinterpret_cast<std::uint32_t*>(impl + kWord));  // NOLINT(performance-no-int-to-ptr)
}

std::uint64_t word_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

}  // namespace

void DeviceOperators::search(const LoadedCode& code) {
  for (std::size_t i = 0; i < functions_.size(); ++i) {
    const std::vector<LoadedCode::Symbol> found = code.symbols_starting(kFunctionNames.at(i));
    if (found.empty() || functions_[i] != 0) continue;
    functions_[i] = code.place_of(found.front()).begin.value;
    if (i == kAsStrided) {
      has_libcxx_ = found.front().name.find("NSt3__18optional") != std::string_view::npos;
      has_flag_first_ = !has_libcxx_ && found.front().name.find("St8optional") == std::string_view::npos;
    }
    if (i == kKeyName)
      imports_ = code.import_slots({"_Znwm", "_ZdlPv", "__cxa_begin_catch", "__cxa_end_catch", "_ZdlPvm"});
  }
  // The form with a size ignores that.
  if (!imports_.empty() && imports_[kDelete].is_null()) imports_[kDelete] = imports_.back();
}

bool DeviceOperators::is_complete() const {
  return std::ranges::count(std::span(functions_).first(kEmpty), 0) == 0 &&
         std::ranges::none_of(std::span(imports_).first(kEndCatch + 1), &Address::is_null);
}

bool DeviceOperators::can_verify() const {
  return is_complete() && std::ranges::count(std::span(functions_).first(kDeleteTensor), 0) == 0;
}

Session::Session(DeviceOperators& operators, LiveCall& call, const Scope& scope)
    : operators_(operators), call_(call), scope_(scope) {
  if (operators.other_keys_ == 0) operators.other_keys_ = other_keys();
  run(operators.functions_[kExclude], {word_of(guard_.data()), operators.other_keys_});
}

Session::~Session() {
  for (std::vector<std::uint64_t>& unused = operators_.unused_; !unused.empty();) {
    const std::uint64_t impl = unused.back();
    unused.pop_back();
    attempt([&] { release(impl); });
  }
  CallOut leave{operators_.functions_[kInclude], {word_of(guard_.data())}};
  call_.call_out(leave);
}

// No weak pointer refers to an object of ours. Its second virtual function deletes it. But since 2.10, one
// that a kernel in Python has seen shares its count with a Python object, and has the highest bit set.
void Session::release(std::uint64_t impl) {
  if (references_of(impl) == 0) return;
  if (load<std::int64_t>(impl + kWord) < 0 && operators_.functions_[kDeleteTensor] != 0) {
    const std::uint64_t tensor = allocate(kWord);
    *reinterpret_cast<std::uint64_t*>(tensor) = impl;  // NOLINT(performance-no-int-to-ptr)
    run(operators_.functions_[kDeleteTensor], {tensor});
  } else if (--references_of(impl) == 0) {
    run(load(load(impl) + kWord), {impl});
  }
}

std::uint64_t Session::shared(std::uint64_t impl) {
  if (references_of(impl) != 0) ++references_of(impl);
  return impl;
}

std::uint64_t Session::allocate(std::size_t bytes) {
  return run(load(operators_.imports_[kNew].value), {bytes}).results[0];
}

void Session::free(std::uint64_t address, std::size_t bytes) {
  run(load(operators_.imports_[kDelete].value), {address, bytes});
}

std::string Session::name_of_key(std::uint64_t key) {
  return memory().read_text({run(operators_.functions_[kKeyName], {key}).results[0]}, 64);
}

// All above BackendSelect, but for those that say what a tensor's values are. Dense is key 1.
std::uint64_t Session::other_keys() {
  constexpr auto kOfValues =
      std::to_array<std::string_view>({"Conjugate", "Negative", "ZeroTensor", "Functionalize"});
  std::uint64_t keys = 0;
  bool is_above = false;
  for (std::uint64_t key = 1, bit = plain().dense_key(); bit != 0; ++key, bit <<= 1) {
    const std::string name = name_of_key(key);
    if (is_above && std::ranges::count(kOfValues, name) == 0) keys |= bit;
    if (name == kOfValues.back()) operators_.functional_key_ = bit;
    is_above = is_above || name == "BackendSelect";
  }
  return keys;
}

CallOut Session::run(std::uint64_t function, std::initializer_list<std::uint64_t> arguments) {
  CallOut done{function};
  std::ranges::copy(arguments, done.arguments.begin());
  run(done);
  return done;
}

void Session::run(CallOut& done) {
  constexpr std::int64_t kUnwindHeaderBytes = 32;
  call_.call_out(done);
  if (done.thrown == 0) return;
  const std::string name = demangled(
      "_ZTS" + mangled_class_name(*scope_.memory, Address{done.thrown} + kUnwindHeaderBytes).value_or("i"));
  drop_exception(call_, done, std::span(operators_.imports_).subspan(kBeginCatch, 2));
  throw Error(ErrorKind::Unreadable,
              "PyTorch threw " + name.substr(name.rfind(' ') + 1) + " when its device was read", "");
}

void Session::run_into(void* result, std::uint64_t function, std::initializer_list<std::uint64_t> arguments) {
  CallOut done{function};
  std::ranges::copy(arguments, done.return_into(word_of(result)));
  run(done);
}

Held Session::made_by(std::uint64_t function, std::initializer_list<std::uint64_t> arguments) {
  std::uint64_t result = 0;
  run_into(&result, function, arguments);
  return own(result);
}

Held Session::flat(std::uint64_t tensor, std::int64_t first, std::int64_t count) {
  constexpr std::int64_t kStride = 1;
  std::array<std::int64_t, 2> offset{first, 1};
  if (operators_.has_flag_first_) std::ranges::reverse(offset);
  return made_by(operators_.functions_[kAsStrided],
                 {word_of(&tensor), word_of(&count), 1, word_of(&kStride), 1, word_of(offset.data())});
}

Held Session::joined(const std::vector<std::uint64_t>& tensors) {
  if (load(tensors.front() + plain().layout().sizes_and_strides) == 0)
    return made_by(operators_.functions_[kStack], {word_of(tensors.data()), tensors.size()});
  const std::array<std::uint64_t, 3> list{word_of(tensors.data()), tensors.size()};  // A c10::IListRef.
  return made_by(operators_.functions_[kCat], {word_of(list.data())});
}

Held Session::converted(std::uint64_t tensor, std::uint16_t device, std::uint64_t scalar_type) {
  return made_by(operators_.functions_[kTo], {word_of(&tensor), device, scalar_type, 0, 1});
}

std::vector<Held> Session::largest(const std::vector<std::uint64_t>& tensors) {
  constexpr std::size_t kFew = 4;
  const InfiniteOrder order;
  // An absent list of axes. Since 2.2 it has three words, and so goes by address on aarch64.
  const std::array<std::uint64_t, 3> absent{};
  const std::uint64_t axes = kOwnCpu == Cpu::Aarch64 && !operators_.has_flag_first_ ? word_of(&absent) : 0;
  // No backend reduces floats of one byte.
  const bool is_narrow = plain().dtype_of(tensors.front())->byte_size == 1;
  if (tensors.size() <= kFew || is_narrow) {
    return mapped(tensors, [&](std::uint64_t tensor) {
      const Held wider = is_narrow ? converted(tensor, plain().device_of(tensor), kBfloat16Code) : nullptr;
      return made_by(operators_.functions_[kNorm],
                     {word_of(wider ? &wider->impl : &tensor), word_of(&order), axes});
    });
  }
  std::array<std::uint64_t, 3> results{};  // A std::vector.
  run_into(&results, operators_.functions_[kNorms],
           {word_of(tensors.data()), tensors.size(), word_of(&order)});
  std::vector<Held> all;
  for (std::uint64_t item = results[0]; item != results[1]; item += kWord) all.push_back(own(load(item)));
  free(results[0], results[2] - results[0]);
  return all;
}

std::array<Held, 2> Session::extremes(std::uint64_t tensor) {
  std::array<std::uint64_t, 2> results{};
  run_into(&results, operators_.functions_[kExtremes], {word_of(&tensor)});
  if (!operators_.has_libcxx_) std::ranges::reverse(results);  // See offset_of_result.
  return {own(results[0]), own(results[1])};
}

void Session::for_each_alike(const std::vector<std::uint64_t>& tensors, Alike visit) const {
  std::map<std::pair<std::uint16_t, const Dtype*>, std::vector<std::size_t>> parts;
  for (std::size_t i = 0; i < tensors.size(); ++i)
    parts[{plain().device_of(tensors[i]), plain().dtype_of(tensors[i])}].push_back(i);
  for (const auto& [sort, positions] : parts)
    visit(positions, mapped(positions, [&](std::size_t position) { return tensors[position]; }));
}

std::vector<double> Session::numbers(const std::vector<Held>& tensors) {
  std::vector<double> all(tensors.size());
  const auto read = [&](std::span<const std::size_t> positions, const std::vector<std::uint64_t>& alike) {
    const Dtype& dtype = *plain().dtype_of(alike.front());
    const std::vector<std::byte> bytes = fetch(alike.size() == 1 ? alike.front() : joined(alike)->impl);
    for (std::size_t i = 0; i < positions.size(); ++i)
      all[positions[i]] = to_double(dtype.decode(&bytes.at(i * dtype.byte_size)));
  };
  for_each_alike(mapped(tensors, [](const Held& one) { return one->impl; }), read);
  return all;
}

std::vector<std::byte> Session::fetch(std::uint64_t tensor) {
  const Held copy = converted(tensor, kHost, load<std::uint8_t>(tensor + plain().layout().data_type));
  LiveTensor live;
  if (!plain().read(copy->impl, PlainTensors::Kind::Plain, live))
    throw Error(ErrorKind::Unsupported, "its device gives no plain copy of it", "");
  std::vector<std::byte> bytes(live.byte_count());
  gather_from(live.bytes(), axes_of(live), live.dtype->byte_size, bytes.data());
  return bytes;
}

// It is the sixth virtual function of the device's c10::impl::DeviceGuardImplInterface.
DeviceOperators::Stream Session::current_stream(std::uint16_t device) {
  const std::uint64_t guard = load(operators_.functions_[kGuards] + ((device & UINT8_MAX) * kWord));
  if (guard == 0) throw Error(ErrorKind::Unsupported, "its device has no streams", "");
  const CallOut done = run(load(load(guard) + (5 * kWord)), {guard, device});
  return {done.results[0] & UINT16_MAX, done.results[1]};
}

Held Session::empty(std::span<const std::int64_t> shape, std::uint8_t scalar_type, LiveTensor& live) {
  const Held made =
      made_by(operators_.functions_[kEmpty], {word_of(shape.data()), shape.size(), scalar_type});
  plain().read(made->impl, PlainTensors::Kind::Plain, live);
  return made;
}

// It throws once the program has set that for one backend, in the newer way.
int Session::matmul_precision() {
  int level = 2;
  attempt([&] {
    level = static_cast<int>(
        run(operators_.functions_[kMatmulPrecision], {run(operators_.functions_[kContext], {}).results[0]})
            .results[0] &
        UINT8_MAX);
  });
  return level;
}

bool Session::has_cpu_kernel(Address entry) {
  std::uint64_t& key = operators_.cpu_key_;
  while (key < UINT8_MAX && name_of_key(key) != "CPU") ++key;
  return (run(operators_.functions_[kHasKernel], {entry.value, key}).results[0] & UINT8_MAX) != 0;
}

bool Session::gives_back_random_numbers(FunctionRef<void()> work) {
  const std::uint64_t generator = load(run(operators_.functions_[kGenerator], {}).results[0]);
  const auto state = [&] { return made_by(operators_.functions_[kGetState], {generator}); };
  const Held before = state();
  work();
  if (fetch(before->impl) == fetch(state()->impl)) return false;
  run(operators_.functions_[kSetState], {generator, before->impl});
  return true;
}

void Session::wait_for(const Stream& stream) { run(operators_.functions_[kWait], {word_of(&stream)}); }

}  // namespace tensorloupe::torch
