#pragma once

#include "core/compute/quantized.h"
#include "core/files/quantization_config.h"
#include "core/io/format.h"

// The ways in which checkpoints store a weight as several entries.
namespace tensorloupe::schemes {

struct Weight {
  compute::ScaledCodes scaled;
  Shape shape;       // In which the matrix of codes is stored.
  std::string name;  // Of the scheme, such as "gptq-int4/128".
  bool is_transposed = false;
};

struct Parts;

// A weight's entries have one stem, and these ends.
struct Layout {
  std::string_view weight;
  std::string_view codes;
  std::string_view scales;
  std::array<std::string_view, 5> others;  // Each may be absent.
  Weight (*describe)(const Parts& parts);

  // Then the first of the others shows that it is such a weight. Otherwise the scales do, beside codes that
  // are integers or floats of a byte.
  bool has_any_dtype = false;
};

// With those of the libraries.
const std::vector<Layout>& all_layouts();

// The entries of one weight. These throw for one that cannot be read.
struct Parts {
  using Open = decltype(Entry::open);

  const Layout& layout;
  std::string stem;
  std::shared_ptr<const QuantizationConfig> config;
  std::vector<std::pair<std::string_view, Open>> entries;  // By their ends.

  std::optional<TensorView> find(std::string_view end) const;
  TensorView get(std::string_view end) const;
  TensorView codes() const { return get(layout.codes); }
  TensorView scales() const { return get(layout.scales); }
};

// The codes with a scale for the whole, for each row, or for groups or blocks in their last two axes, as the
// shapes say. `kind` starts the name.
Weight with_scales(const TensorView& codes, const TensorView& scales, const std::string& kind,
                   const Shape& group_sizes);

// The codes in the last axis of `words`, which must hold just so many.
TensorView codes_in(const TensorView& words, const compute::BitFields& fields);

// These throw unless it has the shape of the scales, or an entry for each of so many.
TensorView like_scales(const Weight& weight, const TensorView& factors);
TensorView as_table(const TensorView& groups, const compute::Sharing& sharing);

// Its leading axes become one.
TensorView as_matrix(const TensorView& view);

// All of a small entry, which must have that many elements.
std::vector<double> numbers_in(const TensorView& view, std::int64_t count);

// Most frameworks lack the dtypes of some scales, and hold their bits in bytes.
TensorView scales_as(const TensorView& scales, std::string_view dtype);

// From words or pairs. MXFP4 has a power of two for each 32, and NVFP4 a float8 for each 16.
Weight float4_weight(const TensorView& stored, const TensorView& scales, bool is_mx);

bool has_dtype(const TensorView& view, std::string_view name);
std::int64_t last_length(const TensorView& view);

// 0 unless it is a positive integer of a plausible size.
std::int64_t count_in(const nlohmann::json& value);

Error misfit(const std::string& cause);

// For parts that the configuration does not explain.
Error undescribed(const Parts& parts);

}  // namespace tensorloupe::schemes
