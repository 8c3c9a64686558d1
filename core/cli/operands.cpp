#include "core/cli/operands.h"

#include "core/base/text.h"
#include "core/cli/terminal.h"
#include "core/commands/shared_options.h"
#include "core/operand/file_operand.h"
#include "core/syntax/formula.h"
#include "core/syntax/syntax.h"

namespace tensorloupe::cli {

namespace {

bool is_there(std::string_view word) {
  std::error_code ignored;
  const std::string text = file_part(word) ? std::string(word) : "file:" + std::string(word);
  return std::filesystem::exists(location_of(access_path(parse_expression(text))).path, ignored);
}

// With "file:" before each path. Absent unless the word is better read as a formula than as a name.
std::optional<std::string> formula_of_files(const std::string& word) {
  const Expr formula = parse_expression(word, Grammar::Shell);
  if (form_of(formula) <= Form::Number) return std::nullopt;
  std::string text;
  std::size_t copied = 0;
  bool are_files = true;
  each_part(formula, [&](const Expr& part, Form form) {
    if (form != Form::Leaf) return;
    are_files = are_files && (is_there(part.text) || Path(part.text).has_extension());
    const auto start = static_cast<std::size_t>(part.text.data() - word.data());
    text += word.substr(copied, start - copied) + (file_part(part.text) ? "" : "file:");
    copied = start;
  });
  return are_files || !is_there(word) ? std::optional(text + word.substr(copied)) : std::nullopt;
}

}  // namespace

// The shell has said where the name ends, so a file that exists needs no quotes of ours.
std::string file_operand(const std::string& word) {
  std::error_code ignored;
  const bool is_misread = word.ends_with(']') || word.starts_with(':') || word.starts_with('"') ||
                          trim(word) != word || file_part(word);
  if (is_misread && std::filesystem::exists(word, ignored)) return "file:" + quoted_value(word);
  if (const auto formula = std::filesystem::exists(word, ignored) ? std::nullopt : formula_of_files(word))
    return *formula;
  return file_part(word) ? word : "file:" + word;
}

std::optional<CheckpointChoice> whole_file(const std::string& word, const Arguments& arguments) {
  const Operand operand(file_operand(word), operand_options(arguments));
  const OperandOptions& options = operand.options();
  if (!is_whole_file(operand) || options.shape || options.dtype || options.strides || options.order)
    return std::nullopt;
  return CheckpointChoice{location_of(operand.path()).path, operand.read_options(), arguments.value("name")};
}

std::vector<Option> with_file_options(std::vector<Option> own) {
  for (const Option& option : view_options()) {
    if (option.name != "grad" && option.name != "as" && option.name != "copy") own.push_back(option);
  }
  return own;
}

std::string run_command_on(const Command& command, const std::string& word, Arguments& arguments) {
  arguments.set_texts({file_operand(word)});
  if (const auto against = arguments.value("against")) arguments.set("against", file_operand(*against));
  std::string text;
  run_on_files([&](CommandContext& context) { text = output_of(command, arguments, context); });
  return text;
}

}  // namespace tensorloupe::cli
