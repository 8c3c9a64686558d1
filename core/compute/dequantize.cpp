#include "core/compute/factor_pages.h"

namespace tensorloupe::compute {
namespace {

std::vector<TensorView*> views_in(ScaledCodes& scaled) {
  std::vector<TensorView*> views{&scaled.codes, &scaled.scales};
  for (auto* view : {&scaled.zeros, &scaled.offsets, &scaled.rows.table, &scaled.columns.table}) {
    if (*view) views.push_back(&**view);
  }
  return views;
}

ScaledCodes with_views(ScaledCodes scaled, const Inputs& opened) {
  auto next = opened.begin();
  for (TensorView* view : views_in(scaled)) *view = *next++;
  return scaled;
}

class Dequantizer final : public MatrixKernel {
 public:
  explicit Dequantizer(ScaledCodes scaled)
      : MatrixKernel(sizeof(float)),
        scaled_(std::move(scaled)),
        reader_(reader_of(scaled_.codes)),
        factors_(scaled_, false),
        rows_(scaled_.rows, scaled_.scales.axes()[0].length),
        columns_(scaled_.columns, factors_.width()) {}

  const ScaledCodes& scaled() const { return scaled_; }

  void compute_box(Span rows, Span columns, std::byte* values) override {
    const std::byte* codes = reader_.read(box_of(scaled_.codes, rows, columns)).data();
    auto* out = reinterpret_cast<float*>(values);
    for (std::int64_t row = rows.first; row < rows.end(); ++row) {
      kernels::Factors factors = factors_.from(rows_.group_of(row));
      factors.group = scaled_.columns.size;
      for (std::int64_t at = columns.first; at < columns.end(); at += BlockReader::kChunkElements) {
        const std::span part(out, std::min(BlockReader::kChunkElements, columns.end() - at));
        const float* const levels = levels_of(codes, std::ssize(part));
        columns_.is_ordered() ? kernels::rescale(levels, factors, at, part)
                              : kernels::rescale(levels, picked(factors, {at, std::ssize(part)}), 0, part);
        codes += part.size();
        out += part.size();
      }
    }
  }

 private:
  const float* levels_of(const std::byte* codes, std::int64_t count) {
    if (scaled_.levels.empty()) return std::get<std::span<const float>>(reader_.decode(codes, count)).data();
    const std::span<float> levels = reader_.chunk_of_floats(count);
    kernels::look_up(reinterpret_cast<const std::uint8_t*>(codes), scaled_.levels, levels);
    return levels.data();
  }

  // Those of each column.
  kernels::Factors picked(const kernels::Factors& factors, Span columns) {
    const auto pick = [&](const float* all, std::vector<float>& own) -> const float* {
      if (all == nullptr) return nullptr;
      own.resize(columns.count);
      for (std::int64_t i = 0; i < columns.count; ++i) own[i] = all[columns_.group_of(columns.first + i)];
      return own.data();
    };
    return {pick(factors.scales, picked_[0]), pick(factors.zeros, picked_[1]),
            pick(factors.offsets, picked_[2]), 1};
  }

  ScaledCodes scaled_;
  BlockReader reader_;
  FactorPages factors_;
  GroupFinder rows_;
  GroupFinder columns_;
  std::array<std::vector<float>, 3> picked_;
};

}  // namespace

TensorView dequantize(const ScaledCodes& scaled) {
  const auto kept = std::make_shared<ScaledCodes>(scaled);
  return computed(
      {.inputs = mapped(views_in(*kept), [](const TensorView* view) { return *view; }),
       .dtype = &dtype_named("float32"),
       .shape = scaled.codes.shape(),
       .kernel =
           [kept](const Inputs& inputs) { return std::make_unique<Dequantizer>(with_views(*kept, inputs)); },
       .steps = [](const Inputs&, double count) { return count; },
       .block_elements = kBlockBytes / sizeof(float),
       .encoding = Encoding::Quantized,
       .finite_range =
           [kept](const Inputs& inputs, Job& job) {
             Dequantizer values(with_views(*kept, inputs));
             return range_by_factors(values.scaled(), values, job);
           }});
}

}  // namespace tensorloupe::compute
