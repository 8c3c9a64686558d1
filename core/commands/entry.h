#pragma once

#include <functional>

#include "core/commands/session.h"
#include "core/host/console.h"
#include "core/host/debugger.h"

// All that a front end calls. Whatever goes wrong in the core or in a port comes back as text.
namespace tensorloupe {

struct CommandHelp {
  std::string name;
  std::string brief;
  std::string details;
};
std::vector<CommandHelp> command_help();

// The types whose values `summarize` wants to see: see `summary_patterns`.
std::vector<std::string> summarized_types();

struct Outcome {
  bool succeeded = false;
  std::string text;  // The output; or the error, on one line without a newline.
};
Outcome run_command(Session& session, Debugger& debugger, Console& console, std::string_view name,
                    std::string_view line);

// Absent if the debugger should show the value in its own way. `variable` may throw as `evaluate` does.
std::optional<std::string> summarize(const Session& session, Debugger& debugger,
                                     const std::function<Variable()>& variable);

// The whole words that could replace the last word of `line`, in which the cursor stands. Absent if that word
// is part of an expression, which is the debugger's to complete.
std::optional<std::vector<std::string>> complete(const Session& session, std::string_view name,
                                                 std::string_view line);

}  // namespace tensorloupe
