// Each shell's script asks `tensorloupe --complete WORD...`, whose status 1 leaves a path to the shell.
#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/cli/subcommand.h"
#include "core/cli/terminal.h"
#include "core/commands/styles.h"
#include "core/files/checkpoint_files.h"

namespace tensorloupe::cli {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kBash = R"sh(_tensorloupe() {
  local found
  if found=$(tensorloupe --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null); then
    mapfile -t COMPREPLY < <(printf %s "$found")
  else
    compopt -o default 2>/dev/null
    COMPREPLY=()
  fi
}
complete -F _tensorloupe tensorloupe
)sh";

constexpr std::string_view kZsh = R"sh(#compdef tensorloupe
_tensorloupe() {
  local found
  if found=$(tensorloupe --complete "${(@Q)words[2,CURRENT]}" 2>/dev/null); then
    compadd -- ${(f)found}
  else
    _files
  fi
}
if [[ $funcstack[1] == _tensorloupe ]]; then _tensorloupe; else compdef _tensorloupe tensorloupe; fi
)sh";

constexpr std::string_view kFish = R"sh(function __tensorloupe_complete
    set --local word (commandline --current-token --cut-at-cursor)
    tensorloupe --complete (commandline --current-process --tokenize --cut-at-cursor)[2..] "$word" 2>/dev/null
    or __fish_complete_path "$word"
end
complete --command tensorloupe --no-files --arguments '(__tensorloupe_complete)'
)sh";

const std::map<std::string, std::string_view> kScripts{{"bash", kBash}, {"zsh", kZsh}, {"fish", kFish}};

// A shell would paste any other name into the line as it is.
bool is_plain(const std::string& name) {
  return std::ranges::all_of(name, [](char c) {
    return is_word_character(c) || std::string_view("./-").find(c) != std::string_view::npos;
  });
}

std::optional<Words> entries_after(const std::string& word) {
  const std::string path = word.substr(0, word.rfind('#'));
  Words words;
  Job job(nullptr, 1);
  const bool is_read = path != word && attempt([&] {
                         for (const Entry& entry : read_checkpoint(expanded_path(path), {}, job).entries) {
                           if (is_plain(entry.name)) words.push_back(path + "#" + entry.name);
                         }
                       });
  return is_read ? std::optional(words) : std::nullopt;
}

std::optional<Words> values_of(const Subcommand& subcommand, const Option& option, const std::string& word) {
  if (option.name == "dtype") return dtype_names();
  if (option.name == "order") return Words{"C", "F"};
  if (option.name == "debugger") return Words{"gdb", "lldb"};
  if (option.name == "when" || option.name == "where") return Words{"nan", "inf", "nonfinite"};
  if (option.name == "style") return style_names(subcommand.name == "print" ? &Style::print : &Style::stats);
  Words words;
  if (option.name.ends_with("format")) {
    for (const Format* format : all_formats()) words.emplace_back(format->name);
  }
  constexpr auto kPaths = std::to_array<std::string_view>({"PATH", "FILE", "DIR", "TENSOR", "B"});
  return std::ranges::count(kPaths, option.placeholder) != 0 ? entries_after(word) : words;
}

std::optional<Words> candidates(std::span<const std::string> words) {
  Words found;
  if (words.size() == 1 || words.front() == "help") {
    for (const Subcommand& subcommand : all_subcommands()) found.emplace_back(subcommand.name);
    if (words.back().starts_with('-')) found = {"--help", "--version"};
    return found;
  }
  const Subcommand& subcommand = subcommand_named(words.front());
  if (std::ranges::count(words.first(words.size() - 1), "--") != 0) return std::nullopt;
  for (const Option& option : subcommand.options) {
    found.push_back(fmt::format("--{}", option.name));
    if (found.back() == words[words.size() - 2] && !option.placeholder.empty())
      return values_of(subcommand, option, words.back());
  }
  found.emplace_back("--help");
  if (words.back().starts_with('-')) return found;
  return subcommand.name == "completion" ? Words{"bash", "fish", "zsh"} : entries_after(words.back());
}

}  // namespace

std::optional<Words> completions(std::span<const std::string> words) {
  std::optional<Words> found = words.empty() ? std::nullopt : candidates(words);
  if (found) std::erase_if(*found, [&](const std::string& word) { return !word.starts_with(words.back()); });
  return found;
}

Subcommand completion_subcommand() {
  return {.name = "completion",
          .brief = "Print the completion script for bash, zsh or fish.",
          .usage = "SHELL",
          .examples = {{"bash >> ~/.bash_completion", "the packages install all three"}},
          .notes = "After FILE#, it completes the names of the entries.",
          .run = [](Arguments& arguments) {
            const std::string& shell = operands(arguments, {"SHELL"}).front();
            if (!kScripts.contains(shell))
              throw Error(ErrorKind::Usage, fmt::format("unknown shell '{}'", shell),
                          "use bash, zsh or fish");
            print(kScripts.at(shell));
            return Status::Clean;
          }};
}

}  // namespace tensorloupe::cli
