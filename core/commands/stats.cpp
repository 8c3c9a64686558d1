#include "core/api/stats.h"
#include "core/commands/command.h"
#include "core/commands/shared_options.h"
#include "core/commands/styles.h"
#include "core/format/json.h"
#include "core/format/statistics_text.h"

namespace tensorloupe {
namespace {

constexpr std::int64_t kMaxBins = 4096;

std::string run_stats(Arguments& arguments, CommandContext& context) {
  const Settings settings = with_overrides(context.session.settings, arguments);
  const StatisticsRequest wanted{arguments.has("mode"), arguments.has("hash"),
                                 arguments.integer("bins", 1, kMaxBins),
                                 arguments.integer("axis", -kMaxRank, kMaxRank)};
  const auto [tensor, statistics] = stats({operand_in(arguments), wanted}, context);
  if (arguments.has("json")) return statistics_json(tensor, statistics);
  return statistics_text(tensor, statistics,
                         {static_cast<int>(settings.precision), context.console.supports_unicode()});
}

}  // namespace

Command stats_command() {
  return {
      .name = "tensor-stats",
      .brief = "Count NaNs and infinities in a tensor, and measure its finite values.",
      .usage = "TENSOR [options]",
      .examples =
          {
              {"t", "where the first NaN is; min, max, mean, std, a histogram"},
              {"t --axis 1", "also a row for t[:, 0], for t[:, 1], and so on"},
              {"t[0, :, -1]", "of a slice"},
              {"x - @before", "of an expression; neither side is held whole"},
              {"p --shape M,K --dtype f16", "of the matrix at a pointer"},
              {"t --hash --json", "for a script, or to compare two runs"},
          },
      .own_options =
          {
              {"axis", "N", "add a row for each index of axis N"},
              {"mode", "", "find the most frequent value, even in a large tensor"},
              {"hash", "", "hash the elements (XXH3-64), even of a large tensor"},
              {"bins", "N", "draw a histogram of N bins, even for a large tensor"},
              {"precision", "N", "significant digits"},
              {"style", "NAME", style_help(&Style::stats)},
              {"json", "", "print one JSON object"},
          },
      .notes =
          "Every element is read, and Ctrl-C stops the scan.\n"
          "'help tensor-print' shows more ways to name a tensor.",
      .style_use = &Style::stats,
      .run = run_stats,
  };
}

}  // namespace tensorloupe
