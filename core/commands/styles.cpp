#include "core/commands/styles.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/commands/resolve.h"
#include "core/format/executorch_style.h"
#include "core/format/marian_style.h"
#include "core/format/number.h"
#include "core/format/pypto_style.h"
#include "core/format/runs_style.h"
#include "core/format/shortfin_style.h"
#include "core/format/stream_words.h"
#include "core/host/interrupt.h"
#include "core/host/text.h"

namespace tensorloupe {
namespace {

constexpr std::string_view kOwnLook = "default";

Heading resolved(const Arguments& arguments, Context& context) {
  return resolve({arguments.expression(), arguments}, context);
}

// A style starts from its routine's defaults, not from tensor-config: its output is for diffing against logs.
Settings marian_settings(const Arguments& arguments) {
  return Settings{.edge = 5, .precision = 8}.overridden_by(arguments);
}

std::string marian_measures(const Heading& heading, const Settings& settings, Job& job) {
  const bool has_numbers = !heading.view.dtype().is_string();
  return marian_header(heading,
                       has_numbers ? std::optional(running_measures(heading.view, job)) : std::nullopt,
                       static_cast<int>(settings.precision));
}

std::string marian_hash_line(const Heading& heading, const Arguments& arguments, Context& context, Job& job) {
  if (!arguments.has("hash")) return "";
  TensorView view = heading.view;
  require_numbers(view);
  if (const auto size = heading.native.allocated_bytes)
    view = TensorView(view.memory(), view.address(), dtype_named("uint8"), {{*size, 1}}).opened();
  const Scope scope = context.evaluator.scope();
  const TypePtr character = scope.symbols->find_type("char");
  if (!character)
    throw Error(ErrorKind::Unsupported, "the hash depends on the sign of char, which is not known",
                "build with -g");
  const bool is_signed = character->info().kind == TypeKind::Signed;
  return fmt::format("hash: {}\n", combined_hash(view, scope.memory->machine(), is_signed, job));
}

std::string marian_print(const Arguments& arguments, Context& context) {
  const Settings settings = marian_settings(arguments);
  const Heading heading = resolved(arguments, context);
  const EdgeItems items =
      arguments.has("full") ? read_all_items(heading.view) : read_edge_items(heading.view, settings.edge);
  Job job = context.job();
  const std::string header = marian_measures(heading, settings, job);
  return header + marian_rows(items, static_cast<int>(settings.precision)) + "\n" +
         marian_hash_line(heading, arguments, context, job);
}

std::string marian_stats(const Arguments& arguments, Context& context) {
  const Settings settings = marian_settings(arguments);
  const Heading heading = resolved(arguments, context);
  require_numbers(heading.view);
  Job job = context.job();
  const std::string header = marian_measures(heading, settings, job);
  return header + marian_hash_line(heading, arguments, context, job);
}

std::string executorch_print(const Arguments& arguments, Context& context) {
  const Settings settings = Settings{.edge = 3, .precision = 6}.overridden_by(arguments);
  std::vector<std::string> texts;
  const auto add_tensor = [&](const Heading& heading) {
    TensorView view = heading.view;
    if (heading.native.logged == Native::Logged::InMemoryOrder && view.is_dense()) view = flattened(view);
    const EdgeItems items =
        read_flat_edge_items(view, arguments.has("full") ? INT64_MAX : settings.edge, kMaxTextBytes);
    texts.push_back(executorch_text(heading, items, static_cast<int>(settings.precision)));
    poll_interrupt();
  };
  const auto add_empty = [&](const Error& error) { texts.push_back(error.known()); };
  const bool is_list = resolve_each({arguments.expression(), arguments}, context, add_tensor, add_empty);
  return (is_list ? executorch_list(texts) : texts.front()) + "\n";
}

std::string pypto_print(const Arguments& arguments, Context& context) {
  const Settings settings =
      Settings{.edge = 3, .precision = 4, .threshold = 1000, .linewidth = 80}.overridden_by(arguments);
  const Heading heading = resolved(arguments, context);

  // The threshold is met by the size of the whole tile, and by one that equals it.
  double size = 1;
  for (const std::int64_t length : heading.native.tile ? heading.native.tile->shape : heading.view.shape())
    size *= static_cast<double>(length);
  const bool is_forced = arguments.has("edge") && !arguments.has("threshold");
  const bool summarize = is_forced || size >= static_cast<double>(settings.threshold);
  const EdgeItems items = arguments.has("full")
                              ? read_all_items(heading.view)
                              : read_edge_items(heading.view, summarize ? settings.edge : settings.threshold);
  return pypto_type(heading) + "\n" +
         pypto_values(items, static_cast<int>(settings.precision), settings.linewidth) + "\n";
}

std::string runs_print(const Arguments& arguments, Context& context) {
  const Settings settings = Settings{.precision = 6}.overridden_by(arguments);
  const StreamFormat format{StreamFormat::Notation::Fixed, static_cast<int>(settings.precision)};
  const Heading heading = resolved(arguments, context);
  const std::optional<Native::Tile>& tile = heading.native.tile;
  const TensorView view = tile && tile->whole ? tile->whole->opened() : heading.view;

  RunsWriter writer(view.shape());
  Job job(&context.console, 1);
  each_run(view, job, [&](const Scalar& value, std::int64_t count) {
    poll_interrupt();
    writer.add(view.dtype().is_string() ? bytes_literal(read_string(view, value, kMaxTextBytes))
                                        : stream_word(value, format),
               count);
  });
  return pypto_type(heading) + " {\n" + std::move(writer).finish() + "}\n";
}

std::string shortfin_stats(const Arguments& arguments, Context& context) {
  const Heading heading = resolved(arguments, context);
  Job job = context.job();
  return shortfin_text(heading, statistics_of(heading.view, {.mode = true}, job));
}

constexpr auto kStyles = std::to_array<Style>({
    {"marian", marian_print, marian_stats, {"edge", "precision", "full", "hash"}},
    {"executorch", executorch_print, nullptr, {"edge", "precision", "full"}},
    {"pypto", pypto_print, nullptr, {"edge", "precision", "threshold", "linewidth", "full"}},
    {"runs", runs_print, nullptr, {"precision", "full"}},
    {"shortfin", shortfin_stats, shortfin_stats, {"mode"}},
});

}  // namespace

std::vector<std::string> style_names(Style::Run Style::* use) {
  std::vector<std::string> names{std::string(kOwnLook)};
  for (const Style& style : kStyles) {
    if (style.*use != nullptr) names.emplace_back(style.name);
  }
  return names;
}

std::optional<std::string> styled_output(const Command& command, const Arguments& arguments,
                                         Context& context) {
  const std::string name = lowercase(arguments.value("style").value_or(std::string(kOwnLook)));
  if (name == kOwnLook) return std::nullopt;
  const auto* style = std::ranges::find(kStyles, name, &Style::name);
  if (style == kStyles.end() || style->*command.style_use == nullptr) {
    throw Error(ErrorKind::Usage,
                style == kStyles.end() ? fmt::format("unknown style '{}'", name)
                                       : fmt::format("--style {} is for tensor-print", name),
                "use one of " + join(style_names(command.style_use), ", "));
  }
  for (const Option& option : command.own_options) {
    if (option.name != "style" && arguments.has(option.name) &&
        std::ranges::count(style->options, option.name) == 0)
      throw Error(ErrorKind::Usage, fmt::format("--{} does not go with --style {}", option.name, name),
                  "leave one of them out");
  }
  return (style->*command.style_use)(arguments, context);
}

}  // namespace tensorloupe
