#include <fmt/core.h>

#include "core/adapters/own_types/description_file.h"
#include "core/base/text.h"
#include "core/commands/command.h"

namespace tensorloupe {
namespace {

std::string table(const Settings& settings) {
  std::string text;
  for (const Setting& setting : all_settings())
    text += fmt::format("{:<17} {:<10} {}\n", setting.key, setting.get(settings), setting.help);
  return text;
}

std::string types(const Arguments& arguments) {
  if (arguments.has_text()) {
    const Path path = expanded_path(unquoted(arguments.expression()));
    const std::vector<Description> found = read_descriptions(path);
    if (found.empty())
      throw Error(ErrorKind::BadFile, path.string() + " describes no type",
                  "start each description with [[type]]");
    add_descriptions(found);
    return "";
  }
  std::string text;
  const auto all = all_descriptions();
  for (const Description& description : *all)
    text += printable(fmt::format("{} ({})", description.name, description.tensor.source)) + "\n";
  return text.empty() ? "no type descriptions are loaded\n" : text;
}

std::string run_config(Arguments& arguments, CommandContext& context) {
  Settings& settings = context.session.settings;
  const std::string key = arguments.take_word();
  if (key.empty()) return table(settings);
  if (key == "types") return types(arguments);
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
              {"types my_types.toml", "load descriptions of your own tensor types"},
          },
      .takes_tensor = false,
      .notes = "Settings and their defaults:\n" + table(Settings{}) + "\nThey last until the debugger exits.",
      .run = run_config,
  };
}

}  // namespace tensorloupe
