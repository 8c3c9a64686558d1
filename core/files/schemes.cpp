// Checked against transformers 5.9, compressed-tensors 0.14, bitsandbytes 0.49, and the sources of
// GPTQModel, AutoAWQ and NVIDIA's Model Optimizer. A weight is [outputs, inputs], unless noted.
#include "core/files/schemes.h"

#include <fmt/core.h>

#include <numeric>

#include "core/adapters/library.h"
#include "core/compute/operations.h"
#include "core/format/resolved_tensor.h"
#include "core/io/json_input.h"
#include "core/tensor/layout.h"

namespace tensorloupe::schemes {
namespace {

using Json = nlohmann::json;

std::vector<float> floats_in(const TensorView& view, std::int64_t count) {
  return mapped(numbers_in(view, count), [](double number) { return static_cast<float>(number); });
}

// Of compressed-tensors. A part that is due may be in another shard, and would then be left out unseen.
void add_optional_parts(Weight& weight, const Parts& parts, const char* type, std::int64_t bits) {
  bool has_zeros = parts.find("_zero_point").has_value();
  bool has_table = parts.find("_g_idx").has_value();
  for (const Json& settings : parts.config->weight_settings) {
    if (member_of(settings, "type") != type || (bits != 0 && member_of(settings, "num_bits") != bits))
      continue;
    has_zeros = has_zeros || member_of(settings, "symmetric") == false;
    has_table = has_table || member_of(settings, "actorder") == "group";
  }
  compute::ScaledCodes& scaled = weight.scaled;
  if (has_table) scaled.columns.table = as_table(parts.get("_g_idx"), scaled.columns);
  if (!has_zeros) return;
  TensorView zeros = parts.get("_zero_point");
  if (bits != 0 && has_dtype(zeros, "int32")) {
    zeros = codes_in(zeros, {scaled.bits, scaled.scales.axes().front().length, 0});
    scaled.to_zeros = 0;
  }
  scaled.zeros = like_scales(weight, zeros);
}

// Floats or integers of one byte; or pairs of float4 in bytes, with a second scale for the whole.
Weight scaled_bytes(const Parts& parts) {
  const TensorView codes = parts.codes();
  const std::string& method = parts.config->method;
  if (const auto second = parts.find("_scale_2")) {
    Weight weight = float4_weight(codes, parts.scales(), false);
    weight.scaled.of_scales = floats_in(*second, 1).front();
    return weight;
  }
  if (method == "fp8" && (has_dtype(codes, "int8") || has_dtype(codes, "float4_e2m1fn")))
    return float4_weight(codes, parts.scales(), true);
  const bool is_float = codes.dtype().name.starts_with("float8_e") && !has_dtype(codes, "float8_e8m0fnu");
  if (!is_float && !(has_dtype(codes, "int8") && (method == "compressed-tensors" || method == "modelopt")))
    throw undescribed(parts);
  Weight weight = with_scales(codes, scales_as(parts.scales(), "float8_e8m0fnu"), is_float ? "fp8" : "int8",
                              parts.config->group_sizes);
  add_optional_parts(weight, parts, is_float ? "float" : "int", 0);
  return weight;
}

// An integer is stored with half its range added, and so is a packed zero point.
Weight compressed_tensors(const Parts& parts) {
  if (parts.config->method != "compressed-tensors") throw undescribed(parts);
  const TensorView words = parts.codes();
  if (has_dtype(words, "uint8")) {
    const bool is_mx = last_length(words) == 16 * last_length(parts.scales());
    Weight weight = float4_weight(words, parts.scales(), is_mx);
    if (!is_mx) weight.scaled.of_scales = 1 / floats_in(parts.get("_global_scale"), 1).front();
    return weight;
  }
  const TensorView shape = parts.get("_shape");
  const std::int64_t length = count_in(static_cast<std::uint64_t>(
      shape.dtype().is_integer() ? std::max(numbers_in(shape, 2).back(), 0.0) : 0));
  std::set<int> fitting;
  for (const Json& settings : parts.config->weight_settings) {
    const std::int64_t bits = count_in(member_of(settings, "num_bits"));
    if (bits != 0 && 8 % bits == 0 && divide_up(length * bits, 32) == last_length(words))
      fitting.insert(static_cast<int>(bits));
  }
  if (fitting.size() != 1 || !has_dtype(words, "int32") || words.rank() != 2) throw undescribed(parts);
  const int bits = *fitting.begin();
  Weight weight = with_scales(codes_in(words, {bits, length}), parts.scales(), fmt::format("int{}", bits),
                              parts.config->group_sizes);
  weight.scaled.bits = bits;
  weight.scaled.to_zeros = static_cast<float>(1 << (bits - 1));
  add_optional_parts(weight, parts, "int", bits);
  return weight;
}

// GPTQ's first form stores each zero point less 1. Where words hold whole ones, that borrows from the next.
TensorView gptq_zeros(const TensorView& words, const compute::BitFields& fields, bool is_lowered) {
  using compute::Binary;
  if (!is_lowered) return codes_in(words, fields);
  const std::uint64_t mask = (1 << fields.bits) - 1;
  const TensorView codes = codes_in(words, fields);
  if (32 % fields.bits == 0) {
    const TensorView raised = compute::apply(Binary::Add, words, compute::constant(UINT32_MAX / mask));
    return compute::unpack(compute::astype(raised, words.dtype()), fields);
  }
  Weight next = with_scales(codes, compute::constant(1.0), "", {});
  for (std::uint64_t code = 0; code < 16; ++code)
    next.scaled.levels.push_back(static_cast<float>((code + 1) & mask));
  return compute::dequantize(next.scaled);
}

// Both store [inputs, outputs]. GPTQ packs along the inputs, and AWQ along the outputs, even ones first.
Weight gptq_or_awq(const Parts& parts) {
  const QuantizationConfig& config = *parts.config;
  const TensorView words = parts.codes();
  const bool is_awq = config.method == "awq";
  if ((!is_awq && !config.method.starts_with("gptq")) || !has_dtype(words, "int32") || words.rank() != 2)
    throw undescribed(parts);
  const TensorView zeros = parts.get("qzeros");
  const std::int64_t outputs = last_length(parts.scales());
  const auto bits = static_cast<int>(std::min<std::int64_t>(32 * last_length(zeros) / outputs, 9));
  const bool is_known = is_awq ? bits == 4 : (bits >= 2 && bits <= 4) || bits == 8;
  if (!is_known || !has_dtype(zeros, "int32") || zeros.rank() != 2) throw undescribed(parts);
  compute::BitFields by_output{bits, outputs};
  if (is_awq) by_output.order = {0, 4, 1, 5, 2, 6, 3, 7};
  const compute::BitFields by_input{bits, 32 * words.axes().front().length / bits, 0};

  Weight weight = with_scales(codes_in(words, is_awq ? by_output : by_input), parts.scales(),
                              fmt::format("{}-int{}", is_awq ? "awq" : "gptq", bits), config.group_sizes);
  compute::ScaledCodes& scaled = weight.scaled;
  if (scaled.columns.size != 1) throw misfit("its scales do not have a column for each output");
  scaled.bits = bits;
  scaled.zeros = like_scales(weight, gptq_zeros(zeros, by_output, config.method == "gptq"));
  if (parts.find("g_idx") || member_of(config.settings, "desc_act") == true)
    scaled.rows.table = as_table(parts.get("g_idx"), scaled.rows);
  weight.is_transposed = true;
  return weight;
}

// The last axis has the 16 bytes of a block. Hugging Face's own form of such experts is transposed.
Weight mxfp4_blocks(const Parts& parts) {
  Shape shape = parts.codes().shape();
  if (shape.size() < 3 || shape.back() != 16 || !has_dtype(parts.codes(), "uint8")) throw undescribed(parts);
  shape.pop_back();
  shape.back() *= 16;
  Weight weight = float4_weight(compute::reshape(parts.codes(), shape), parts.scales(), true);
  weight.is_transposed = parts.layout.codes == "_blocks";
  return weight;
}

Weight bitsandbytes_int8(const Parts& parts) {
  const std::optional<TensorView> order = parts.find("weight_format");
  if (!has_dtype(parts.codes(), "int8") || (order && numbers_in(*order, 1).front() != 0))
    throw misfit("bitsandbytes has stored it in an order of tiles, or not as int8");
  Weight weight = with_scales(parts.codes(), parts.scales(), "bnb-int8", {});
  weight.scaled.of_scales = 1.0F / 127;
  return weight;
}

// Blocks run through the flat tensor, whose shape is in a JSON text. The scales may be codes in their turn.
Weight bitsandbytes_4bit(const Parts& parts) {
  constexpr std::string_view kFp4State = ".quant_state.bitsandbytes__fp4";
  const bool is_fp4 = parts.find(kFp4State).has_value();
  const TensorView text = parts.get(is_fp4 ? kFp4State : ".quant_state.bitsandbytes__nf4");
  if (!has_dtype(text, "uint8") || !text.is_contiguous(Order::C) || last_length(parts.codes()) != 1)
    throw undescribed(parts);
  at_most(kMaxNameLength, text.byte_count(), "bytes in its quant_state");
  const Json state = parse_bounded_json(Bytes(text.memory(), text.extent()).text());
  constexpr auto kKeys = std::to_array<std::string_view>(
      {"quant_type", "blocksize", "dtype", "shape", "nested_blocksize", "nested_dtype", "nested_offset"});
  for (const auto& item : state.items()) {
    if (std::ranges::count(kKeys, item.key()) == 0)
      throw misfit(fmt::format("we do not know the key '{}' of its quant_state", item.key()));
  }

  const auto in_blocks = [](const TensorView& codes, const TensorView& scales, std::int64_t size,
                            const std::string& kind) {
    // Whole rows of blocks let their scales be read in pages.
    const std::int64_t count = codes.element_count();
    if (size == 0 || divide_up(count, size) != scales.element_count())
      throw misfit(
          fmt::format("{} scales do not fit {} codes in blocks of {}", scales.element_count(), count, size));
    const std::int64_t rows =
        count % size != 0 ? 1 : scales.element_count() / std::gcd(scales.element_count(), 64);
    return Weight{{compute::reshape(codes, {rows, -1}),
                   compute::reshape(scales, {rows, -1}),
                   {1, rows},
                   {size, count / rows}},
                  {},
                  fmt::format("{}/{}", kind, size)};
  };
  TensorView scales = parts.scales();
  if (has_dtype(scales, "uint8")) {
    const Json& offset = member_of(state, "nested_offset");
    if (!offset.is_number()) throw misfit("its quant_state has no nested_offset");
    compute::ScaledCodes nested =
        in_blocks(scales, parts.get(".nested_absmax"), count_in(member_of(state, "nested_blocksize")), "")
            .scaled;
    nested.levels = floats_in(parts.get(".nested_quant_map"), 256);
    nested.offsets = compute::filled(offset.get<double>(), dtype_named("float32"), nested.scales.shape());
    scales = compute::dequantize(nested);
  }
  const Shape shape = lengths_in(member_of(state, "shape"), "shape");
  const std::int64_t count = std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, checked_multiply);
  const TensorView codes =
      codes_in(compute::reshape(parts.codes(), {-1}), {4, count, 1, {1, 0, 3, 2, 5, 4, 7, 6}});
  Weight weight =
      in_blocks(codes, scales, count_in(member_of(state, "blocksize")), is_fp4 ? "bnb-fp4" : "nf4");
  weight.scaled.levels = floats_in(parts.get(".quant_map"), 16);
  weight.shape = shape;
  return weight;
}

constexpr auto kLayouts = std::to_array<Layout>({
    {"", "_packed", "_scale", {"_shape", "_zero_point", "_g_idx", "_global_scale"}, compressed_tensors},
    {"", "", "_scale", {"_scale_2", "_zero_point", "_g_idx"}, scaled_bytes},
    {"", "", "_scale_inv", {}, scaled_bytes},
    {"weight", "weight", "scale", {}, scaled_bytes},
    {"weight", "weight", "scale_weight", {}, scaled_bytes},
    {"weight", "weight", "qscale_weight", {}, scaled_bytes},
    {"weight", "qweight", "scales", {"qzeros", "g_idx"}, gptq_or_awq},
    {"", "_blocks", "_scales", {}, mxfp4_blocks},
    {"", ".blocks", ".scales", {}, mxfp4_blocks},
    {"weight", "weight", "SCB", {"weight_format"}, bitsandbytes_int8},
    {"",
     "",
     ".absmax",
     {".quant_map", ".nested_absmax", ".nested_quant_map", ".quant_state.bitsandbytes__nf4",
      ".quant_state.bitsandbytes__fp4"},
     bitsandbytes_4bit,
     true},
});

}  // namespace

const std::vector<Layout>& all_layouts() {
  static const std::vector<Layout> all = [] {
    std::vector<Layout> layouts(kLayouts.begin(), kLayouts.end());
    for (const Layout* const layout : from_libraries<&Library::weight_layouts>()) layouts.push_back(*layout);
    return layouts;
  }();
  return all;
}

}  // namespace tensorloupe::schemes
