#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "core/base/text.h"
#include "core/cli/debuggers.h"
#include "core/cli/subcommand.h"
#include "core/cli/terminal.h"

namespace tensorloupe::cli {
namespace {

namespace fs = std::filesystem;

bool is_ours(const std::string& line) {
  return (line.starts_with("source ") || line.starts_with("plugin load ")) &&
         line.find(fmt::format("/{}.", kSetupMark)) != std::string::npos;
}

// Puts `line` in the place of the marked one, or at the end. An empty one takes that out.
std::string edited(const std::string& old, std::string line) {
  if (!line.empty()) line += '\n';
  std::string text;
  for (const std::string& each : lines_of(old)) text += is_ours(each) ? std::exchange(line, "") : each + "\n";
  text += line;
  // A file that did not end in a newline still does not.
  if (!old.empty() && !old.ends_with('\n') && !text.empty()) text.pop_back();
  return text;
}

// For root in another user's home, as under sudo -E.
void give_to_owner_of_folder(const Path& path) {
  struct stat folder{};
  if (geteuid() == 0 && stat(real_path(path).parent_path().c_str(), &folder) == 0)
    std::ignore = lchown(real_path(path).c_str(), folder.st_uid, folder.st_gid);
}

void edit(const Path& path, const std::string& line) {
  std::error_code failure;
  const bool exists = fs::exists(path, failure);
  const std::string old = exists ? open_file(path).text() : "";
  const std::string text = edited(old, line);
  std::string outcome = line.empty() ? "our line is removed" : line;
  if (text == old) {
    outcome = "nothing to change";
  } else if (text.empty() && !fs::is_symlink(path, failure)) {
    if (!fs::remove(path, failure)) throw file_error("remove", path, failure.value());
    outcome = "removed, as it held only our line";
  } else {
    if (exists && access(path.c_str(), W_OK) != 0) throw file_error("write", path, errno);
    OutputFile file(path, true);
    file.write(text);
    file.commit();
    if (!exists) give_to_owner_of_folder(path);
  }
  print(fmt::format("{}: {}\n", path.string(), outcome));
}

void set_up(bool removes) {
  // GDB reads only the first of these that exists.
  const char* const settings = std::getenv("XDG_CONFIG_HOME");
  const Path preferred =
      (settings != nullptr && *settings != '\0' ? Path(settings) : expanded_path("~/.config")) / "gdb" /
      "gdbinit";
  const Path gdbinit = expanded_path("~/.gdbinit");
  const Path lldbinit = expanded_path("~/.lldbinit");
  std::error_code ignored;
  const bool has_preferred = fs::exists(preferred, ignored);
  if (removes) {
    if (has_preferred) edit(preferred, "");
    edit(gdbinit, "");
    edit(lldbinit, "");
    return;
  }
  if (fs::exists(extension_library(DebuggerKind::Gdb), ignored))
    edit(has_preferred ? preferred : gdbinit, load_command(DebuggerKind::Gdb));
  if (fs::exists(extension_library(DebuggerKind::Lldb), ignored))
    edit(lldbinit, load_command(DebuggerKind::Lldb));
}

}  // namespace

Subcommand setup_subcommand() {
  return {.name = "setup",
          .brief = "Have GDB and LLDB load the extension at every start.",
          .usage = "[--remove]",
          .examples = {{"", "add one line to ~/.gdbinit, and one to ~/.lldbinit"}},
          .options = {{"remove", "", "take those lines out"}},
          .notes = "The other commands here do not need this. The status is 1 if it fails.",
          .run = [](Arguments& arguments) {
            operands(arguments, {});
            try {
              set_up(arguments.has("remove"));
              return Status::Clean;
            } catch (const Error& error) {
              print_to_stderr(printable(fmt::format("tensorloupe: {}", error.what())) + "\n");
              return Status::Found;
            }
          }};
}

}  // namespace tensorloupe::cli
