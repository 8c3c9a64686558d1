#include <fmt/core.h>

#include "core/compute/operations.h"
#include "core/format/resolved_tensor.h"
#include "core/operand/formula_functions.h"
#include "core/tensor/slice.h"
#include "core/tensor/view_options.h"

namespace tensorloupe {
namespace {

struct ScaledFormat {
  std::string_view name;
  std::string_view element;  // Empty if there are several.
  std::string_view scale;
  std::int64_t block;
};
constexpr auto kScaledFormats =
    std::to_array<ScaledFormat>({{"mxfp8", "", "float8_e8m0fnu", 32},
                                 {"mxfp4", "float4_e2m1fn", "float8_e8m0fnu", 32},
                                 {"nvfp4", "float4_e2m1fn", "float8_e4m3fn", 16}});

// Most frameworks lack these dtypes, and hold their bits in bytes.
TensorView as_stored(const TensorView& view, std::string_view dtype, std::string_view role,
                     std::string_view format) {
  if (view.dtype().name == dtype) return view;
  if (view.dtype().name == "uint8" && view.encoding() != Encoding::Computed)
    return reinterpret(view, {.dtype = &dtype_named(dtype)}).opened();
  throw Error(ErrorKind::Usage,
              fmt::format("the {} of {} are {} or its bytes, not {}", role, format, dtype, signature(view)),
              "give the elements first, and then the scales");
}

}  // namespace

std::optional<TensorView> block_scaled(std::string_view format, const TensorView& elements,
                                       const TensorView& scales) {
  const auto* const found = std::ranges::find(kScaledFormats, format, &ScaledFormat::name);
  if (found == kScaledFormats.end()) return std::nullopt;
  const std::string_view own = elements.dtype().name;
  if (found->element.empty() && own != "float8_e4m3fn" && own != "float8_e5m2") {
    throw Error(ErrorKind::Usage,
                fmt::format("the elements of mxfp8 are float8_e4m3fn or float8_e5m2, not {}", own),
                "say which, as in view(t, dtype=e4m3fn)");
  }
  const TensorView values =
      as_stored(elements, found->element.empty() ? own : found->element, "elements", format);
  const TensorView factors = as_stored(scales, found->scale, "scales", format);
  Shape blocks = factors.shape();
  Shape whole = blocks;
  blocks.push_back(found->block);
  if (!whole.empty()) whole.back() = checked_multiply(whole.back(), found->block);
  if (whole.empty() || (values.shape() != whole && values.shape() != blocks)) {
    throw Error(
        ErrorKind::Usage,
        fmt::format("{} has a scale for each {} along the last axis, which {} and {} do not fit", format,
                    found->block, signature(values), signature(factors)),
        "reshape them, or slice off the padding; scales that are swizzled must be put in order first");
  }
  return compute::reshape(compute::apply(compute::Binary::Multiply, compute::reshape(values, blocks),
                                         apply_indices(factors, {Ellipsis{}, NewAxis{}})),
                          whole);
}

}  // namespace tensorloupe
