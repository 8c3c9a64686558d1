#include "core/commands/pair.h"

#include "core/commands/file_operand.h"
#include "core/commands/resolve.h"

namespace tensorloupe {
namespace {

// An expression of the program comes before a file of the same name.
Paired resolve_second(const std::string& text, const Arguments& options, const TensorView& first,
                      const Context& context) {
  const Operand as_file{"file:" + text, options};
  const bool is_path =
      text.starts_with('/') || text.starts_with("./") || text.starts_with("../") || text.starts_with("~/");
  try {
    if (!is_path) return resolve_paired({text, options}, context, {.first = &first});
  } catch (const Error& error) {
    std::error_code ignored;
    if (error.kind() == ErrorKind::Interrupted || file_part(text) ||
        !std::filesystem::is_regular_file(location_of(parse_expression(as_file.expression).head).path,
                                          ignored))
      throw;
  }
  return resolve_paired(as_file, context, {.first = &first});
}

}  // namespace

std::pair<Heading, Heading> resolve_pair(const Arguments& arguments, const std::string& other,
                                         const Context& context) {
  const Operand operand{arguments.expression(), arguments};
  const Paired first = resolve_paired(operand, context, {.may_spare_options = true});
  const Paired second =
      resolve_second(other, arguments.without("grad").without("as"), first.heading.view, context);
  return {first.has_spared_options && !second.is_bare ? resolve(operand, context) : first.heading,
          second.heading};
}

}  // namespace tensorloupe
