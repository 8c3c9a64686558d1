#include "core/api/diff.h"
#include "core/commands/command.h"
#include "core/commands/shared_options.h"
#include "core/format/diff_text.h"
#include "core/format/json.h"

namespace tensorloupe {
namespace {

std::string run_diff(Arguments& arguments, CommandContext& context) {
  const Settings settings = with_overrides(context.session.settings, arguments);
  const ToleranceOptions tolerance = tolerance_in(arguments);
  const std::string against = arguments.required("against", "TENSOR");
  const auto [tensor, reference, diagnosis] = diff({{operand_in(arguments), against}, tolerance}, context);
  if (arguments.has("json")) return diff_json(tensor, reference, diagnosis);
  return diff_text(tensor, reference, diagnosis, static_cast<int>(settings.precision));
}

}  // namespace

Command diff_command() {
  return {
      .name = "tensor-diff",
      .brief = "Compare a tensor with its reference, and say what the error looks like.",
      .usage = "TENSOR --against TENSOR [options]",
      .examples =
          {
              {"t --against file:ref.npy", "across dtypes and layouts"},
              {"q --against file:model.pt#attn.q[0]", "a slice of an entry"},
              {"t --against @before --rtol 0 --atol 0", "has anything changed?"},
              {"c --against a @ b", "against the product, computed in float64"},
              {"out --against want --shape M,N", "two pointers"},
          },
      .own_options =
          {
              {"against", "TENSOR", "the reference: file:PATH, @NAME or an expression", true},
              kRtolOption,
              kAtolOption,
              {"precision", "N", "significant digits"},
              {"json", "", "print one JSON object"},
          },
      .notes =
          "An element is close if |x - reference| <= atol + rtol * |reference|, or if\n"
          "both are NaN. The defaults are those of torch.testing.assert_close.",
      .run = run_diff,
  };
}

}  // namespace tensorloupe
