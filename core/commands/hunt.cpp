#include "core/hunt/hunt.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/commands/command.h"
#include "core/commands/shared_options.h"
#include "core/hunt/report/error_table.h"
#include "core/operand/operand_parts.h"

namespace tensorloupe {
namespace {

using hunt::Hunt;

constexpr auto kQuestions = std::to_array<std::string_view>({"last", "status", "table", "off"});

void refuse_without(const Arguments& arguments, std::initializer_list<std::string_view> options,
                    bool is_allowed, const std::string& way_out) {
  for (const std::string_view option : options) {
    if (arguments.has(option) && !is_allowed)
      throw Error(ErrorKind::Usage, "--" + std::string(option) + " does not apply here", way_out);
  }
}

std::string answer(const Arguments& arguments, Hunt& hunt, CommandContext& context) {
  const bool is_json = arguments.has("json");
  if (arguments.has("off")) return hunt.disarm(context);
  if (arguments.has("status")) return printable("tensor-hunt: " + hunt.status()) + "\n" + hunt.summary_text();
  if (arguments.has("last"))
    return is_json ? hunt.last_json() : hunt.last_text(static_cast<int>(context.session.settings.precision));
  if (hunt.has_agent())
    throw Error(ErrorKind::Unsupported, "the agent keeps its table in the program",
                "see the summary at its end, or hunt without --fast");
  const hunt::Summary summary = hunt.summary();
  if (!summary.against)
    throw Error(ErrorKind::Usage, "the hunt compares nothing", "start it with --against DIR");
  return is_json ? json::text({{"rows", hunt::rows_json(summary.against->rows)}}) + "\n"
                 : hunt::error_table(summary.against->rows);
}

std::string run_hunt(Arguments& arguments, CommandContext& context) {
  if (arguments.has_text())
    throw Error(ErrorKind::Usage, "it takes no location and no tensor",
                "tensor-break does; or give --name GLOB");
  const auto* const question =
      std::ranges::find_if(kQuestions, [&](std::string_view option) { return arguments.has(option); });
  if (question == kQuestions.end()) {
    refuse_without(arguments, {"json"}, false, "add --last or --table");
    return Hunt::arm(hunt_request_in(arguments), context.probes, context);
  }
  for (const Option& option : hunt_command().own_options) {
    const bool is_allowed =
        option.name == *question || (option.name == "json" && (*question == "last" || *question == "table"));
    refuse_without(arguments, {option.name}, is_allowed, "give --" + std::string(*question) + " by itself");
  }
  Hunt* const hunt = Hunt::of(context.probes);
  if (hunt == nullptr) throw Error(ErrorKind::Usage, "there has been no hunt", "start one with tensor-hunt");
  return answer(arguments, *hunt, context);
}

}  // namespace

hunt::Request hunt_request_in(const Arguments& arguments) {
  refuse_without(arguments, {"values", "force"}, arguments.has("to"), "add --to DIR");
  refuse_without(arguments, {"modules"}, arguments.has("to") || arguments.has("against"), "add --to DIR");
  const std::int64_t every =
      arguments.integer("verify-every", 1, INT32_MAX).value_or(arguments.has("verify") ? 1 : 0);
  refuse_without(arguments, {"rtol", "atol", "snr"}, arguments.has("against") || every != 0,
                 "add --against DIR, or --verify");
  refuse_without(arguments, {"cosine"}, arguments.has("against"), "add --against DIR");
  hunt::Request request{.name = arguments.value("name"),
                        .ignore = arguments.values("ignore"),
                        .is_fast = arguments.has("fast"),
                        .never_stops = arguments.has("no-stop"),
                        .follows = arguments.has("follow"),
                        .with_ranges = arguments.has("ranges"),
                        .to = arguments.value("to"),
                        .with_values = arguments.has("values"),
                        .force = arguments.has("force"),
                        .records_modules = arguments.has("modules"),
                        .against = arguments.value("against"),
                        .closeness = closeness_in(arguments),
                        .verifies_every = every,
                        .save_case = arguments.value("save-case"),
                        .log = arguments.value("log"),
                        .agent = arguments.value("agent")};
  if (const std::optional<std::string> when = arguments.value("when"))
    request.when = {*when, parse_element_test(*when)};
  return request;
}

Command hunt_command() {
  return {
      .name = hunt::kCommand,
      .brief = "Stop at the first operation that makes a NaN or an infinity.",
      .usage = "[options]",
      .examples =
          {
              {"", "then run or continue, in PyTorch, llama.cpp and others"},
              {"--fast", "at full speed, and in any code"},
              {"--when abs>1e4", "what first grows too large for float16?"},
              {"--to good --values", "record a good run"},
              {"--against good --snr 30", "stop where this run first departs from it"},
              {"--verify", "before run: which kernel computes wrong numbers?"},
              {"--last --json", "the finding again, for a script"},
          },
      .own_options =
          {
              {"when", "TEST", "what is bad: nan, inf, nonfinite, x<0, abs>1e4"},
              {"name", "GLOB", "report only operations or nodes of that name"},
              {"ignore", "GLOB", "never report that operation, module or FILE:LINE; may repeat", false, true},
              {"follow", "", "report a bad value only once it does harm"},
              {"ranges", "", "end with each module's headroom in float16 and float8"},
              {"fast", "", "add the CPU's traps; before run, check inside the program"},
              {"no-stop", "", "report, and let the program run on"},
              {"to", "DIR", "record each operation's outputs in DIR/trace.jsonl"},
              {"values", "", "save each output whole too, as .npy"},
              {"modules", "", "record only the modules' outputs, with their values"},
              {"force", "", "replace the trace that is in DIR"},
              {"against", "DIR", "stop at the first operation that differs from that trace"},
              {"verify", "", "compute each operation again, and stop at one that is wrong"},
              {"verify-every", "N", "do that for one call in N of each operation and shape"},
              {"save-case", "DIR", "write a finding's operands and arguments to a new folder"},
              kRtolOption,
              kAtolOption,
              kSnrOption,
              kCosineOption,
              {"log", "FILE", "write all that the hunt says to a new file, as lines of JSON"},
              {"agent", "FILE", "join the agent of `tensorloupe hunt --interactive`"},
              {"last", "", "show the latest finding again"},
              {"status", "", "say what has been checked, and what has not"},
              {"table", "", "list each operation's error against the trace"},
              {"json", "", "with --last or --table: print one JSON object"},
              {"off", "", "end the hunt"},
          },
      .takes_tensor = false,
      .notes =
          "At a finding, @out, @out1, ... and @in0, @in1, ... name the tensors, and\n"
          "py:NAME reaches every Python frame. A new hunt replaces the one before.",
      .run = run_hunt,
  };
}

}  // namespace tensorloupe
