#include "core/operations/meaning.h"

#include <cfloat>

#include "core/base/text.h"

namespace tensorloupe {
namespace {

constexpr std::string_view kMovers =
    " move cat concat stack pad repeat tile expand roll flip transpose tril triu trilu scatter slice split "
    "where ";
constexpr std::string_view kLimiters = " clamp clampmin clampmax clip hardtanh relu maximum minimum ";
constexpr std::string_view kElementWise =
    " abs acos acosh add addcdiv addcmul asin asinh atan atan2 atanh ceil cos cosh digamma div elu erf erfc "
    "erfinv exp exp2 expm1 floor floordivide fma fmod geglu gelu gelubackward hypot leakyrelu lerp lgamma "
    "log log10 log1p log2 logaddexp logit mish mod mul ndtri neg pow reciprocal reglu remainder round rsqrt "
    "sigmoid sigmoidbackward sign silu silubackward sin sinh softplus sqrt square sub swiglu tan tanh "
    "tanhbackward thresholdbackward trunc xlogy ";

}  // namespace

std::string plain_meaning(std::string_view meaning) {
  std::string plain = lowercase(meaning);
  std::erase(plain, '_');
  return plain;
}

bool is_among(std::string_view words, const std::string& meaning) {
  return words.find(" " + meaning + " ") != std::string_view::npos;
}

Role role_of(const std::string& meaning) {
  if (meaning == "fill") return Role::Fills;
  if (meaning == "copy") return Role::Copies;
  if (is_among(kMovers, meaning) || is_among(kLimiters, meaning)) return Role::Moves;
  return is_among(kElementWise, meaning) ? Role::ElementWise : Role::Mixes;
}

bool only_carries(const std::string& meaning) { return meaning == "copy" || is_among(kMovers, meaning); }

bool is_factor(const std::string& meaning, std::size_t position) {
  if (is_among(" addmm addmv addbmm baddbmm ", meaning)) return position != 0;
  return position < 2 &&
         is_among(" mm mv bmm dot matmul fusedmatmul mulmat mulmatid gemm conv convolution ", meaning);
}

bool is_attention(const std::string& meaning) {
  return meaning.find("attention") != std::string::npos || meaning.find("attn") != std::string::npos;
}

bool takes_mask(const std::string& meaning) {
  return meaning == "baddbmm" || is_attention(meaning) || meaning.find("softmax") != std::string::npos;
}

double largest_value(const Dtype& dtype) {
  if (dtype.format == nullptr) return HUGE_VAL;
  return dtype.format->exponent_bits > 8 ? DBL_MAX : dtype.format->value_of(dtype.format->largest_finite());
}

bool selects(const std::string& meaning) {
  return meaning.starts_with("gather") || meaning.starts_with("unique") ||
         is_among(" index unsafeindex indexselect maskedselect take getrows topk repeatinterleave ", meaning);
}

}  // namespace tensorloupe
