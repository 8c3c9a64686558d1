#include <fmt/core.h>

#include "core/base/text.h"
#include "core/commands/entry.h"
#include "core/commands/styles.h"
#include "core/files/file_formats.h"

namespace tensorloupe {
namespace {

using Words = std::vector<std::string>;

std::optional<Words> values_for(const Command& command, std::string_view option_word) {
  if (option_word == "--order") return Words{"C", "F"};
  if (option_word == "--style" && command.style_use != nullptr) return style_names(command.style_use);
  if (option_word == "--dtype") return dtype_names();
  if (option_word == "--format" || option_word == "--to-format")
    return mapped(all_formats(), [](const Format* format) { return std::string(format->name); });
  // Of the other values, only tensors and those of the view options are expressions.
  for (const Option& option : command.own_options) {
    const bool is_tensor = option.placeholder == "TENSOR" || option.placeholder == "SOURCE";
    if (!option.placeholder.empty() && !is_tensor && option_word == fmt::format("--{}", option.name))
      return Words{};
  }
  return std::nullopt;
}

Words config_words(std::string_view key) {
  Words words(key.empty() ? 1 : 0, "types");
  for (const Setting& setting : all_settings()) {
    if (key.empty()) words.emplace_back(setting.key);
    if (key == setting.key && std::holds_alternative<Setting::Switch>(setting.field)) return {"off", "on"};
  }
  return words;
}

std::optional<Words> candidates(const Session& session, const Command& command, std::string_view previous,
                                std::string_view word) {
  if (!command.takes_tensor) return config_words(previous);
  Words words;
  if (word.starts_with("--") && word.find('=') != std::string_view::npos) {
    const std::string_view option = word.substr(0, word.find('='));
    std::optional<Words> values = values_for(command, option);
    if (!values) return std::nullopt;
    for (const std::string& value : *values) words.push_back(fmt::format("{}={}", option, value));
  } else if (word.starts_with("--")) {
    for (const Option& option : command.options()) words.push_back(fmt::format("--{}", option.name));
  } else if (word.starts_with('@')) {
    for (const auto& view : session.views) words.push_back("@" + view.first);
    for (const auto& snapshot : session.snapshots) words.push_back("@" + snapshot.first);
    for (const auto& named : session.stop_names.value_or(StopNames{}).tensors)
      words.push_back("@" + named.first);
  } else {
    return values_for(command, previous);
  }
  return words;
}

// Removes the last word from `line`, and returns it.
std::string_view take_last_word(std::string_view& line) {
  const std::string_view word = line.substr(line.find_last_of(" \t") + 1);
  line = trim(line.substr(0, line.size() - word.size()));
  return word;
}

}  // namespace

std::optional<Words> complete(const Session& session, std::string_view name, std::string_view line) {
  const std::string_view word = take_last_word(line);
  std::optional<Words> words = candidates(session, command_named(name), take_last_word(line), word);
  if (words)
    std::erase_if(*words, [&](const std::string& candidate) { return !candidate.starts_with(word); });
  return words;
}

}  // namespace tensorloupe
