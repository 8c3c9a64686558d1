#include "core/commands/styles.h"

#include <fmt/core.h>
#include <algorithm>
#include "core/adapters/library.h"
#include "core/base/text.h"
#include "core/commands/shared_options.h"
#include "core/operand/resolve.h"

namespace tensorloupe {
namespace {

constexpr std::string_view kOwnLook = "default";

const std::vector<Style>& all_styles() { return from_libraries<&Library::styles>(); }

StyleOptions style_options(const Arguments& arguments) {
  const Settings checked = with_overrides({}, arguments);
  const auto given = [&](std::string_view option, std::int64_t value) {
    return arguments.has(option) ? std::optional(value) : std::nullopt;
  };
  return {given("edge", checked.edge),
          given("precision", checked.precision),
          given("threshold", checked.threshold),
          given("linewidth", checked.linewidth),
          arguments.has("full"),
          arguments.has("hash")};
}

std::string render(const Style& style, Style::Render use, const Arguments& arguments, Context& context) {
  const StyleOptions options = style_options(arguments);
  const Operand operand = operand_in(arguments);
  Job job = context.job();
  const auto text_of = [&](const ResolvedTensor& tensor) {
    poll_cancellation();
    return use({tensor, options, job, [&] { return context.evaluator.scope(); }});
  };
  if (style.join == nullptr) return text_of(resolve(operand, context));
  std::vector<std::string> texts;
  const bool is_list = resolve_each(
      operand, context, [&](const ResolvedTensor& tensor) { texts.push_back(text_of(tensor)); },
      [&](const Error& empty) { texts.push_back(empty.known()); });
  return (is_list ? style.join(texts) : texts.front()) + "\n";
}

}  // namespace

std::vector<std::string> style_names(Style::Render Style::* use) {
  std::vector<std::string> names{std::string(kOwnLook)};
  for (const Style& style : all_styles()) {
    if (style.*use != nullptr) names.emplace_back(style.name);
  }
  return names;
}

std::optional<std::string> styled_output(const Command& command, const Arguments& arguments,
                                         Context& context) {
  const std::string name = lowercase(arguments.value("style").value_or(std::string(kOwnLook)));
  if (name == kOwnLook) return std::nullopt;
  const auto style = std::ranges::find(all_styles(), name, &Style::name);
  if (style == all_styles().end() || (*style).*command.style_use == nullptr) {
    throw Error(ErrorKind::Usage,
                style == all_styles().end() ? fmt::format("unknown style '{}'", name)
                                            : fmt::format("--style {} is for tensor-print", name),
                "use one of " + join(style_names(command.style_use), ", "));
  }
  for (const Option& option : command.own_options) {
    if (option.name != "style" && arguments.has(option.name) &&
        std::ranges::count(style->options, option.name) == 0)
      throw Error(ErrorKind::Usage, fmt::format("--{} does not go with --style {}", option.name, name),
                  "leave one of them out");
  }
  return render(*style, (*style).*command.style_use, arguments, context);
}

std::string_view style_help(Style::Render Style::* use) {
  const auto help = [](Style::Render Style::* which) {
    const std::vector<std::string> names = style_names(which);
    return join({names.begin() + 1, names.end()}, ", ") + ": as in its logs";
  };
  static const std::string of_print = help(&Style::print);
  static const std::string of_stats = help(&Style::stats);
  return use == &Style::print ? of_print : of_stats;
}

std::string styles_that_heed(std::string_view option) {
  std::vector<std::string> names;
  for (const Style& style : all_styles()) {
    if (std::ranges::count(style.options, option) != 0) names.emplace_back(style.name);
  }
  return join(names, " or ");
}

}  // namespace tensorloupe
