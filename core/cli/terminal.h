#pragma once

#include "core/commands/command.h"
#include "core/format/json_parts.h"

// The program's standard streams.
namespace tensorloupe::cli {

// Both mark what is bad in colour, where that is wanted. A closed pipe ends the program as SIGPIPE does.
void print(std::string_view text);
void print_to_stderr(std::string_view text);
void print_json(const json::Json& object);

// One object with a list that may be long. Nothing is printed before `print`, so an error can take its place.
class JsonList {
 public:
  explicit JsonList(std::string_view key);
  void add(const json::Json& item);
  void print(const json::Json& other_keys) &&;

 private:
  TemporaryFile spool_;
  bool is_empty_ = true;
};

// Runs work that has no debugger. Meanwhile a signal that would end the program throws Cancelled, so that no
// partial file stays.
void run_on_files(const std::function<void(CommandContext&)>& work);

// Ends the program as that signal does; or, with 0, as the one does that has cancelled the work.
[[noreturn]] void end_by_signal(int number);

}  // namespace tensorloupe::cli
