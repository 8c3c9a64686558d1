// Checked against MLX 0.31. Each row's codes follow each other in uint32 words.
#include <fmt/core.h>

#include "core/files/schemes.h"
#include "core/libraries/mlx/library.h"
#include "core/tensor/view_options.h"

namespace tensorloupe {
namespace schemes {
namespace {

using Json = nlohmann::json;

// A module may have settings of its own.
Weight mlx_weight(const Parts& parts) {
  const TensorView words = parts.codes();
  if (parts.config->method != kMethodOfOwnKey || !has_dtype(words, "uint32")) throw undescribed(parts);
  const Json& own = member_of(parts.config->settings, parts.stem.substr(0, parts.stem.size() - 1));
  const Json& settings = own.is_object() ? own : parts.config->settings;
  const Json& mode = member_of(settings, "mode");
  const TensorView scales = parts.scales();
  if (mode == "mxfp4" || mode == "nvfp4") return float4_weight(words, scales, mode == "mxfp4");
  if (mode == "mxfp8") {
    return with_scales(reinterpret(words, {.dtype = &dtype_named("float8_e4m3fn")}),
                       scales_as(scales, "float8_e8m0fnu"), "mxfp8", {32});
  }
  if (!mode.is_null() && mode != "affine")
    throw misfit("we do not know MLX's mode " + mode.dump().substr(0, 40));
  const auto bits = static_cast<int>(count_in(member_of(settings, "bits")));
  const std::int64_t size = count_in(member_of(settings, "group_size"));
  Weight weight = with_scales(codes_in(words, {bits, checked_multiply(last_length(scales), size)}), scales,
                              fmt::format("mlx-int{}", bits), {size});
  weight.scaled.bits = bits;
  weight.scaled.offsets = like_scales(weight, parts.get("biases"));
  return weight;
}

}  // namespace
}  // namespace schemes

constinit const schemes::Layout kMlxWeights{"weight", "weight", "scales", {"biases"}, schemes::mlx_weight};

}  // namespace tensorloupe
