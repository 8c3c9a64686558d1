#include <fmt/core.h>

#include "core/commands/command.h"
#include "core/commands/pair.h"
#include "core/commands/tolerance.h"
#include "core/format/diff_text.h"
#include "core/format/json.h"

namespace tensorloupe {
namespace {

std::string run(Arguments& arguments, Context& context) {
  const Settings settings = context.session.settings.overridden_by(arguments);
  const ToleranceOptions tolerance(arguments);
  const auto [actual, expected] = resolve_pair(arguments, arguments.required("against", "TENSOR"), context);

  Job job = context.job();
  const Diagnosis diagnosis = diagnose(actual.view, expected.view,
                                       tolerance.between(actual.view.dtype(), expected.view.dtype()), job);
  if (!diagnosis.comparison && diagnosis.patterns.empty()) {
    const bool is_same_size = actual.view.element_count() == expected.view.element_count();
    throw Error(
        ErrorKind::Usage,
        fmt::format("the shapes differ: {} against {}", short_heading(actual), short_heading(expected)),
        is_same_size ? "no transpose makes them equal, but --shape can reshape the first"
                     : "slice one of them");
  }
  if (arguments.has("json")) return diff_json(actual, expected, diagnosis);
  return diff_text(actual, expected, diagnosis, static_cast<int>(settings.precision));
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
              {"out --against want --shape M,N", "two pointers"},
          },
      .own_options =
          {
              {"against", "TENSOR", "the reference: file:PATH, @NAME or an expression"},
              ToleranceOptions::kRtol,
              ToleranceOptions::kAtol,
              {"precision", "N", "significant digits"},
              {"json", "", "print one JSON object"},
          },
      .notes =
          "An element is close if |x - reference| <= atol + rtol * |reference|, or if\n"
          "both are NaN. The defaults are those of torch.testing.assert_close.",
      .run = run,
  };
}

}  // namespace tensorloupe
