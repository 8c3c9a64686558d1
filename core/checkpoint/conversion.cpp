#include "core/checkpoint/conversion.h"

#include "core/base/text.h"
#include "core/checkpoint/name_patterns.h"
#include "core/files/changes.h"
#include "core/io/toml_file.h"
#include "core/syntax/glob.h"
#include "core/tensor/slice.h"

namespace tensorloupe::checkpoint {
namespace {

bool matches_any(const ConversionTable::Words& globs, const std::string& name) {
  return std::ranges::any_of(globs, [&](const std::string& glob) { return matches_glob(glob, name); });
}

}  // namespace

TensorView Counterpart::part_of(const TensorView& converted) const {
  TensorView own = member ? apply_indices(converted, {*member}) : converted;
  if (kind.change == nullptr) return own;
  return changed(own, kind.change->part, {conversion.model().numbers, conversion.table().terms, layer});
}

TensorView Counterpart::made_from(const TensorView& source, const Shape& of_part,
                                  const Change* change) const {
  if (change == nullptr) return source;
  return changed(source, change->formula,
                 {conversion.model().numbers, conversion.table().terms, layer, of_part});
}

Conversion::Conversion(ConvertedModel model, ConversionTable table)
    : model_(std::move(model)), table_(std::move(table)) {
  table_.add(TomlFile("the table of conversions", model_.table));
}

const Counterpart::Kind& Conversion::kind_of(const std::string& source, const std::string& converted) {
  const auto [found, is_new] = kinds_.try_emplace({source, converted});
  Counterpart::Kind& kind = found->second;
  if (!is_new) return kind;
  for (const Counterpart::Change& change : table_.changes) {
    if ((!change.source.empty() && !matches_any(change.source, source)) ||
        (!change.converted.empty() && !matches_any(change.converted, converted)))
      continue;
    const bool applies = is_for(change.architectures, model_.architecture) &&
                         (change.when.empty() || model_.numbers.contains(change.when));
    if (applies && kind.change == nullptr) {
      kind.change = &change;
    } else if (!change.formula.empty() && !change.trims) {
      kind.others.push_back(&change);
    }
  }
  return kind;
}

std::vector<Counterpart> Conversion::counterparts(const std::string& name) {
  const auto [pattern, numbers] = table_.pattern_of(name);
  const std::vector<std::string_view> parts(numbers.begin(), numbers.end());
  const auto number = [&](std::size_t i) {
    return i < parts.size() ? parse_integer(parts[i]) : std::nullopt;
  };
  std::vector<Counterpart> found;
  for (const std::string& converted : table_.converted_names(pattern, model_.architecture)) {
    const auto stars = static_cast<std::size_t>(std::ranges::count(converted, '*'));
    if (stars > parts.size()) continue;
    found.push_back(
        {*this, kind_of(pattern, converted), filled(converted, parts), number(0).value_or(0), number(stars)});
  }
  return found;
}

Counterpart Conversion::counterpart(const std::string& name, const std::string& as_name) {
  return {*this, kind_of(table_.pattern_of(name).first, as_name), as_name};
}

bool Conversion::has_no_partner(const std::string& name) const {
  return matches_any(table_.unpaired, table_.pattern_of(name).first);
}

}  // namespace tensorloupe::checkpoint
