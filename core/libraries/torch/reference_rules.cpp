#include "core/libraries/torch/reference_rules.h"

#include "core/operations/meaning.h"
#include "core/verify/values.h"

namespace tensorloupe::torch {
namespace {

// These are for `is_listed`. An operator that takes a generator is random too.
constexpr auto kRandom = std::to_array<const char*>({"rand*", "*dropout", "*dropout_state", "*dropout_mask"});

constexpr auto kOpaque = std::to_array<const char*>(
    {"mkldnn_*", "*int4pack*", "dyn_quant_*", "*_pack", "*prepack", "fbgemm_*", "from_file"});
constexpr auto kNotUnique = std::to_array<const char*>(
    {"linalg_svd", "linalg_eig", "linalg_eigh", "linalg_eigvals", "symeig*", "linalg_qr", "geqrf",
     "linalg_lu", "linalg_lu_factor*", "lu_with_info", "linalg_ldl_factor*"});

constexpr auto kOfTheirDtypes =
    std::to_array<const char*>({"eq", "ne", "isin", "nextafter", "nan_to_num", "amp_update_scale",
                                "fake_quantize*", "fused_moving_avg_obs*", "choose_qparams*", "histc",
                                "histogram*", "[cp]dist_backward", "upsample_nearest*"});

constexpr auto kOrdering = std::to_array<const char*>(
    {"sort", "argsort", "topk", "max", "min", "argmax", "argmin", "amax", "amin", "aminmax", "kthvalue",
     "median", "nanmedian", "mode", "cummax", "cummin", "*max_pool?d", "*max_pool?d_with_indices"});
constexpr auto kMoving =
    std::to_array<const char*>({"embedding", "select_backward", "slice_backward", "zero"});

constexpr auto kProducts = std::to_array<const char*>({"mm", "bmm", "addmm", "baddbmm", "addmm_activation"});

// Each element of the output has terms from wherever the indices or the windows say.
constexpr auto kAddingInPlace = std::to_array<const char*>(
    {"embedding_*backward", "embedding_bag*", "index_add", "index_reduce", "scatter_add", "scatter_reduce",
     "col2im", "unfold_backward", "upsample_*_backward", "*pool*_backward", "*_pad?d_backward",
     "grid_sampler_*_backward", "nll_loss*_forward", "cumsum", "cumprod", "prod"});

constexpr auto kWithWorkspaces = std::to_array<const char*>(
    {"embedding_bag", "embedding_bag_forward_only", "log_sigmoid_forward", "linalg_det", "linalg_solve_ex"});

constexpr auto kWhole =
    std::to_array<const char*>({"scaled_dot_product_attention", "batch_norm", "rms_norm"});

bool is_dropout(const Schema::Item& item) { return item.name == "dropout_p" || item.name == "dropout"; }

std::int64_t count_of(const LiveTensor& tensor) { return tensor.byte_count() / tensor.dtype->byte_size; }

// An upper bound for most operators: an axis is summed, or all that is not in the output.
std::int64_t terms_in(const ReferenceRule& rule, const std::vector<LiveTensor>& inputs,
                      const std::vector<LiveTensor>& outputs) {
  if (rule.is_product && !inputs.empty() && inputs.back().rank >= 2)
    return inputs.back().lengths[inputs.back().rank - 2];
  std::int64_t least_output = INT64_MAX;
  for (const LiveTensor& output : outputs)
    least_output = std::min(least_output, std::max<std::int64_t>(count_of(output), 1));
  std::int64_t terms = 0;
  for (const LiveTensor& input : inputs) {
    if (input.rank == 0 || count_of(input) == 0) continue;
    terms = std::max({terms, std::ranges::max(input.shape()), count_of(input) / least_output});
  }
  // That of a convolution is over a filter, or for the filter's gradient, over the batch and the positions.
  if (rule.is_convolution && inputs.size() >= 2 && inputs[0].rank > 2 && count_of(inputs[0]) != 0) {
    const bool is_backward = inputs.size() > 2 && inputs[2].rank > 2;
    const LiveTensor& filter = inputs[is_backward ? 2 : 1];
    terms = std::max(count_of(filter) / std::max<std::int64_t>(filter.lengths[0], 1),
                     is_backward ? count_of(inputs[0]) / inputs[0].lengths[1] : 0);
  }
  return terms;
}

}  // namespace

ReferenceRule::ReferenceRule(const Operator& called) {
  const Schema& schema = called.schema;
  const std::string meaning = plain_meaning(called.meaning);
  if (is_listed(schema, kOpaque)) refusal = "its operands have a layout of their backend's own";
  has_several_results = is_listed(schema, kNotUnique);
  has_grid = meaning.starts_with("gridsampler");
  interpolates = has_grid || meaning.starts_with("upsample");
  is_random =
      is_listed(schema, kRandom) || std::ranges::any_of(schema.arguments, [](const Schema::Item& item) {
        return item.type.starts_with("Generator") || item.name == "generator";
      });
  has_randomness_option = std::ranges::any_of(schema.arguments, is_dropout);
  keeps_dtypes = is_listed(schema, kOfTheirDtypes);
  orders = is_listed(schema, kOrdering);
  is_product = is_listed(schema, kProducts);
  is_convolution = meaning.find("conv") != std::string::npos && meaning.find("convert") == std::string::npos;
  multiplies = !is_convolution && meaning != "addbmm" && (is_product || is_factor(meaning, 1));
  may_use_tf32 = is_product || is_convolution || is_factor(meaning, 1) || is_attention(meaning);
  adds_in_place = is_listed(schema, kAddingInPlace);
  const Role role = role_of(meaning);
  if (role < Role::ElementWise || orders || selects(meaning) || is_listed(schema, kMoving)) terms = 0;
  // A threshold is rounded.
  if (role == Role::ElementWise || schema.name.starts_with("threshold")) terms = 1;
}

bool is_verified_whole(const Schema& schema) {
  return schema.name.front() != '_' && is_listed(schema, kWhole);
}

bool is_random_call(const Operator& called, CallArguments& arguments) {
  const std::vector<Schema::Item>& items = called.schema.arguments;
  return arguments.value(std::ranges::find_if(items, is_dropout) - items.begin()) != 0;
}

bool is_workspace(const Operator& called, std::size_t result) {
  return result != 0 && is_listed(called.schema, kWithWorkspaces);
}

bool keeps_its_dtype(const Schema::Item& item) {
  return item.name == "found_inf" || item.name == "inv_scale" || item.name == "grad_scale";
}

bool is_unordered_call(const Operator& called, CallArguments& arguments, std::size_t rank) {
  constexpr std::size_t kAxis = 2;
  constexpr std::size_t kSorted = 4;
  if (called.schema.name != "topk" || arguments.flag(kSorted)) return false;
  const std::int64_t axis = arguments.value(kAxis);
  if (axis == -1 || axis + 1 >= static_cast<std::int64_t>(rank)) return true;
  throw Error(ErrorKind::Unsupported, "its results are in no order, along an axis that is not the last", "");
}

verify::Precision precision_of(const ReferenceRule& rule, bool accumulates,
                               const std::vector<LiveTensor>& inputs,
                               const std::vector<LiveTensor>& outputs) {
  verify::Precision precision{outputs.front().dtype};
  precision.terms =
      rule.terms && !accumulates ? *rule.terms : std::max<std::int64_t>(terms_in(rule, inputs, outputs), 2);
  for (const LiveTensor& output : outputs) precision.stored = verify::coarser(precision.stored, output.dtype);
  const bool has_floats = !precision.stored->is_integer();
  for (const LiveTensor& input : inputs) {
    if (precision.terms > 1 || !has_floats) precision.stored = verify::coarser(precision.stored, input.dtype);
  }
  // Autocast rounds the operands too.
  precision.rounds_once = rule.multiplies && std::ranges::all_of(inputs, [&](const LiveTensor& input) {
                            return input.dtype == precision.stored;
                          });
  if (rule.interpolates && has_floats) {
    const auto length =
        static_cast<double>(std::max(precision.terms, std::ranges::max(outputs.front().shape())));
    precision.rounding =
        2 * length * std::min(verify::unit_roundoff(*precision.stored), rule.has_grid ? 1 : 0x1p-24);
    precision.design = "rounded coordinates";
  }
  if ((rule.adds_in_place || accumulates) && precision.stored->byte_size < 4) {
    precision.rounding += verify::unit_roundoff(*precision.stored) * std::sqrt(precision.terms) / 2;
    precision.design = "partial sums in that dtype";
  }
  return precision;
}

// A cubic's weights are differences of much greater numbers. Beyond a border all fall on one element, so that
// a grid's gradient is nothing but their rounding.
double interpolated_size(const ReferenceRule& rule, const std::vector<LiveTensor>& inputs,
                         std::size_t result) {
  constexpr double kCubicTerms = 16;
  const double size = inputs.empty() ? 0 : kCubicTerms * verify::median_magnitude(inputs.front());
  if (!rule.has_grid || result == 0 || inputs.size() < 2 || inputs[1].rank < 3) return size;
  const LiveTensor& image = inputs[1];
  return size * verify::median_magnitude(image) * std::sqrt(image.lengths[1]) *
         static_cast<double>(std::ranges::max(image.shape().subspan(2)));
}

}  // namespace tensorloupe::torch
