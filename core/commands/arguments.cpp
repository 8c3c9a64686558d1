#include "core/commands/arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/session/settings.h"
#include "core/syntax/syntax.h"

namespace tensorloupe {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

bool is_blank(char c) { return kBlanks.find(c) != std::string_view::npos; }

// A word runs on through brackets and quotes.
std::string_view word_at(std::string_view line, std::size_t start) {
  std::size_t end = start;
  while (end < line.size() && !is_blank(line[end])) end = skip_group(line, end);
  return line.substr(start, end - start);
}

std::size_t next_word(std::string_view line, std::size_t at) {
  return std::min(line.find_first_not_of(kBlanks, at), line.size());
}

bool is_option(std::string_view word) {
  return word.size() > 2 && word.starts_with("--") && word[2] != '_' && is_identifier(word.substr(2, 1));
}

Error unknown_option(std::string_view name, std::span<const Option> known) {
  const auto names = mapped(known, [](const Option& option) { return fmt::format("--{}", option.name); });
  return {ErrorKind::Usage, fmt::format("unknown option --{}", name),
          names.empty() ? "this command takes none" : "use one of " + join(names, " ")};
}

// `word` is "--name" or "--name=value".
const Option& option_in(std::string_view word, std::span<const Option> known, const Arguments& so_far) {
  const std::string_view name = word.substr(0, word.find('=')).substr(2);
  const auto option = std::ranges::find(known, name, &Option::name);
  if (option == known.end()) throw unknown_option(name, known);
  if (so_far.has(name) && !option->may_repeat)
    throw Error(ErrorKind::Usage, fmt::format("--{} is given twice", name), "give it once");
  if (option->placeholder.empty() && word.find('=') != std::string_view::npos)
    throw Error(ErrorKind::Usage, fmt::format("--{} takes no value", name), "give it alone");
  return *option;
}

// Whether an operator joins a value to the text after it.
bool goes_on(std::string_view value, std::string_view text) {
  constexpr std::string_view kOperators = "+-*/@<>=!";
  return kOperators.find(value.back()) != std::string_view::npos ||
         kOperators.find(text.front()) != std::string_view::npos;
}

void require_value(const Option& option, std::string_view value) {
  if (value.empty() || value == "--" || is_option(value)) {
    throw Error(ErrorKind::Usage, fmt::format("--{} needs a value", option.name),
                fmt::format("write --{} {}", option.name, option.placeholder));
  }
}

}  // namespace

Arguments::Arguments(std::span<const std::string> words, std::span<const Option> known, bool takes_program) {
  auto word = words.begin();
  for (;
       word != words.end() && *word != "--" && (is_option(*word) || !takes_program || word->starts_with('-'));
       ++word) {
    if (!is_option(*word)) {
      if (word->starts_with('-'))
        throw Error(ErrorKind::Usage, "unknown option " + *word,
                    "options have two dashes; --help lists them");
      texts_.push_back(*word);
      continue;
    }
    const Option& option = option_in(*word, known, *this);
    std::string& value = options_.emplace(option.name, "")->second;
    if (option.placeholder.empty()) continue;
    if (const std::size_t equals = word->find('='); equals != std::string::npos) {
      value = word->substr(equals + 1);
    } else if (word + 1 != words.end()) {
      value = *++word;
    }
    require_value(option, value);
  }
  texts_.insert(texts_.end(), word != words.end() && *word == "--" ? word + 1 : word, words.end());
}

Arguments::Arguments(std::string_view line, std::span<const Option> known) {
  std::size_t text_start = 0;
  const Option* last_option = nullptr;
  std::optional<std::pair<std::string*, std::size_t>>
      cut_value;  // And the number of the text that follows it.
  const auto end_text = [&](std::size_t end) {
    const std::string_view text = trim(line.substr(text_start, end - text_start));
    const Option* const option = std::exchange(last_option, nullptr);
    if (text.empty()) return;
    std::string* const value =
        option != nullptr && option->is_operand ? &options_.find(option->name)->second : nullptr;
    if (value != nullptr && !value->empty() && goes_on(*value, text)) cut_value = {value, texts_.size()};
    texts_.emplace_back(text);
  };
  for (std::size_t at = 0; (at = next_word(line, at)) < line.size();) {
    const std::string_view word = word_at(line, at);
    if (word == "--") {
      end_text(at);
      text_start = at + 2;
      break;
    }
    if (is_option(word)) {
      end_text(at);
      last_option = &option_in(word, known, *this);
      text_start = at = parse_option(line, at, known);
    } else {
      at += word.size();
    }
  }
  end_text(line.size());
  // In `--against ref @before`, the only text is the command's own operand.
  if (!cut_value || texts_.size() == 1) return;
  *cut_value->first += " " + texts_[cut_value->second];
  texts_.erase(texts_.begin() + static_cast<std::ptrdiff_t>(cut_value->second));
}

std::size_t Arguments::parse_option(std::string_view line, std::size_t at, std::span<const Option> known) {
  const std::string_view word = word_at(line, at);
  const std::size_t equals = word.find('=');
  const Option& option = option_in(word, known, *this);
  const std::string_view name = option.name;
  at += word.size();
  std::string_view value;
  if (!option.placeholder.empty()) {
    if (equals == std::string_view::npos) {
      at = next_word(line, at);
      value = word_at(line, at);
      at += value.size();
    } else {
      value = word.substr(equals + 1);
    }
    require_value(option, value);
    if (value.ends_with(',') && next_word(line, at) < line.size() &&
        !is_option(line.substr(next_word(line, at)))) {
      throw Error(ErrorKind::Usage,
                  fmt::format("the value of --{} ends at the space after '{}'", name, value),
                  "write it without spaces, or in double quotes");
    }
  }
  options_.emplace(name, unquoted(value));
  return at;
}

std::optional<std::string> Arguments::value(std::string_view option) const {
  const auto found = options_.find(option);
  return found == options_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> Arguments::values(std::string_view option) const {
  std::vector<std::string> all;
  for (auto [at, end] = options_.equal_range(option); at != end; ++at) all.push_back(at->second);
  return all;
}

std::optional<std::int64_t> Arguments::integer(std::string_view option, std::int64_t lowest,
                                               std::int64_t highest) const {
  const std::optional<std::string> text = value(option);
  if (!text) return std::nullopt;
  return integer_in_range(fmt::format("--{}", option), *text, lowest, highest);
}

std::optional<double> Arguments::amount(std::string_view option) const {
  const std::optional<std::string> text = value(option);
  if (!text) return std::nullopt;
  const std::optional<double> number = parse_real(*text);
  if (number && *number >= 0 && std::isfinite(*number)) return number;
  throw Error(ErrorKind::Usage, fmt::format("--{} cannot be '{}'", option, *text),
              "give a number, 0 or more, such as 1e-3");
}

std::string Arguments::required(std::string_view option, std::string_view placeholder) const {
  if (const auto text = value(option); text && !text->empty()) return *text;
  throw Error(ErrorKind::Usage, fmt::format("--{} is missing", option),
              fmt::format("add --{} {}", option, placeholder));
}

std::string Arguments::take_word() {
  if (texts_.empty()) return "";
  std::string word(word_at(texts_.front(), 0));
  texts_.front() = std::string(trim(std::string_view(texts_.front()).substr(word.size())));
  if (texts_.front().empty()) texts_.erase(texts_.begin());
  return word;
}

std::string Arguments::expression() const {
  if (texts_.empty())
    throw Error(ErrorKind::Usage, "no tensor is named", "give an expression, such as t or t[0, :]");
  if (texts_.size() > 1) {
    throw Error(ErrorKind::Usage, fmt::format("unexpected '{}' beside the tensor '{}'", texts_[1], texts_[0]),
                "put options before or after the expression, with one word as the value");
  }
  return texts_.front().starts_with("\"file:") ? unquoted(texts_.front()) : texts_.front();
}

}  // namespace tensorloupe
