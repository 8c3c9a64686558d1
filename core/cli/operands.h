#pragma once

#include "core/api/checkpoints.h"
#include "core/cli/subcommand.h"

// Files as they are named in a shell.
namespace tensorloupe::cli {

// With "file:" in front.
std::string file_operand(const std::string& word);

// The path, if the word names no entry and no slice, and no option reshapes it.
std::optional<CheckpointChoice> whole_file(const std::string& word, const Arguments& arguments);

// `own`, and then the view options that a file can take.
std::vector<Option> with_file_options(std::vector<Option> own);

// A debugger's command, on the file that `word` names. Returns its output.
std::string run_command_on(const Command& command, const std::string& word, Arguments& arguments);

inline constexpr const char* kOperandNote =
    "A TENSOR is FILE, FILE#ENTRY, FILE#ENTRY[SLICE], or an expression of those with\n"
    "spaces around its operators. Put brackets and expressions in quotes.";

}  // namespace tensorloupe::cli
