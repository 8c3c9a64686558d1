#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/cli/debuggers.h"
#include "core/cli/subcommand.h"
#include "core/cli/terminal.h"

namespace tensorloupe::cli {
namespace {

// Whether it stands among our own options, and not among those of a program to hunt.
bool has_word(std::span<const std::string> words, std::string_view word) {
  const auto end = std::ranges::find(words, "--");
  return std::find(words.begin(), end, word) != end;
}

Status print_completions(std::span<const std::string> words) {
  const std::optional<std::vector<std::string>> found = completions(words);
  for (const std::string& word : found.value_or(std::vector<std::string>{})) print(word + "\n");
  return found ? Status::Clean : Status::Found;
}

Status dispatch(std::span<const std::string> words) {
  if (words.empty()) {
    print_to_stderr(overview());
    return Status::Failed;
  }
  const std::string& name = words.front();
  words = words.subspan(1);
  if (name == "--complete") return print_completions(words);
  if (name == "--version") {
    print(fmt::format("tensorloupe {}\n", version()));
  } else if (name == "--help" || name == "-h" || name == "help") {
    print(words.empty() ? overview() : subcommand_named(words.front()).help());
  } else if (const Subcommand& subcommand = subcommand_named(name);
             has_word(words, "--help") || has_word(words, "-h")) {
    print(subcommand.help());
  } else {
    Arguments arguments(words, subcommand.options, subcommand.takes_program);
    return subcommand.run(arguments);
  }
  return Status::Clean;
}

Status run(std::span<const std::string> words) {
  try {
    return dispatch(words);
  } catch (const Cancelled&) {
    end_by_signal(0);
  } catch (const std::exception& exception) {
    const Error error = as_error(exception);
    if (!has_word(words, "--json") || !attempt([&] { print_json({{"error", json::error_json(error)}}); }))
      print_to_stderr(printable(fmt::format("tensorloupe: {}", error.what())) + "\n");
    return Status::Failed;
  }
}

}  // namespace
}  // namespace tensorloupe::cli

extern "C" [[gnu::visibility("default")]] int tensorloupe_main(int count, char** words) try {
  if (count < 1) return 2;
  tensorloupe::cli::own_name() = words[0];
  return static_cast<int>(tensorloupe::cli::run(std::vector<std::string>(words + 1, words + count)));
} catch (...) {
  return 2;
}
