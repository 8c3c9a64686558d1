#include <fmt/core.h>

#include <algorithm>

#include "core/commands/command.h"
#include "core/commands/element_test.h"
#include "core/commands/resolve.h"
#include "core/format/json.h"
#include "core/format/matches_text.h"
#include "core/format/numpy_style.h"

namespace tensorloupe {
namespace {

std::string matching(const Heading& heading, const std::string& where, const Arguments& arguments,
                     Context& context) {
  constexpr std::int64_t kUsuallyListed = 20;
  constexpr std::int64_t kMostListed = 1 << 20;
  const ElementTest test = parse_element_test(where);
  const Settings settings = context.session.settings.overridden_by(arguments);
  Job job = context.job();
  Matches matches{where, count_matches(heading.view, test, job)};
  const std::int64_t listed =
      arguments.has("full")
          ? matches.count
          : std::min(matches.count, arguments.has("threshold") ? settings.threshold : kUsuallyListed);
  if (listed > kMostListed) {
    throw Error(ErrorKind::Limit,
                fmt::format("that would list {} elements, over the limit of {}", listed, kMostListed),
                "slice the tensor");
  }
  if (listed != 0) matches.first = first_matches(heading.view, test, listed, job);
  return arguments.has("json") ? matches_json(heading, matches)
                               : matches_text(heading, matches, static_cast<int>(settings.precision));
}

void note_gap(const EdgeItems& items, Heading& heading) {
  if (!heading.gap) heading.gap = items.fault;
  if (!heading.gap) return;
  const std::int64_t missing = std::ranges::count(items.is_missing, true);
  if (missing == std::ssize(items.values)) throw heading.gap->knowing(signature(heading.view));
  heading.note += fmt::format("{}it is incomplete{}: {}", heading.note.empty() ? "" : "; ",
                              missing == 0 ? ""
                                           : fmt::format(", and {} of the items shown {} unreadable", missing,
                                                         missing == 1 ? "is" : "are"),
                              heading.gap->what());
}

std::string run(Arguments& arguments, Context& context) {
  if (arguments.has("hash"))
    throw Error(ErrorKind::Usage, "--hash goes with --style marian here",
                "add that, or use tensor-stats --hash");
  const Settings settings = context.session.settings.overridden_by(arguments);
  const Operand operand{arguments.expression(), arguments};
  if (const auto where = arguments.value("where"))
    return matching(resolve(operand, context), *where, arguments, context);
  Heading heading = resolve_partly(operand, context);

  const bool summarize = arguments.has("edge") || heading.view.element_count() > settings.threshold;
  const bool is_full = arguments.has("full");
  const EdgeItems items =
      read_readable_items(heading.view, summarize && !is_full ? std::optional(settings.edge) : std::nullopt,
                          is_full ? kMaxTextBytes : kShortTextBytes);
  note_gap(items, heading);

  if (arguments.has("json")) return values_json(heading, items);
  const NumpyStyle style{static_cast<int>(settings.precision), settings.linewidth};
  const std::string identity = identity_text(heading.native);
  return signature(heading.view) + " " + heading.device + (identity.empty() ? "" : ", " + identity) + "\n" +
         numpy_text(items, style) + "\n" + note_line(heading);
}

}  // namespace

Command print_command() {
  return {
      .name = "tensor-print",
      .brief = "Print a tensor's values, as NumPy would.",
      .usage = "TENSOR [options]",
      .examples =
          {
              {"t", "an at::Tensor, an Eigen matrix, a std::vector, an array..."},
              {"t --edge 2", "two items from each end of every axis"},
              {"t[0, :, 2:8:2]", "NumPy's slices, with any expression as a bound"},
              {"t --where nonfinite", "the offending elements, with their indices"},
              {"layers[i].w[..., -1]", "through containers, pointers and members"},
              {"p[:100]", "100 elements from a pointer"},
              {"p[3, :] --shape M,K", "row 3 of the matrix at a pointer"},
              {"bits --dtype bf16", "a uint16_t buffer as bfloat16"},
              {"0x7ffff0 --shape 4 --dtype f32", "a bare address"},
              {"file:refs.npz#q[0]", "a slice of an entry in a file"},
              {"py:batch[0]", "a variable of the innermost Python frame"},
              {"node --grad --style marian", "a gradient, as Marian's debug() prints it"},
          },
      .own_options =
          {
              {"edge", "N", "show N items at each end of an axis, whatever the size"},
              {"precision", "N", "at most N digits after the point"},
              {"threshold", "N", "show only the ends if there are more than N elements"},
              {"linewidth", "N", "wrap rows at column N"},
              {"full", "", "show every element"},
              {"where", "TEST", "list the elements that are nan, inf, nonfinite, x<0, abs>1e4"},
              {"style", "NAME", "marian, executorch, pypto, runs or shortfin: as in its logs"},
              {"hash", "", "with --style marian, add the value of TensorBase::hash()"},
              {"json", "", "print one JSON object"},
          },
      .notes = "Only the elements shown are read. tensor-config sets the defaults.",
      .style_use = &Style::print,
      .run = run,
  };
}

}  // namespace tensorloupe
