#include "core/checkpoint/pairing.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/compute/operations.h"
#include "core/files/quantized_entries.h"
#include "core/syntax/glob.h"
#include "core/trace/alignment.h"

namespace tensorloupe::checkpoint {
namespace {

// A collection, with which of its tensors have been paired.
class Side {
 public:
  explicit Side(const Collection& collection)
      : collection(collection), order(collection.order()), by_key_(order), is_taken_(order.size()) {
    std::ranges::stable_sort(by_key_, {}, [&](std::size_t i) { return collection.key(i); });
  }

  // The first with that key that is not taken; or, with `may_share`, any.
  std::optional<std::size_t> find(std::string_view key, bool may_share) const {
    const auto found =
        std::ranges::equal_range(by_key_, key, {}, [&](std::size_t i) { return collection.key(i); });
    const auto free = std::ranges::partition_point(found, [&](std::size_t i) { return is_taken(i); });
    if (free != found.end()) return *free;
    return may_share && !found.empty() ? std::optional(found.front()) : std::nullopt;
  }

  bool is_taken(std::size_t position) const { return is_taken_[position]; }
  void take(std::size_t position) { is_taken_[position] = true; }

  const Collection& collection;
  const std::vector<std::size_t> order;
  std::set<std::size_t> in_part;  // Those that are taken, of which some elements are in no pair.

 private:
  std::vector<std::size_t> by_key_;
  std::vector<bool> is_taken_;
};

std::unique_ptr<Conversion> conversion_into(const Collection& converted, const Collection& source,
                                            const Rules& rules, Job& job) {
  const TensorFile* const file = converted.file();
  if (file == nullptr || source.file() == nullptr || file->format->conversion == nullptr ||
      source.file()->format == file->format)
    return nullptr;
  return std::make_unique<Conversion>(file->format->conversion(open_file(file->parts.front()), job),
                                      rules.conversion());
}

// A view with only the shape of that tensor.
TensorView stand_in(const Side& side, std::size_t position) {
  const TensorFile& file = *side.collection.file();
  return compute::filled(0.0, dtype_named("float32"), file.outline(file.entries[position]).shape);
}

class Pairer {
 public:
  Pairer(const Collection& tensor, const Collection& reference, const Rules& rules, Job& job)
      : ours_(tensor), theirs_(reference), rules_(rules), job_(job) {}

  Pairs run(const std::optional<std::string>& glob) && {
    const Collection& tensor = ours_.collection;
    const Collection& reference = theirs_.collection;
    if (tensor.trace() != nullptr && reference.trace() != nullptr && !rules_.renames()) {
      const auto [partners, own_events, own_records] = align_runs(*tensor.trace(), *reference.trace(), job_);
      for (std::size_t i = 0; i < partners.size(); ++i) {
        if (const auto partner = partners[i]) add(i, *partner);
      }
      for (const std::int64_t position : own_events) ours_.take(position);
      for (const std::int64_t position : own_records) theirs_.take(position);
      if (const std::int64_t count = std::ssize(own_events) + std::ssize(own_records); count != 0)
        result_.remarks.push_back(unshared_text(count));
    } else if ((!tensor.has_names() || !reference.has_names()) && !rules_.renames()) {
      for (std::size_t i = 0; i < std::min(tensor.size(), reference.size()); ++i)
        add(ours_.order[i], theirs_.order[i]);
      result_.remarks.emplace_back("one side has no names, so the tensors are paired by their order");
    } else {
      pair_by_name();
      pair_by_conversion();
    }

    const auto is_wanted = [&](const Side& side, std::size_t position) {
      return !glob || matches_glob(*glob, side.collection.name(position));
    };
    std::erase_if(result_.pairs, [&](const Pairs::Pair& pair) {
      const bool is_left_out = is_ignored(ours_, pair.tensor);
      if (!is_wanted(ours_, pair.tensor) && !is_wanted(theirs_, pair.reference)) return true;
      if (is_left_out) result_.ignored.push_back(tensor.name(pair.tensor));
      return is_left_out;
    });
    std::vector<std::string> expected;
    std::vector<std::string> for_activations;
    for (auto [side, alone] :
         {std::pair(&ours_, &result_.only_in_tensor), {&theirs_, &result_.only_in_reference}}) {
      const TensorFile* const file = side->collection.file();
      const Collection& other = (side == &ours_ ? theirs_ : ours_).collection;
      const bool has_lost_scales = is_quantized(file) && (!is_quantized(other.file()) || result_.conversion);
      for (const std::size_t position : side->order) {
        const bool is_in_part = side->in_part.contains(position);
        if (side->is_taken(position) && !is_in_part) continue;
        const bool is_left_out = is_ignored(*side, position);
        if (!is_wanted(*side, position)) continue;
        const std::string& name = side->collection.name(position);
        (is_left_out                                                      ? result_.ignored
         : result_.conversion && result_.conversion->has_no_partner(name) ? expected
         : has_lost_scales && scales_activations(name)                    ? for_activations
                                                                          : *alone)
            .push_back(is_in_part ? "a part of " + name : name);
      }
    }
    if (!expected.empty()) result_.remarks.push_back("the converter adds or drops " + some_of(expected, 3));
    if (!for_activations.empty())
      result_.remarks.push_back("scales of activations have no partner: " + some_of(for_activations, 2));
    sort();
    return std::move(result_);
  }

 private:
  static bool is_quantized(const TensorFile* file) {
    return file != nullptr && std::ranges::any_of(file->entries, &Entry::has_parts);
  }

  bool is_ignored(const Side& side, std::size_t position) const {
    return rules_.find(std::string(side.collection.key(position))).is_ignored.value_or(false);
  }

  void add(std::size_t tensor, std::size_t reference,
           std::shared_ptr<const Counterpart> converted = nullptr) {
    ours_.take(tensor);
    theirs_.take(reference);
    result_.pairs.push_back({tensor, reference, std::move(converted)});
  }

  void pair_by_name() {
    for (const std::size_t position : ours_.order) {
      job_.checkpoint(0);
      const std::string key(ours_.collection.key(position));
      const std::optional<std::string> renamed = rules_.find(key).reference;
      if (const auto partner = theirs_.find(renamed.value_or(key), renamed.has_value()))
        add(position, *partner);
    }
  }

  void pair_by_conversion() {
    std::unique_ptr<Conversion>& conversion = result_.conversion;
    conversion = conversion_into(ours_.collection, theirs_.collection, rules_, job_);
    result_.is_reference_converted = !conversion;
    if (!conversion) conversion = conversion_into(theirs_.collection, ours_.collection, rules_, job_);
    if (!conversion) return;
    const std::size_t first = result_.pairs.size();
    const std::vector<std::string>& tied = conversion->table().tied;
    const auto is_missing = [&](const std::string& name) { return !converted().find(name, true); };
    std::optional<std::size_t> embedding;
    for (const std::size_t position : source().order) {
      job_.checkpoint(0);
      if (source().is_taken(position)) continue;
      const std::string& name = source().collection.name(position);
      for (Counterpart& candidate : conversion->counterparts(name)) {
        if (candidate.name == tied[1]) embedding = position;
        const bool is_tied = candidate.name == tied[0] && is_missing(tied[0]);
        add_converted(position, is_tied ? conversion->counterpart(name, tied[1]) : std::move(candidate));
      }
    }
    if (embedding && converted().find(tied[0], false))
      add_converted(*embedding, conversion->counterpart(source().collection.name(*embedding), tied[0]));

    const std::span added = std::span(result_.pairs).subspan(first);
    check_coverage(added);
    std::set<std::string> changes;
    for (const Pairs::Pair& pair : added) {
      if (const auto* const change = pair.converted->kind.change;
          change != nullptr && !change->formula.empty())
        changes.insert(change->subject + " is " + change->made);
    }
    if (!changes.empty())
      result_.remarks.push_back("as in the converter, " + join({changes.begin(), changes.end()}, "; "));
    if (!added.empty() && !conversion->is_known()) {
      result_.doubts.add(
          "we do not know what the converter should change for this architecture; --map can say",
          conversion->model().architecture);
    }
  }

  Side& source() { return result_.is_reference_converted ? ours_ : theirs_; }
  Side& converted() { return result_.is_reference_converted ? theirs_ : ours_; }

  void add_converted(std::size_t position, Counterpart counterpart) {
    const std::optional<std::size_t> partner = converted().find(counterpart.name, true);
    if (!partner) return;
    const bool is_reference = result_.is_reference_converted;
    add(is_reference ? position : *partner, is_reference ? *partner : position,
        std::make_shared<const Counterpart>(std::move(counterpart)));
  }

  // Of a tensor that is stacked, fused or split, each element must be in a pair.
  void check_coverage(std::span<Pairs::Pair> pairs) {
    const auto positions = [&](const Pairs::Pair& pair) {
      return result_.is_reference_converted ? std::pair(pair.tensor, pair.reference)
                                            : std::pair(pair.reference, pair.tensor);
    };
    std::vector<int> uses(source().order.size());
    std::map<std::pair<std::size_t, std::int64_t>, int> member_uses;
    std::map<std::pair<Side*, std::size_t>, std::int64_t> left;
    for (const Pairs::Pair& pair : pairs) {
      job_.checkpoint(0);
      const std::size_t from = positions(pair).first;
      const std::size_t to = positions(pair).second;
      const Counterpart& counterpart = *pair.converted;
      const Counterpart::Change* const change = counterpart.kind.change;
      ++uses[from];
      ++member_uses[{to, counterpart.member.value_or(-1)}];
      if (change == nullptr && !counterpart.member) continue;
      const auto cover = [&](Side& side, std::size_t position, const TensorView& whole,
                             const TensorView& part) {
        left.try_emplace({&side, position}, whole.element_count()).first->second -= part.element_count();
      };
      // A failure shows when the pair is compared.
      attempt([&] {
        const TensorView whole = stand_in(converted(), to);
        const TensorView part = counterpart.part_of(whole);
        cover(converted(), to, whole, part);
        if (change == nullptr || change->trims) return;
        const TensorView original = stand_in(source(), from);
        cover(source(), from, original, counterpart.made_from(original, part.shape(), change));
      });
    }
    for (const auto& [tensor, count] : left) {
      if (count > 0) tensor.first->in_part.insert(tensor.second);
    }
    for (Pairs::Pair& pair : pairs) {
      const auto [from, to] = positions(pair);
      // An older converter keeps a tensor whole that a newer one splits.
      if (pair.converted->kind.change == nullptr) source().in_part.erase(from);
      pair.is_source_split = uses[from] > 1;
      pair.is_converted_fused = member_uses[{to, pair.converted->member.value_or(-1)}] > 1;
    }
  }

  void sort() {
    const bool by_reference =
        !ours_.collection.has_recorded_order() && theirs_.collection.has_recorded_order();
    const Side& side = by_reference ? theirs_ : ours_;
    result_.has_recorded_order = side.collection.has_recorded_order();
    std::vector<std::size_t> places(side.order.size());
    for (std::size_t i = 0; i < places.size(); ++i) places[side.order[i]] = i;
    std::ranges::stable_sort(result_.pairs, {}, [&](const Pairs::Pair& pair) {
      return places[by_reference ? pair.reference : pair.tensor];
    });
  }

  Side ours_;
  Side theirs_;
  const Rules& rules_;
  Job& job_;
  Pairs result_;
};

}  // namespace

std::string Sides::name_in(const Pairs::Pair& pair, bool of_reference) const {
  const std::string& ours = tensor.name(pair.tensor);
  const std::string& theirs = reference.name(pair.reference);
  std::string name = of_reference ? theirs : ours;
  if (!pair.converted) return name;
  const bool is_converted = of_reference == is_reference_converted;
  if (is_converted && pair.converted->member) name += fmt::format("[{}]", *pair.converted->member);
  if (is_converted ? pair.is_converted_fused : pair.is_source_split)
    name += " as " + (of_reference ? ours : theirs);
  return name;
}

Pairs pair_up(const Collection& tensor, const Collection& reference, const Rules& rules,
              const std::optional<std::string>& glob, Job& job) {
  return Pairer(tensor, reference, rules, job).run(glob);
}

}  // namespace tensorloupe::checkpoint
