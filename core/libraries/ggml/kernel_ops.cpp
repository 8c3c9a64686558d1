#include "core/libraries/ggml/kernel_ops.h"

#include <map>
#include <vector>

namespace tensorloupe::ggml {

const KernelOp* find_kernel_op(std::string_view op) {
  static const auto kOps = [] {
    using enum KernelOp::Kind;
    std::map<std::string_view, KernelOp> all;
    const auto add = [&](KernelOp traits, const std::vector<std::string_view>& names) {
      for (const std::string_view name : names) all.emplace(name, traits);
    };
    add({Moves},
        {"REPEAT", "CONCAT", "SET", "DIAG", "DIAG_MASK_INF", "DIAG_MASK_ZERO", "PAD", "PAD_REFLECT_1D",
         "ROLL", "TRI", "FILL", "WIN_PART", "WIN_UNPART", "IM2COL", "IM2COL_3D", "COUNT_EQUAL"});
    add({Orders}, {"ARGSORT", "TOP_K", "ARGMAX"});
    add({Plain}, {"ADD",         "ADD_ID", "ADD1",       "ACC",         "SUB",
                  "MUL",         "DIV",    "SQR",        "SQRT",        "SCALE",
                  "CLAMP",       "ARANGE", "LEAKY_RELU", "ABS",         "SGN",
                  "NEG",         "STEP",   "RELU",       "EXP",         "FLOOR",
                  "CEIL",        "ROUND",  "TRUNC",      "ADD_REL_POS", "OPT_STEP_ADAMW",
                  "OPT_STEP_SGD"});
    add({Activation},
        {"LOG", "TANH", "ELU", "SIGMOID", "SILU", "SILU_BACK", "HARDSWISH", "HARDSIGMOID", "EXPM1",
         "SOFTPLUS", "GELU_ERF", "XIELU", "REGLU", "SWIGLU", "SWIGLU_OAI", "GEGLU_ERF"});
    add({HalfTable}, {"GELU", "GELU_QUICK", "GEGLU", "GEGLU_QUICK"});
    add({Angles}, {"SIN", "COS", "ROPE", "ROPE_BACK", "TIMESTEP_EMBEDDING"});
    add({Plain, 1}, {"SUM_ROWS", "MEAN", "CUMSUM", "RMS_NORM_BACK", "SOFT_MAX_BACK", "SSM_CONV", "POOL_1D",
                     "CROSS_ENTROPY_LOSS_BACK"});
    add({Plain, 2},
        {"OUT_PROD", "POOL_2D", "POOL_2D_BACK", "UPSCALE", "GET_ROWS_BACK", "SOLVE_TRI", "CONV_2D_DW"});
    add({Plain, 3}, {"GROUP_NORM", "IM2COL_BACK", "SSM_SCAN", "RWKV_WKV6", "RWKV_WKV7", "GATED_LINEAR_ATTN",
                     "GATED_DELTA_NET"});
    add({Plain, 4}, {"SUM", "REPEAT_BACK", "CROSS_ENTROPY_LOSS"});
    add({Convolution, 3}, {"CONV_TRANSPOSE_1D", "CONV_2D"});
    add({Convolution, 4}, {"CONV_3D"});
    return all;
  }();
  const auto found = kOps.find(op);
  return found == kOps.end() ? nullptr : &found->second;
}

}  // namespace tensorloupe::ggml
