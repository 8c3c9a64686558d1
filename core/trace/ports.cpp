#include "core/trace/ports.h"

#include "core/adapters/library.h"
#include "core/base/text.h"
#include "core/operations/operation.h"
#include "core/scan/statistics/passes.h"
#include "core/tensor/layout.h"

namespace tensorloupe {
namespace {

std::vector<std::string> names_in_ports(const std::string& path) {
  std::vector<std::string> names;
  for (const auto find : from_libraries<&Library::ported_modules>())
    std::ranges::move(find(path), std::back_inserter(names));
  return names;
}

// Of `all`, if that is as large as `one`.
bool take_last_token(TensorView& all, const TensorView& one) {
  const Shape shape = all.shape();
  const auto axis = std::ranges::find_if(shape, [](std::int64_t length) { return length != 1; });
  if (axis == shape.end() || axis + 1 == shape.end() || all.element_count() != *axis * one.element_count())
    return false;
  all = narrowed(all, axis - shape.begin(), *axis - 1, 1);
  return true;
}

// Each head's features as `rows` by the rest, transposed.
TensorView with_heads_turned(const TensorView& view, std::int64_t head_size, std::int64_t rows, Job& job) {
  const auto packed = [&](const TensorView& source, const Shape& shape) {
    return reshaped(view_of_bytes(bytes_in_c_order(source, job), source.dtype()), shape);
  };
  const TensorView heads = packed(view, {view.element_count() / head_size, rows, head_size / rows});
  return packed(permuted(heads, {0, 2, 1}), view.shape());
}

}  // namespace

bool is_module(const TraceEvent& event) { return event.op == kModuleOp && event.own_name; }

bool are_ports(const TraceEvent& one, const TraceEvent& other) {
  return is_module(one) && is_module(other) && one.type != other.type;
}

void PortNames::add_record(const TraceEvent& record) {
  const std::string name = record.own_name.value_or("");
  if (!is_module(record) || !names_.insert(name).second) return;
  type_ = record.type;
  const std::vector<std::string> others = names_in_ports(name);
  for (std::size_t rank = 0; rank < others.size(); ++rank) {
    auto& best = originals_.try_emplace(others[rank], rank, name).first->second;
    if (rank < best.first) best = {rank, name};
  }
}

std::optional<std::string> PortNames::in_reference(const TraceEvent& event) {
  has_port_ = true;
  const std::string name = event.own_name.value_or("");
  if (!originals_.empty()) return originals_.contains(name) ? originals_[name].second : name;
  const std::vector<std::string> others = names_in_ports(name);
  if (others.empty() || event.place.output.value_or(0) != 0) return std::nullopt;
  const auto found =
      std::ranges::find_if(others, [&](const std::string& other) { return names_.contains(other); });
  return found == others.end() ? others.front() : *found;
}

bool PortNames::is_shared(const std::string& name, std::int64_t output) const {
  return !has_port_ || originals_.empty() || (output == 0 && !names_in_ports(name).empty());
}

std::string unshared_text(std::int64_t count) {
  return "not compared: " + counted(count, "output") +
         " of modules that only one library has, such as activations and containers";
}

PortFit fit_ports(TensorView& values, const TraceEvent& event, TensorView& reference,
                  const TraceEvent& record, Job& job) {
  if (!are_ports(event, record)) return {};
  const bool is_narrowed = take_last_token(values, reference);
  take_last_token(reference, values);
  const std::optional<TensorView> aligned = with_unit_axes(reference, values.shape());
  const std::int64_t head_size = std::max(event.place.head_size, record.place.head_size);
  if (!aligned || head_size < 2 || head_size % 2 != 0 || values.rank() == 0 ||
      values.shape().back() % head_size != 0)
    return {!is_narrowed};
  // The port rotates neighbours, and the original the two halves of a head.
  const TensorView turned =
      with_heads_turned(*aligned, head_size, event.place.head_size != 0 ? 2 : head_size / 2, job);
  const auto snr_of = [&](const TensorView& view) {
    return compare(values, view, {}, job).snr_decibels().value_or(HUGE_VAL);
  };
  constexpr double kFarBetter = 10;
  const double turned_snr = snr_of(turned);
  const bool is_unpermuted = snr_of(*aligned) > turned_snr + kFarBetter;
  if (!is_unpermuted) reference = turned;
  return {!is_narrowed, is_unpermuted};
}

Closeness closeness_between(const TraceEvent& event, const TraceEvent& record, Closeness given) {
  constexpr double kUsualSnr = 40;
  constexpr double kBfloat16Snr = 25;
  if (!are_ports(event, record) || given.snr || given.cosine || given.tolerance.rtol || given.tolerance.atol)
    return given;
  const auto is_coarse = [](const TraceEvent& one) {
    return one.fingerprint && one.fingerprint->dtype == "bfloat16";
  };
  return {.snr = is_coarse(event) || is_coarse(record) ? kBfloat16Snr : kUsualSnr};
}

}  // namespace tensorloupe
