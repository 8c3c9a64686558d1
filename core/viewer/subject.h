#pragma once

#include "core/operand/resolve.h"
#include "core/viewer/file_rows.h"

namespace tensorloupe::viewer {

// What the user has asked the page to show.
struct Subject {
  std::string key;  // Empty for a whole file, or for nothing.
  std::string against;
  std::shared_ptr<const FileRows> file;
  Closeness closeness;

  // Checks the operands, as far as the program's state allows.
  static Subject of(const Operand& operand, const std::optional<std::string>& against,
                    const Closeness& closeness, const Context& context);
};

}  // namespace tensorloupe::viewer
