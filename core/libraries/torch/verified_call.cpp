#include "core/libraries/torch/verified_call.h"

#include "core/adapters/kit/element.h"
#include "core/libraries/torch/recipe.h"

namespace tensorloupe::torch {
namespace {

enum ScalarTypeCode : std::uint8_t {
  kFloatCode = 6,
  kDoubleCode = 7,
  kComplexFloatCode = 9,
  kComplexDoubleCode = 10
};

Error no_reference(const std::string& reason) { return {ErrorKind::Unsupported, reason, ""}; }

std::uint8_t code_of_floats(const Dtype& dtype, bool is_double) {
  if (dtype.kind == NumberKind::Complex) return is_double ? kComplexDoubleCode : kComplexFloatCode;
  return is_double ? kDoubleCode : kFloatCode;
}

void fill(const LiveTensor& copy, const LiveTensor& original, verify::Nudge* nudge, const Team* team) {
  const auto count = static_cast<std::size_t>(verify::number_count(copy));
  if (count == 0) return;
  if (copy.dtype == original.dtype &&
      (nudge == nullptr || copy.dtype->is_integer() || copy.dtype->byte_size < 4))
    return gather_from(original.bytes(), axes_of(original), original.dtype->byte_size, copy.bytes());
  const bool is_double = copy.dtype->format == &kFloat64;
  std::vector<double> storage(is_double ? 0 : count);
  const std::span numbers(is_double ? reinterpret_cast<double*>(copy.bytes()) : storage.data(), count);
  verify::widen(original, numbers, team);
  if (nudge != nullptr) nudge->apply(numbers);
  std::ranges::copy(storage, reinterpret_cast<float*>(copy.bytes()));
}

}  // namespace

VerifiedCall::VerifiedCall(const Operator& called, const ReferenceRule& rule, const RepeatedCall& call,
                           Session& session, const Scope& scope, bool saves_case)
    : called_(called), rule_(rule) {
  const std::vector<Schema::Item>& items = called.schema.arguments;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const auto add = [&](std::uint64_t impl) {
      return arguments_.push_back(read(i, impl, session, scope)), true;
    };
    if (items[i].is_tensor && !call.each_tensor(i, add))
      throw no_reference("its list of tensors is boxed, or too long");
  }

  const std::unique_ptr<CallArguments> arguments = call.arguments(scope);
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (is_dtype(items[i])) dtype_arguments_.emplace_back(i, arguments->value(i));
  }
  accumulates_ = accumulates(called, *arguments);
  is_unordered_ =
      !arguments_.empty() && is_unordered_call(called, *arguments, arguments_.front().values.rank);
  if (saves_case) recipe_ = recipe_of(called, *arguments, scope);
  call_ = call.keep(session);

  std::set<std::uint64_t> written;
  for (const Operand& argument : arguments_) {
    if (is_written(argument.position)) written.insert(argument.tensor.storage);
  }
  for (Operand& argument : arguments_) {
    argument.tensor.is_overwritten = written.contains(argument.tensor.storage);
    if (is_read(argument.position) && rule.refusal == nullptr)
      fetch(argument, session,
            argument.tensor.is_overwritten || call.frees_arguments() ||
                !holds_operands(items[argument.position]));
  }
}

VerifiedCall::Operand VerifiedCall::read(std::size_t position, std::uint64_t impl, Session& session,
                                         const Scope& scope) {
  PlainTensors& plain = session.plain();
  plain.learn(scope, {impl});
  const PlainTensors::Kind kind = plain.kind_of(impl);
  if (LiveTensor unused; kind != PlainTensors::Kind::Undefined &&
                         (kind == PlainTensors::Kind::Unknown || !plain.read(impl, kind, unused))) {
    if (has_no_values(scope, {impl})) throw Error(ErrorKind::Undefined, "", "");
    throw no_reference(
        "a tensor is sparse, nested, quantized, conjugated, under torch.func.grad, or of over 8 axes");
  }
  const DeviceOperand tensor(plain, {impl});
  if (tensor.live.dtype != nullptr && tensor.live.dtype->bits != 0)
    throw no_reference("a tensor has several values in a byte");
  return {
      position, tensor, tensor.live,
      tensor.live.dtype == nullptr ? std::uint8_t{0} : load<std::uint8_t>(impl + plain.layout().data_type)};
}

void VerifiedCall::fetch(Operand& operand, Session& session, bool must_copy) {
  if (operand.is_defined() && (must_copy || operand.values.is_on_device))
    operand.values = operand.tensor.copy_now(session);
}

bool VerifiedCall::is_written(std::size_t position) const {
  const Schema::Item& item = called_.schema.arguments[position];
  return item.is_written || is_running_statistic(item, called_);
}

// What an operator of someone else's is given to write, it may read too.
bool VerifiedCall::is_read(std::size_t position) const {
  return is_custom(called_) || is_needed_to_repeat(called_.schema.arguments[position], called_);
}

bool VerifiedCall::has_device() const {
  const auto is_on_device = [](const Operand& one) { return one.tensor.live.is_on_device; };
  return std::ranges::any_of(arguments_, is_on_device) || std::ranges::any_of(outputs_, is_on_device);
}

void VerifiedCall::read_outputs(Session& session, const Scope& scope) {
  for (std::size_t i = 0; i < std::min(called_.schema.results.size(), most_checked_results(called_)); ++i) {
    for (const std::uint64_t impl : call_->results(i)) outputs_.push_back(read(i, impl, session, scope));
  }
  new_count_ = outputs_.size();
  for (const Operand& argument : arguments_) {
    if (is_written(argument.position))
      outputs_.push_back(read(argument.position, argument.tensor.impl, session, scope));
  }
  if (std::ranges::none_of(outputs_, [](const Operand& one) { return one.tensor.range().size != 0; }))
    throw Error(ErrorKind::Undefined, "", "");
}

// A copy to the host may not have waited.
void VerifiedCall::fetch_outputs(Session& session) {
  const auto source = std::ranges::find(arguments_, PlainTensors::Kind::OnDevice,
                                        [](const Operand& one) { return one.tensor.kind; });
  if (source != arguments_.end() && outputs_.front().tensor.kind == PlainTensors::Kind::Plain)
    attempt([&] { session.wait_for(session.current_stream(source->tensor.device)); });
  for (Operand& output : outputs_) fetch(output, session, false);
}

std::vector<LiveTensor> VerifiedCall::float_inputs() const {
  std::vector<LiveTensor> inputs;
  for (const Operand& argument : arguments_) {
    if (argument.has_floats() && is_read(argument.position)) inputs.push_back(argument.values);
  }
  return inputs;
}

verify::Precision VerifiedCall::precision(Session& session) const {
  constexpr std::uint8_t kCudaDevice = 1;
  std::vector<LiveTensor> outputs;
  for (const Operand& output : outputs_) {
    if (output.is_defined()) outputs.push_back(output.values);
  }
  verify::Precision found = precision_of(rule_, accumulates_, float_inputs(), outputs);
  // cuBLAS rounds the parts of a long sum by default, and cuDNN uses TF32.
  const bool is_cuda = (outputs_.front().tensor.device & UINT8_MAX) == kCudaDevice;
  found.rounds_once = found.rounds_once && !is_cuda;
  if (!rule_.may_use_tf32 || found.stored->format != &kFloat32) return found;
  const int level = rule_.is_convolution ? (is_cuda ? 1 : 0) : session.matmul_precision();
  if (level == 0) return found;
  found.rounding = 4 * verify::unit_roundoff(dtype_named(level == 1 ? "float16" : "bfloat16"));
  found.design = level == 1 ? "operands rounded to TF32" : "operands rounded to bfloat16";
  return found;
}

RepeatedCall::Changes VerifiedCall::changes_at(Width width) const {
  const std::vector<Schema::Item>& items = called_.schema.arguments;
  RepeatedCall::Changes changes{std::vector<RepeatedCall::Impls>(items.size())};
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (is_device(items[i])) changes.numbers.emplace_back(i, DeviceOperators::kHost);
    if (items[i].name == "pin_memory" || items[i].name == "half_to_float") changes.numbers.emplace_back(i, 0);
  }
  // With none given, it is that of the operands; or if those have no floats, the default one.
  const Operand& first = outputs_.front();
  for (const auto& [position, code] : dtype_arguments_) {
    const Dtype* const dtype = !code.is_null()          ? dtype_of_scalar_type(code)
                               : float_inputs().empty() ? first.values.dtype
                                                        : nullptr;
    if (dtype != nullptr && !dtype->is_integer() && width != Width::Own)
      changes.numbers.emplace_back(position, code_of_floats(*dtype, width == Width::Double));
  }
  return changes;
}

VerifiedCall::Run VerifiedCall::run(Session& session, const Scope& scope, Width width,
                                    const std::vector<LiveTensor>& operands, verify::Nudge* nudge) const {
  Run done;
  RepeatedCall::Changes changes = changes_at(width);
  RepeatedCall::Impls written;
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const Operand& argument = arguments_[i];
    std::uint64_t impl = argument.tensor.impl;
    if (argument.is_defined()) {
      // Integers tie too, and a nudge parts them only as floats.
      const bool is_widened =
          argument.has_floats()
              ? width != Width::Own && !keeps_its_dtype(called_.schema.arguments[argument.position])
              : nudge != nullptr && rule_.orders && i == 0;
      const LiveTensor& values = operands[i];
      LiveTensor copy;
      impl =
          done.held
              .emplace_back(session.empty(
                  values.shape(),
                  is_widened ? code_of_floats(*values.dtype, width == Width::Double) : argument.scalar_type,
                  copy))
              ->impl;
      if (is_read(argument.position)) fill(copy, values, is_widened ? nudge : nullptr, team_);
    }
    changes.tensors[argument.position].push_back(impl);
    if (is_written(argument.position)) written.push_back(impl);
  }
  const std::vector<RepeatedCall::Impls> results = call_->run(session, changes, done.held);
  for (std::size_t i = 0, number = 0; i < outputs_.size(); ++i, ++number) {
    const std::size_t position = outputs_[i].position;
    if (i != 0 && position != outputs_[i - 1].position) number = 0;
    const bool is_missing = i < new_count_ && number >= results[position].size();
    done.outputs.push_back(
        is_missing
            ? LiveTensor{}
            : read(0, i < new_count_ ? results[position][number] : written[i - new_count_], session, scope)
                  .values);
  }
  return done;
}

bool VerifiedCall::is_large_product() const {
  constexpr std::int64_t kLeastProducts = std::int64_t{1} << 30;
  if (!rule_.is_product || new_count_ != 1 || arguments_.back().values.rank < 2) return false;
  const LiveTensor& right = arguments_.back().values;
  return verify::number_count(outputs_.front().values) >=
         kLeastProducts / std::max<std::int64_t>(right.lengths[right.rank - 2], 1);
}

VerifiedCall::Verdict VerifiedCall::judge(Session& session, const Scope& scope, const verify::Limits& limits,
                                          bool is_sampled) const {
  std::vector<LiveTensor> operands = mapped(arguments_, [](const Operand& one) { return one.values; });
  std::vector<LiveTensor> actual = mapped(outputs_, [](const Operand& one) { return one.values; });
  verify::Samples samples;
  for (std::size_t i = 0; is_sampled && i < operands.size(); ++i) {
    const std::size_t after = operands.size() - 1 - i;
    operands[i] = samples.take(operands[i], after != 0, after != 1);
  }
  if (is_sampled) actual.front() = samples.take(actual.front(), true, true);

  verify::Trial trial{.precision = precision(session), .team = team_};
  const Operand& first = *std::ranges::find_if(outputs_, &Operand::is_defined);
  const auto on_device = [](const std::vector<Operand>& all) {
    return std::ranges::find_if(all, [](const Operand& one) { return one.tensor.live.is_on_device; });
  };
  const Operand& placed = on_device(outputs_) != outputs_.end()       ? *on_device(outputs_)
                          : on_device(arguments_) != arguments_.end() ? *on_device(arguments_)
                                                                      : first;
  trial.kernel = {operation_of(called_).op, device_name(placed.tensor.device),
                  std::string(trial.precision.stored->name)};

  Width width = rule_.keeps_dtypes ? Width::Own : Width::Double;
  std::optional<Run> reference;
  if (!attempt([&] { reference = run(session, scope, width, operands, nullptr); }) &&
      width == Width::Double && (has_device() || trial.precision.stored->byte_size < 4))
    attempt([&] { reference = run(session, scope, width = Width::Single, operands, nullptr); });
  if (!reference) throw no_reference("PyTorch cannot compute it in float64 on the CPU");
  const bool is_finer = width != Width::Own && verify::unit_roundoff(*trial.precision.stored) >
                                                   verify::unit_roundoff(dtype_named("float64"));
  trial.method = std::string("the same operator") +
                 (!is_finer                ? ""
                  : width == Width::Double ? " in float64"
                                           : " in float32") +
                 " on the CPU";

  // Beside the first, a result of another shape is a workspace.
  std::vector<std::size_t> compared;
  for (std::size_t i = 0, position = 0; i < actual.size(); ++i) {
    if (actual[i].dtype == nullptr) continue;
    const LiveTensor& expected = reference->outputs[i];
    const bool fits = expected.dtype != nullptr && std::ranges::equal(expected.shape(), actual[i].shape()) &&
                      verify::number_count(expected) == verify::number_count(actual[i]);
    if (!fits && (position == 0 || i >= new_count_))
      throw no_reference("its reference gives a result of another shape");
    if (fits && !is_workspace(called_, i < new_count_ ? outputs_[i].position : 0)) {
      trial.outputs.push_back({position, actual[i], expected, {}, is_unordered_});
      compared.push_back(i);
    }
    ++position;
  }

  Run nudged;
  trial.again = [&](verify::Nudge& nudge) {
    nudged = {};
    if (width == Width::Own || !attempt([&] { nudged = run(session, scope, width, operands, &nudge); }))
      return std::vector<LiveTensor>();
    return mapped(compared, [&](std::size_t i) { return nudged.outputs[i]; });
  };
  trial.largest_operand = [&] {
    double largest = 0;
    for (const LiveTensor& input : float_inputs()) {
      if (const double own = verify::largest_magnitude(input); !(own <= largest) && !std::isnan(largest))
        largest = own;
    }
    return largest;
  };
  verify::Outcome outcome = verify::judge(trial, limits);
  if (outcome.mismatch && rule_.has_several_results)
    throw no_reference("it differs from its reference, but has several right results");
  // C++ leaves open which integer such a float becomes.
  if (outcome.mismatch && called_.meaning == "copy" && first.values.dtype->is_integer() &&
      !(trial.largest_operand() < std::ldexp(1, (8 * static_cast<int>(first.values.dtype->byte_size)) - 1)))
    outcome = {};
  return {trial.kernel, std::move(outcome),
          is_sampled                 ? verify::Basis::Sampled
          : is_finer || has_device() ? verify::Basis::Whole
                                     : verify::Basis::ByItself};
}

std::optional<VerifiedCall::Verdict> VerifiedCall::finish(Session& session, const Scope& scope,
                                                          const verify::Limits& limits, const Team* team) {
  team_ = team;
  read_outputs(session, scope);
  if (rule_.refusal != nullptr) throw no_reference(rule_.refusal);
  fetch_outputs(session);
  const auto judged = [&] {
    Verdict verdict = judge(session, scope, limits, is_large_product());
    return verdict.outcome.mismatch && is_large_product() ? judge(session, scope, limits, false)
                                                          : std::move(verdict);
  };
  if (!is_custom(called_)) return judged();
  std::optional<Verdict> verdict;
  std::optional<Error> failure;
  const bool has_drawn = session.gives_back_random_numbers([&] {
    try {
      verdict = judged();
    } catch (const Error& error) {
      failure = error;
    }
  });
  if (failure && !has_drawn) throw Error(*failure);
  return has_drawn ? std::nullopt : std::move(verdict);
}

Operation VerifiedCall::operation() const {
  Operation described = operation_of(called_);
  described.recipe = recipe_;
  const auto add = [&](std::span<const Operand> operands, const std::vector<Schema::Item>& items,
                       bool are_inputs) {
    for (auto next = operands.begin(); next != operands.end();) {
      const std::span<const Operand> ones(next, std::find_if(next, operands.end(), [&](const Operand& one) {
                                            return one.position != next->position;
                                          }));
      next = ones.end();
      if (are_inputs && !is_read(ones.front().position)) continue;
      std::vector<OperationTensor> tensors =
          tensors_of_item(called_, items[ones.front().position],
                          mapped(ones, [](const Operand& one) { return Address{one.tensor.impl}; }));
      for (std::size_t i = 0; i < ones.size(); ++i) {
        if (ones[i].tensor.copy)
          tensors[i] = {.label = tensors[i].label,
                        .open = [opened = ones[i].tensor.open()](const Scope&) { return opened; },
                        .member = tensors[i].member};
      }
      std::ranges::move(tensors, std::back_inserter(are_inputs ? described.inputs : described.outputs));
    }
  };
  add(arguments_, called_.schema.arguments, true);
  add(std::span(outputs_).first(new_count_), called_.schema.results, false);
  add(std::span(outputs_).subspan(new_count_), called_.schema.arguments, false);
  return described;
}

}  // namespace tensorloupe::torch
