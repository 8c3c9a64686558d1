#include "core/checkpoint/tree.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/checkpoint/names.h"
#include "core/format/number.h"
#include "core/format/statistics_text.h"
#include "core/format/summary_text.h"

namespace tensorloupe::checkpoint {
namespace {

// Without "cannot read FILE#NAME as FORMAT: ", which the row says already.
std::string reason_in(const Error& error, const std::string& name) {
  const std::string text = error.what();
  const std::string place = "#" + name + " as ";
  const std::size_t start = text.find(place);
  return start == std::string::npos ? summary_text(error)
                                    : printable(text.substr(text.find(": ", start + place.size()) + 2));
}

}  // namespace

void Tree::add(const ListedEntry& entry) {
  Leaf& leaf = leaves_.emplace_back(Leaf{entry.name.empty() ? "(unnamed)" : entry.name});
  if (entry.outline) {
    leaf.dtype = entry.outline->stored_as();
    leaf.shape = list_text(entry.outline->shape);
    leaf.bytes = entry.outline->stored_bytes;
    leaf.elements = entry.outline->element_count();
    is_quantized_ = is_quantized_ || !entry.outline->scheme.empty();
  }
  if (!entry.health) return;
  const auto* const measured = std::get_if<Listed::Measured>(&entry.health->state);
  if (measured == nullptr) {
    leaf.mark = '?';
    leaf.remark = reason_in(std::get<Error>(entry.health->state), entry.name);
    return;
  }
  const auto& [resolved, tally, symptoms] = *measured;
  leaf.mark = entry.health->is_bad() ? '!' : ' ';
  if (tally.min && tally.max && resolved.view.dtype().kind != NumberKind::Complex)
    leaf.range = {to_double(tally.min->value), to_double(tally.max->value)};
  std::vector<std::string> remarks;
  if (tally.nan != 0) remarks.push_back(fmt::format("{} NaN", tally.nan));
  if (tally.posinf + tally.neginf != 0) remarks.push_back(fmt::format("{} Inf", tally.posinf + tally.neginf));
  std::ranges::move(warnings_of(resolved.view, symptoms, precision_), std::back_inserter(remarks));
  if (!resolved.note.empty() && !entry.has_parts) remarks.push_back(resolved.note);
  leaf.remark = printable(join(remarks, "; "));
}

// A tensor that has the name of a module is a group by itself.
Tree::Leaves Tree::take_group(Leaves& leaves) {
  const Leaf& first = *leaves.front();
  const auto end = std::ranges::find_if(leaves.begin() + 1, leaves.end(), [&](const Leaf* leaf) {
    return first.ends_after_part() || leaf->ends_after_part() || leaf->next_part() != first.next_part();
  });
  const Leaves group = leaves.first(end - leaves.begin());
  leaves = leaves.subspan(group.size());
  return group;
}

bool Tree::fold_into(Leaves first, Leaves next) {
  const auto below = [](const Leaf* leaf) { return leaf->rest().substr(leaf->next_part().size()); };
  const auto are_alike = [&](const Leaf* left, const Leaf* right) {
    return below(left) == below(right) && left->shape == right->shape && left->remark == right->remark &&
           left->mark == right->mark && left->mark != '!' && !left->dtype.empty() && !right->dtype.empty();
  };
  if (!std::ranges::equal(first, next, are_alike)) return false;
  for (std::size_t i = 0; i < first.size(); ++i) {
    Leaf& kept = *first[i];
    const Leaf& other = *next[i];
    kept.bytes += other.bytes;
    kept.elements += other.elements;
    if (("|" + kept.dtype + "|").find("|" + other.dtype + "|") == std::string::npos)
      kept.dtype += "|" + other.dtype;
    if (!other.range) continue;
    const auto [low, high] = kept.range.value_or(*other.range);
    kept.range = {std::min(low, other.range->first), std::max(high, other.range->second)};
  }
  return true;
}

TableRow Tree::with_size(TableRow row, Leaves leaves) const {
  std::int64_t bytes = 0;
  std::int64_t elements = 0;
  for (const Leaf* leaf : leaves) {
    bytes += leaf->bytes;
    elements += leaf->elements;
  }
  row.push_back(byte_size_text(bytes));
  if (is_quantized_) row.push_back(fmt::format("{:.3g}", bits_per_element(bytes, elements)));
  return row;
}

void Tree::add_rows(Leaves leaves, const std::string& indent) {
  while (!leaves.empty()) {
    poll_cancellation();
    const Leaves group = take_group(leaves);
    const std::string part(group.front()->next_part());
    const std::optional<std::int64_t> number = is_number(part) ? parse_integer(part) : std::nullopt;
    std::int64_t copies = 1;
    for (Leaves rest = leaves; number && !rest.empty() &&
                               parse_integer(rest.front()->next_part()).value_or(0) - copies == *number &&
                               fold_into(group, take_group(rest));
         leaves = rest)
      ++copies;
    add_group(group, copies == 1 || !number ? part : fmt::format("{{{}..{}}}", *number, *number + copies - 1),
              copies, indent);
  }
}

void Tree::add_group(Leaves group, std::string label, std::int64_t copies, const std::string& indent) {
  constexpr std::size_t kDeepestIndent = 32;
  const auto is_one_group = [](Leaves leaves) { return take_group(leaves), leaves.empty(); };
  // Parts that have no neighbours share a row.
  while (!group.front()->ends_after_part()) {
    for (Leaf* leaf : group) leaf->shown += leaf->next_part().size() + 1;
    if (!is_one_group(group)) {
      TableRow row = with_size({"  " + indent + printable(label), ""}, group);
      row.push_back(copies == 1 ? "" : fmt::format("{} alike", copies));
      table_.add(row);
      return add_rows(group, indent.size() < kDeepestIndent ? indent + "  " : indent);
    }
    label += "." + std::string(group.front()->next_part());
  }
  const Leaf& leaf = *group.front();
  TableRow row{std::string{leaf.mark, ' '} + indent + printable(label)};
  if (!leaf.dtype.empty()) row = with_size({row.front(), leaf.dtype + leaf.shape}, group.first(1));
  if (with_statistics_ && leaf.mark != '?') {
    const int fine =
        leaf.range ? precision_to_tell_apart(leaf.range->first, leaf.range->second, precision_) : 0;
    row.insert(row.end(), {leaf.range ? brief(leaf.range->first, fine) : "-",
                           leaf.range ? brief(leaf.range->second, fine) : "-"});
  }
  row.push_back(leaf.remark);
  table_.add(row);
}

std::string Tree::text() && {
  if (leaves_.empty()) return "";
  std::vector<Leaf*> sorted;
  for (const std::size_t position :
       model_order(leaves_.size(), [&](std::size_t i) { return std::string_view(leaves_[i].name); }))
    sorted.push_back(&leaves_[position]);
  TableRow headings{"  tensor", "dtype[shape]", "size"};
  if (is_quantized_) headings.emplace_back("bits");
  if (with_statistics_) headings.insert(headings.end(), {"min", "max"});
  headings.emplace_back();
  table_.add(headings);
  add_rows(sorted, "");
  leaves_.clear();
  return table_.text();
}

}  // namespace tensorloupe::checkpoint
