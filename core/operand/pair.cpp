#include "core/operand/file_operand.h"
#include "core/operand/resolve.h"
#include "core/syntax/syntax.h"

namespace tensorloupe {
namespace {

// An expression of the program comes before a file of the same name.
Paired resolve_second(const std::string& text, const OperandOptions& options, const TensorView& first,
                      const OpenContext& context) {
  const std::string as_file = "file:" + text;
  const bool is_path =
      text.starts_with('/') || text.starts_with("./") || text.starts_with("../") || text.starts_with("~/");
  try {
    if (!is_path) return resolve_paired(Operand(text, options), context, {.first = &first});
  } catch (const Error&) {
    std::error_code ignored;
    if (file_part(text) ||
        !std::filesystem::is_regular_file(location_of(access_path(parse_expression(as_file))).path, ignored))
      throw;
  }
  return resolve_paired(Operand(as_file, options), context, {.first = &first});
}

}  // namespace

std::pair<ResolvedTensor, ResolvedTensor> resolve_pair(const OperandPair& pair, const OpenContext& context) {
  const Paired first = resolve_paired(pair.first, context, {.may_spare_options = true});
  OperandOptions options = pair.first.options();
  options.grad = false;
  options.as.reset();
  const Paired second = resolve_second(pair.second, options, first.resolved.view, context);
  return {first.has_spared_options && !second.is_bare ? resolve(pair.first, context) : first.resolved,
          second.resolved};
}

}  // namespace tensorloupe
