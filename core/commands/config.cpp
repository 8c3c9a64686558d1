#include <fmt/core.h>

#include "core/commands/command.h"

namespace tensorloupe {
namespace {

std::string table(const Settings& settings) {
  std::string text;
  for (const Setting& setting : all_settings())
    text += fmt::format("{:<14} {:<10} {}\n", setting.key, setting.get(settings), setting.help);
  return text;
}

std::string run(Arguments& arguments, Context& context) {
  Settings& settings = context.session.settings;
  const std::string key = arguments.take_word();
  if (key.empty()) return table(settings);
  const Setting& setting = setting_named(key);
  if (!arguments.has_text()) return fmt::format("{} {}\n", key, setting.get(settings));
  setting.set(settings, key, arguments.expression());
  return "";  // Silent, as befits a line in an init file.
}

}  // namespace

Command config_command() {
  return {
      .name = "tensor-config",
      .brief = "Show or set the defaults of the tensor commands.",
      .usage = "[KEY [VALUE]]",
      .examples =
          {
              {"", "list every setting"},
              {"precision 8", "more digits from now on"},
              {"direct-read off", "read only through the debugger"},
          },
      .takes_tensor = false,
      .notes = "Settings and their defaults:\n" + table(Settings{}) + "\nThey last until the debugger exits.",
      .run = run,
  };
}

}  // namespace tensorloupe
