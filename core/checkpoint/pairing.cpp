#include "core/checkpoint/pairing.h"

#include <algorithm>

#include "core/base/text.h"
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

 private:
  std::vector<std::size_t> by_key_;
  std::vector<bool> is_taken_;
};

std::optional<Conversion> conversion_into(const Collection& converted, const Collection& source, Job& job) {
  const TensorFile* const file = converted.file();
  if (file == nullptr || source.file() == nullptr || file->format->conversion == nullptr ||
      source.file()->format == file->format)
    return std::nullopt;
  return file->format->conversion(open_file(file->parts.front()), job);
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
    for (auto [side, alone] :
         {std::pair(&ours_, &result_.only_in_tensor), {&theirs_, &result_.only_in_reference}}) {
      for (const std::size_t position : side->order) {
        if (side->is_taken(position)) continue;
        const bool is_left_out = is_ignored(*side, position);
        if (!is_wanted(*side, position)) continue;
        const std::string& name = side->collection.name(position);
        (is_left_out                                        ? result_.ignored
         : conversion_ && conversion_->has_no_partner(name) ? expected
                                                            : *alone)
            .push_back(name);
      }
    }
    if (!expected.empty()) result_.remarks.push_back("the converter adds or drops " + some_of(expected, 3));
    sort();
    return std::move(result_);
  }

 private:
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
    conversion_ = conversion_into(ours_.collection, theirs_.collection, job_);
    result_.is_reference_converted = !conversion_;
    if (!conversion_) conversion_ = conversion_into(theirs_.collection, ours_.collection, job_);
    if (!conversion_) return;
    const Conversion& conversion = *conversion_;
    const bool is_reference = result_.is_reference_converted;
    const Side& source = is_reference ? ours_ : theirs_;
    const Side& converted = is_reference ? theirs_ : ours_;
    std::set<std::string> notes;
    for (const std::size_t position : source.order) {
      job_.checkpoint(0);
      for (Counterpart& candidate : conversion.counterparts(source.collection.name(position))) {
        const std::optional<std::size_t> partner =
            converted.find(candidate.name, candidate.member.has_value());
        if (!partner || source.is_taken(position)) continue;
        if (!candidate.note.empty()) notes.insert(candidate.note);
        add(is_reference ? position : *partner, is_reference ? *partner : position,
            std::make_shared<const Counterpart>(std::move(candidate)));
      }
    }
    result_.remarks.insert(result_.remarks.end(), notes.begin(), notes.end());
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
  std::optional<Conversion> conversion_;
  Pairs result_;
};

}  // namespace

Pairs pair_up(const Collection& tensor, const Collection& reference, const Rules& rules,
              const std::optional<std::string>& glob, Job& job) {
  return Pairer(tensor, reference, rules, job).run(glob);
}

}  // namespace tensorloupe::checkpoint
