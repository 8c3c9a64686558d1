#include "core/api/print.h"
#include "core/commands/command.h"
#include "core/commands/shared_options.h"
#include "core/commands/styles.h"
#include "core/format/json.h"
#include "core/format/numpy_style.h"

namespace tensorloupe {
namespace {

std::string run_where(const std::string& test, const Settings& settings, const Arguments& arguments,
                      Context& context) {
  MatchRequest request{operand_in(arguments), test};
  if (arguments.has("threshold")) request.most_listed = settings.threshold;
  if (arguments.has("full")) request.most_listed = INT64_MAX;
  const auto [tensor, matches] = find_matches(request, context);
  return arguments.has("json") ? matches_json(tensor, matches)
                               : matches_text(tensor, matches, static_cast<int>(settings.precision));
}

std::string run_ranking(const Settings& settings, const Arguments& arguments, Context& context) {
  constexpr std::int64_t kMostLines = 20;
  if (arguments.has("where") || (arguments.has("top") && arguments.has("bottom")))
    throw Error(ErrorKind::Usage, "--top, --bottom and --where each choose the elements", "give one of them");
  const bool is_top = arguments.has("top");
  const RankingRequest wanted{arguments.integer(is_top ? "top" : "bottom", 1, kMostRanked).value_or(1),
                              is_top, arguments.integer("axis", -kMaxRank, kMaxRank)};
  const auto [tensor, ranking] = rank_values({operand_in(arguments), wanted}, context);
  if (arguments.has("json")) return ranking_json(tensor, ranking);
  return ranking_text(tensor, ranking, arguments.has("full") ? INT64_MAX : kMostLines,
                      static_cast<int>(settings.precision));
}

std::string run_print(Arguments& arguments, CommandContext& context) {
  if (arguments.has("hash"))
    throw Error(ErrorKind::Usage, "--hash goes with --style " + styles_that_heed("hash") + " here",
                "add that, or use tensor-stats --hash");
  const Settings settings = with_overrides(context.session.settings, arguments);
  if (arguments.has("top") || arguments.has("bottom")) return run_ranking(settings, arguments, context);
  if (arguments.has("axis"))
    throw Error(ErrorKind::Usage, "--axis goes with --top or --bottom here",
                "add one, or use tensor-stats --axis");
  if (const auto test = arguments.value("where")) return run_where(*test, settings, arguments, context);

  const auto [tensor, items] = print({operand_in(arguments), settings.edge,
                                      arguments.has("edge") ? -1 : settings.threshold, arguments.has("full")},
                                     context);
  if (arguments.has("json")) return values_json(tensor, items);
  const NumpyStyle style{static_cast<int>(settings.precision), settings.linewidth};
  const std::string identity = identity_text(tensor.annotations);
  return signature(tensor.view) + " " + tensor.device + (identity.empty() ? "" : ", " + identity) + "\n" +
         numpy_text(items, style) + "\n" + note_line(tensor);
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
              {"logits[-1] --top 5", "the greatest values, with their indices"},
              {"sum(p, -1)", "an expression, by NumPy's rules: + - * / @ .T abs max..."},
              {"layers[i].w[..., -1]", "through containers, pointers and members"},
              {"p[:100]", "100 elements from a pointer"},
              {"p[3, :] --shape M,K", "row 3 of the matrix at a pointer"},
              {"bits --dtype bf16", "a uint16_t buffer as bfloat16"},
              {"0x7ffff0 --shape 4 --dtype f32", "a bare address"},
              {"file:refs.npz#q[0]", "a slice of an entry in a file"},
              {"py:batch[0]", "a variable of the innermost Python frame"},
              {"node --grad", "a gradient"},
          },
      .own_options =
          {
              {"edge", "N", "show N items at each end of an axis, whatever the size"},
              {"precision", "N", "at most N digits after the point"},
              {"threshold", "N", "show only the ends if there are more than N elements"},
              {"linewidth", "N", "wrap rows at column N"},
              {"full", "", "show every element"},
              {"where", "TEST", "list the elements that are nan, inf, nonfinite, x<0, abs>1e4"},
              {"top", "K", "list the K greatest values; NaNs are counted apart"},
              {"bottom", "K", "list the K least values"},
              {"axis", "N", "with --top or --bottom: rank each line along axis N"},
              {"style", "NAME", style_help(&Style::print)},
              {"hash", "", "with a --style whose library has a hash, add that"},
              {"json", "", "print one JSON object"},
          },
      .notes = "Only the elements shown are read. tensor-config sets the defaults.",
      .style_use = &Style::print,
      .run = run_print,
  };
}

}  // namespace tensorloupe
