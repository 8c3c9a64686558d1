#include "core/libraries/torch/verified_call.h"

#include <unistd.h>

#include "core/adapters/kit/element.h"
#include "core/base/copy_all.h"
#include "core/libraries/torch/recipe.h"

namespace tensorloupe::torch {
namespace {

// That of the reference's floats.
enum class Width : std::uint8_t { Double, Single, Own };

// PyTorch's, for float64, float32, complex128 and complex64.
std::uint8_t code_of_floats(const Dtype& dtype, Width width) {
  if (dtype.kind == NumberKind::Complex) return width == Width::Double ? 10 : 9;
  return width == Width::Double ? 7 : 6;
}

void fill(const LiveTensor& copy, const LiveTensor& original, verify::Nudge* nudge, const Team* team) {
  const auto count = static_cast<std::size_t>(verify::number_count(copy));
  if (count == 0) return;
  if (copy.dtype == original.dtype && nudge == nullptr)
    return gather_from(original.bytes(), axes_of(original), original.dtype->byte_size, copy.bytes());
  const bool is_double = copy.dtype->format == &kFloat64;
  std::vector<double> storage(is_double ? 0 : count);
  const std::span numbers(is_double ? reinterpret_cast<double*>(copy.bytes()) : storage.data(), count);
  verify::widen(original, numbers, team);
  if (nudge != nullptr) nudge->apply(numbers);
  copy_all(storage, reinterpret_cast<float*>(copy.bytes()));
}

std::vector<LiveTensor> values_of(const std::vector<CallOperands::Operand>& operands) {
  return mapped(operands, [](const CallOperands::Operand& one) { return one.values; });
}

// The program must not run out of it for our sake. A broadcast operand has a copy of each element.
void require_memory_for(const std::vector<LiveTensor>& operands, const std::vector<LiveTensor>& outputs) {
  static const std::int64_t most = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 8 / 8;
  std::int64_t count = 0;
  for (const std::vector<LiveTensor>* const side : {&operands, &outputs}) {
    for (const LiveTensor& one : *side) count += one.dtype == nullptr ? 0 : verify::number_count(one);
  }
  if (count > most) throw no_reference("its tensors in float64 would take over an eighth of the memory");
}

double largest_among(const std::vector<LiveTensor>& tensors) {
  double largest = 0;
  for (const LiveTensor& tensor : tensors) {
    if (!std::isnan(largest)) largest = std::max(verify::largest_magnitude(tensor), largest);
  }
  return largest;
}

// C++ leaves open which integer a float becomes that is out of its range.
bool fits_in(const Dtype& integer, double magnitude) {
  const int bits = (8 * static_cast<int>(integer.byte_size)) - (integer.kind == NumberKind::Signed ? 1 : 0);
  return integer.kind == NumberKind::Bool || magnitude < std::ldexp(1, bits);
}

}  // namespace

// Runs of the same operator on the CPU.
class VerifiedCall::Reference {
 public:
  Reference(const VerifiedCall& verified, Session& given, const Scope& scope, const Team* own_team)
      : session(given), team(own_team), verified_(verified), operands_(verified.operands_), scope_(scope) {}

  // Those of the call's outputs, in their order. One that it lacks has no dtype. Absent if PyTorch has
  // refused.
  struct Results {
    std::vector<DeviceOperators::Held> held;
    std::vector<LiveTensor> outputs;
  };
  std::optional<Results> run(const std::vector<LiveTensor>& arguments, verify::Nudge* nudge) const {
    Results results;
    return attempt([&] { run_into(results, arguments, nudge); }) ? std::optional(std::move(results))
                                                                 : std::nullopt;
  }

  Session& session;
  const Team* team;
  Width width = Width::Double;

 private:
  // With no dtype given, it is that of the operands; or if those have no floats, the default one.
  RepeatedCall::Changes changed_numbers() const {
    const std::vector<Schema::Item>& items = verified_.called_.schema.arguments;
    RepeatedCall::Changes changes{std::vector<RepeatedCall::Impls>(items.size())};
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (is_device(items[i])) changes.numbers.emplace_back(i, DeviceOperators::kHost);
      if (items[i].name == "pin_memory" || items[i].name == "half_to_float")
        changes.numbers.emplace_back(i, 0);
    }
    for (const auto& [position, code] : verified_.dtype_arguments_) {
      const Dtype* const dtype = !code.is_null()                    ? dtype_of_scalar_type(code)
                                 : operands_.float_inputs().empty() ? operands_.outputs.front().values.dtype
                                                                    : nullptr;
      if (dtype != nullptr && !dtype->is_integer() && width != Width::Own)
        changes.numbers.emplace_back(position, code_of_floats(*dtype, width));
    }
    return changes;
  }

  // Integers tie too, and a nudge parts them only as floats.
  DeviceOperators::Held copy_of(const CallOperands::Operand& argument, const LiveTensor& values,
                                verify::Nudge* nudge) const {
    const bool is_widened =
        argument.has_floats()
            ? width != Width::Own && !keeps_its_dtype(verified_.called_.schema.arguments[argument.position])
            : nudge != nullptr && verified_.rule_.orders && argument.position == 0;
    LiveTensor copy;
    DeviceOperators::Held held = session.empty(
        values.shape(), is_widened ? code_of_floats(*values.dtype, width) : argument.scalar_type, copy);
    if (operands_.is_read(argument.position)) fill(copy, values, is_widened ? nudge : nullptr, team);
    return held;
  }

  void run_into(Results& results, const std::vector<LiveTensor>& arguments, verify::Nudge* nudge) const {
    RepeatedCall::Changes changes = changed_numbers();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const CallOperands::Operand& argument = operands_.arguments[i];
      changes.tensors[argument.position].push_back(
          argument.is_defined() ? results.held.emplace_back(copy_of(argument, arguments[i], nudge))->impl
                                : argument.tensor.impl);
    }
    const std::vector<RepeatedCall::Impls> made = verified_.call_->run(session, changes, results.held);
    for (std::size_t i = 0, number = 0; i < operands_.outputs.size(); ++i, ++number) {
      const std::size_t position = operands_.outputs[i].position;
      if (i == operands_.new_count || (i != 0 && position != operands_.outputs[i - 1].position)) number = 0;
      const RepeatedCall::Impls& impls = (i < operands_.new_count ? made : changes.tensors)[position];
      results.outputs.push_back(number < impls.size()
                                    ? CallOperands::Operand(position, impls[number], session, scope_).values
                                    : LiveTensor{});
    }
  }

  const VerifiedCall& verified_;
  const CallOperands& operands_;
  const Scope& scope_;
};

VerifiedCall::VerifiedCall(const Operator& called, const ReferenceRule& rule, const RepeatedCall& call,
                           Session& session, const Scope& scope, bool saves_case)
    : called_(called), rule_(rule), operands_(called, call, session, scope) {
  const std::unique_ptr<CallArguments> arguments = call.arguments(scope);
  for (std::size_t i = 0; i < called.schema.arguments.size(); ++i) {
    if (is_dtype(called.schema.arguments[i])) dtype_arguments_.emplace_back(i, arguments->value(i));
  }
  const bool returns_written = std::ranges::any_of(called.schema.results, &Schema::Item::is_written);
  for (const CallOperands::Operand& argument : operands_.arguments) {
    if (argument.is_defined() && operands_.is_written(argument.position) && !returns_written &&
        arguments->owns({argument.tensor.impl}))
      throw no_reference("it may free what it has written");
  }
  accumulates_ = accumulates(called, *arguments);
  is_unordered_ = !operands_.arguments.empty() &&
                  is_unordered_call(called, *arguments, operands_.arguments.front().values.rank);
  if (saves_case) recipe_ = recipe_of(called, *arguments, scope);
  call_ = call.keep(session);
  if (rule.refusal == nullptr) operands_.fetch_arguments(session, call.frees_arguments());
}

// By default, cuBLAS rounds the parts of a long sum, and cuDNN uses TF32.
verify::Precision VerifiedCall::precision(Session& session) const {
  constexpr std::uint8_t kCudaDevice = 1;
  std::vector<LiveTensor> outputs = values_of(operands_.outputs);
  std::erase_if(outputs, [](const LiveTensor& one) { return one.dtype == nullptr; });
  verify::Precision found = precision_of(rule_, accumulates_, operands_.float_inputs(), outputs);
  const CallOperands::Operand* const placed = operands_.on_device();
  const bool is_cuda = placed != nullptr && (placed->tensor.device & UINT8_MAX) == kCudaDevice;
  found.rounds_once = found.rounds_once && !is_cuda;
  if (!rule_.may_use_tf32 || found.stored->format != &kFloat32) return found;
  const int level = rule_.is_convolution ? (is_cuda ? 1 : 0) : session.matmul_precision();
  if (level == 0) return found;
  found.rounding = 4 * verify::unit_roundoff(dtype_named(level == 1 ? "float16" : "bfloat16"));
  found.design = level == 1 ? "operands rounded to TF32" : "operands rounded to bfloat16";
  return found;
}

bool VerifiedCall::is_large_product() const {
  constexpr std::int64_t kLeastProducts = std::int64_t{1} << 30;
  if (!rule_.is_product || operands_.new_count != 1 || operands_.arguments.back().values.rank < 2)
    return false;
  const LiveTensor& right = operands_.arguments.back().values;
  return verify::number_count(operands_.outputs.front().values) >=
         kLeastProducts / std::max<std::int64_t>(right.lengths[right.rank - 2], 1);
}

VerifiedCall::Verdict VerifiedCall::judge(Reference& reference, const verify::Limits& limits,
                                          bool is_sampled) const {
  std::vector<LiveTensor> arguments = values_of(operands_.arguments);
  std::vector<LiveTensor> actual = values_of(operands_.outputs);
  verify::Samples samples;
  for (std::size_t i = 0; is_sampled && i < arguments.size(); ++i) {
    const std::size_t after = arguments.size() - 1 - i;
    arguments[i] = samples.take(arguments[i], after != 0, after != 1);
  }
  if (is_sampled) actual.front() = samples.take(actual.front(), true, true);
  require_memory_for(arguments, actual);

  const CallOperands::Operand* const placed = operands_.on_device();
  verify::Trial trial{.precision = precision(reference.session), .team = reference.team};
  const Dtype& stored = *trial.precision.stored;
  trial.kernel = {operation_of(called_).op, device_name(placed != nullptr ? placed->tensor.device : 0),
                  std::string(stored.name)};

  reference.width = rule_.keeps_dtypes ? Width::Own : Width::Double;
  std::optional<Reference::Results> expected = reference.run(arguments, nullptr);
  if (!expected && reference.width == Width::Double && (placed != nullptr || stored.byte_size < 4)) {
    reference.width = Width::Single;
    expected = reference.run(arguments, nullptr);
  }
  if (!expected) throw no_reference("PyTorch cannot compute it in float64 on the CPU");
  const bool is_finer = reference.width != Width::Own && !stored.is_integer() && stored.format != &kFloat64;
  trial.method = !is_finer                          ? "the same operator on the CPU"
                 : reference.width == Width::Double ? "the same operator in float64 on the CPU"
                                                    : "the same operator in float32 on the CPU";

  // Beside the first, a new tensor of another shape is a workspace.
  std::vector<std::size_t> compared;
  for (std::size_t i = 0, position = 0; i < actual.size(); position += actual[i++].dtype != nullptr ? 1 : 0) {
    const bool is_new = i < operands_.new_count;
    if (actual[i].dtype == nullptr || (is_new && is_workspace(called_, operands_.outputs[i].position)))
      continue;
    const LiveTensor& right = expected->outputs[i];
    if (right.dtype != nullptr && std::ranges::equal(right.shape(), actual[i].shape()) &&
        verify::number_count(right) == verify::number_count(actual[i])) {
      trial.outputs.push_back({position, actual[i], right, {}, is_unordered_});
      if (rule_.interpolates && !stored.is_integer())
        trial.outputs.back().size_of_terms = [this, i] {
          return interpolated_size(rule_, operands_.float_inputs(), i);
        };
      compared.push_back(i);
    } else if (position == 0 || !is_new) {
      throw no_reference("its reference gives a result of another shape");
    }
  }
  std::optional<Reference::Results> nudged;
  trial.again = [&](verify::Nudge& nudge) {
    nudged.reset();
    if (reference.width != Width::Own && (trial.precision.terms != 0 || rule_.orders))
      nudged = reference.run(arguments, &nudge);
    return nudged ? mapped(compared, [&](std::size_t i) { return nudged->outputs[i]; })
                  : std::vector<LiveTensor>();
  };
  trial.largest_operand = [&] { return largest_among(operands_.float_inputs()); };

  using enum verify::Basis;
  Verdict verdict{trial.kernel, verify::judge(trial, limits),
                  is_sampled                      ? Sampled
                  : is_finer || placed != nullptr ? Whole
                                                  : ByItself};
  if (!verdict.outcome.mismatch) return verdict;
  // Its kernel subtracts the mean after scaling, and a nudge moves both alike.
  if (called_.meaning == "native_layer_norm" &&
      verify::number_count(actual[0]) == verify::number_count(actual[1]))
    throw no_reference("it normalises single elements, so its result is all rounding");
  if (rule_.has_several_results)
    throw no_reference("it differs from its reference, but has several right results");
  if (const Dtype* const result = actual.front().dtype;
      called_.meaning == "copy" && result->is_integer() && !fits_in(*result, trial.largest_operand()))
    throw no_reference("it converts floats to integers that cannot hold them");
  // A finding is of the whole, unless that is too large.
  verdict.outcome.mismatch->method += is_sampled ? " (only a sample, in which the indices here count)" : "";
  if (is_sampled) attempt([&] { verdict = judge(reference, limits, false); });
  return verdict;
}

std::optional<VerifiedCall::Verdict> VerifiedCall::finish(Session& session, const Scope& scope,
                                                          const verify::Limits& limits, const Team* team) {
  operands_.add_outputs(*call_, session, scope);
  if (rule_.refusal != nullptr) throw no_reference(rule_.refusal);
  operands_.fetch_outputs(session);
  Reference reference(*this, session, scope, team);
  if (!is_custom(called_)) return judge(reference, limits, is_large_product());
  std::optional<Verdict> verdict;
  std::optional<Error> failure;
  const bool has_drawn = session.gives_back_random_numbers([&] {
    try {
      verdict = judge(reference, limits, false);
    } catch (const Error& error) {
      failure = error;
    }
  });
  if (failure && !has_drawn) throw Error(*failure);
  return has_drawn ? std::nullopt : std::move(verdict);
}

Operation VerifiedCall::operation() const {
  Operation described = operands_.operation();
  described.recipe = recipe_;
  return described;
}

}  // namespace tensorloupe::torch
