#include "core/libraries/ggml/node_trial.h"

#include <algorithm>

#include "core/verify/trial.h"

namespace tensorloupe::ggml {
namespace {

// Those elements of each row, or all of them.
std::vector<double> gathered(const Operand& operand, std::span<const std::int64_t> rows,
                             std::span<const std::int64_t> elements) {
  std::vector<double> all;
  std::vector<double> values(operand.width());
  for (const std::int64_t row : rows) {
    operand.read_row(row, values);
    if (elements.empty()) all.insert(all.end(), values.begin(), values.end());
    for (const std::int64_t element : elements) all.push_back(values[element]);
  }
  return all;
}

// That of the weights, or of an attention's keys.
std::string kernel_dtype(const ComputedNode& node) {
  const bool has_weights = node.op.starts_with("MUL_MAT") || node.op == "GET_ROWS";
  return std::string((has_weights                   ? node.source(0)
                      : node.op == "FLASH_ATTN_EXT" ? node.source(1)
                                                    : node.output)
                         .dtype()
                         .name);
}

double largest_source(const ComputedNode& node) {
  double largest = 0;
  for (const std::optional<Operand>& source : node.sources) {
    if (source && !std::isnan(largest)) largest = std::max(source->largest_magnitude(), largest);
  }
  return largest;
}

}  // namespace

std::uint64_t key_of(const LiveNode& node, std::string_view op) {
  std::uint64_t hash = std::hash<std::string_view>()(op);
  const auto add = [&](const LiveNode& tensor) {
    hash = verify::mixed(hash, tensor.type);
    for (const std::int64_t length : tensor.lengths) hash = verify::mixed(hash, length);
  };
  add(node);
  for (const LiveNode* const source : node.sources) {
    if (source != nullptr) add(*source);
  }
  return hash;
}

NodeTrial::NodeTrial(const LiveNode& node, const LiveNode* fused, std::string op, const Backend& backend,
                     LiveCall& call, const Scope& scope)
    : node_(node), fused_(fused), op_(std::move(op)), backend_(backend), sources_(kMaxSources) {
  guarded([&] {
    std::array<LiveNode*, kMaxSources> given = node.sources;
    if (fused != nullptr) given = {fused->sources[0], given[given[0] == fused ? 1 : 0]};
    for (std::size_t i = 0; i < inputs_among_sources(op_); ++i) {
      if (given[i] == nullptr) continue;
      Operand& source = sources_[i].emplace(open(*given[i], call, scope));
      // AdamW's step updates its moments too. A norm that is not fused after all stores its own output.
      if (source.extent().overlaps(Operand(node).extent()) || op_ == "OPT_STEP_ADAMW" ||
          (fused != nullptr && source.extent().overlaps(Operand(*fused).extent())))
        source.copy();
    }
    if (op_ == "SET_ROWS") find_rows_written();
  });
}

void NodeTrial::guarded(FunctionRef<void()> work) {
  try {
    if (failure_.empty()) work();
  } catch (const Error& error) {
    failure_ = error.what();
  } catch (const std::bad_alloc&) {
    failure_ = "there is too little memory for its reference";
  }
}

Operand NodeTrial::open(const LiveNode& tensor, LiveCall& call, const Scope& scope,
                        std::span<const std::int64_t> rows) const {
  Operand operand(tensor);
  const LiveNode& owner = tensor.owner();
  const BackendCalls* const calls = backend_.calls;
  if (calls == nullptr && owner.extra != nullptr)
    operand.read_through(before_repacking(node_at(scope, owner.address()), operand.dtype()));
  if (calls == nullptr || calls->is_on_host(tensor)) return operand;
  const auto get = [&](std::byte* bytes, std::int64_t offset, std::int64_t size) {
    calls->guarded.run(call, calls->tensor_get, &owner, bytes, offset, size);
  };
  operand.fetch(
      [&](Range part, std::byte* bytes) {
        const std::int64_t offset = tensor.view_offset + static_cast<std::int64_t>(part.begin.value);
        if (part.size == calls->nbytes(&owner) || !is_weight(node_at(scope, tensor.address()), *scope.memory))
          return get(bytes, offset, part.size);
        // A backend may give a weight only whole.
        std::vector<std::byte> whole(calls->nbytes(&owner));
        get(whole.data(), 0, std::ssize(whole));
        std::copy_n(&whole[offset], part.size, bytes);
      },
      rows);
  return operand;
}

// There is an index for each row of the source. Their second axis and their third are broadcast.
void NodeTrial::find_rows_written() {
  const auto& [source, list] = std::tie(sources_[0], sources_[1]);
  if (!source || !list) throw no_reference("it lacks a source that we expect");
  if (source->node().count() == 0) return;
  const Operand whole(node_);
  const std::vector<double> indices = list->values();
  for (std::int64_t matrix = 0; matrix < whole.length(2) * whole.length(3); ++matrix) {
    const std::int64_t first = list->width() * list->row_at(matrix % whole.length(2) % list->length(1),
                                                            matrix / whole.length(2) % list->length(2), 0);
    for (std::int64_t i = 0; i < source->length(1); ++i) {
      const auto index = static_cast<std::int64_t>(indices.at(first + i));
      if (index < 0 || index >= whole.length(1)) throw no_reference("one of its indices is out of range");
      rows_written_.push_back((matrix * whole.length(1)) + index);
    }
  }
  std::vector<std::int64_t> sorted = rows_written_;
  std::ranges::sort(sorted);
  if (std::ranges::adjacent_find(sorted) != sorted.end())
    throw no_reference("it writes a row twice, and either may be kept");
}

void NodeTrial::judge(const OpNames& names, const CpuCalls& cpu, LiveCall& call, const Scope& scope) {
  guarded([&] {
    if (node_.count() == 0 || (op_ == "SET_ROWS" && rows_written_.empty())) {
      return call.ledger().add({op_, backend_.name, std::string(Operand(node_).dtype().name)}, {},
                               verify::Basis::Whole, [] { return std::string(); });
    }
    const Operand& output = output_.emplace(open(node_, call, scope, rows_written_));
    ComputedNode node{op_, backend_, output, sources_, names, cpu, call, *scope.memory};
    const verify::Kernel kernel{op_, backend_.name, kernel_dtype(node)};
    Reference reference = reference_for(node, fused_);
    verify::Outcome outcome = compare(node, kernel, reference);
    if (outcome.mismatch && reference.basis == verify::Basis::Sampled) {
      node.may_sample = false;
      reference = reference_for(node, fused_);
      outcome = compare(node, kernel, reference);
    }
    call.ledger().add(kernel, outcome, reference.basis, [&] { return std::string(node_.name.data()); });
    mismatch_ = std::move(outcome.mismatch);
  });
  sources_.clear();
}

verify::Outcome NodeTrial::compare(const ComputedNode& node, const verify::Kernel& kernel,
                                   const Reference& reference) {
  const Dtype& real = dtype_named("float64");
  const bool is_sample = reference.basis == verify::Basis::Sampled;
  const Shape shape = is_sample               ? Shape{std::ssize(reference.values)}
                      : rows_written_.empty() ? node.output.shape()
                                              : node.source(0).shape();
  const auto tensor_of = [&](const std::vector<double>& values) {
    return verify::packed_tensor(values.data(), real, shape);
  };
  std::vector<double> actual;
  if (is_sample || !rows_written_.empty()) {
    actual = gathered(node.output, is_sample ? reference.rows : rows_written_, reference.elements);
  } else if (node.output.dtype().block != nullptr) {
    actual = node.output.values();
  }
  const LiveTensor output = actual.empty() ? node.output.elements() : tensor_of(actual);
  if (verify::number_count(output) != std::ssize(reference.values))
    throw no_reference("its shapes are not those that we expect");

  verify::Trial trial{kernel,
                      reference.method,
                      reference.precision,
                      {{0, output, tensor_of(reference.values), reference.allowance}}};
  std::vector<double> nudged;
  if (reference.again)
    trial.again = [&](verify::Nudge& nudge) {
      return std::vector{tensor_of(nudged = reference.again(nudge))};
    };
  trial.largest_operand = [&] { return largest_source(node); };
  verify::Outcome outcome = verify::judge(trial, node.call.ledger().limits);
  if (outcome.mismatch && !rows_written_.empty()) {
    const TensorView flat = view_of_items(actual, real);
    written_values_ = flat.with(flat.address(), axes_of(output));
  }
  return outcome;
}

void NodeTrial::report(Operation operation, Tracer& tracer) const {
  if (!failure_.empty()) return tracer.skip_verifying(op_, failure_);
  if (written_values_) {
    operation.note = "@out has the values of the rows that it has written, in the order of src0";
    operation.outputs.front().open = [view = *written_values_](const Scope&) { return Tensor{view}; };
  }
  if (mismatch_) tracer.report_wrong(operation, *mismatch_, true);
}

void NodeTrial::keep_output() {
  guarded([&] {
    if (output_) output_->copy();
  });
}

void NodeTrial::compare_with_whole_run(LiveCall& call, const Scope& scope) {
  constexpr double kFar = 0.1;
  // What was wrong before has been reported.
  const bool had_news = has_news();
  mismatch_.reset();
  failure_.clear();
  if (had_news || !output_ || output_->dtype().is_integer()) return;
  guarded([&, &before = *output_] {
    const Operand after = open(node_, call, scope, rows_written_);
    std::vector<double> apart(before.width());
    std::vector<double> whole(before.width());
    double errors = 0;
    double squares = 0;
    for (std::int64_t i = 0; i < (rows_written_.empty() ? before.row_count() : std::ssize(rows_written_));
         ++i) {
      before.read_row(rows_written_.empty() ? i : rows_written_[i], apart);
      after.read_row(rows_written_.empty() ? i : rows_written_[i], whole);
      for (std::size_t j = 0; j < apart.size(); ++j) {
        if (!std::isfinite(apart[j])) continue;
        errors += (whole[j] - apart[j]) * (whole[j] - apart[j]);
        squares += apart[j] * apart[j];
      }
    }
    if (!(errors <= kFar * kFar * squares))
      throw no_reference(
          "its result is far from that of a run node by node when its graph runs whole; suspect a fused "
          "kernel of the backend");
  });
}

}  // namespace tensorloupe::ggml
