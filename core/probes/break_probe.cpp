#include <fmt/core.h>
#include "core/base/text.h"
#include "core/format/matches_text.h"
#include "core/format/number.h"
#include "core/operand/operand_parts.h"
#include "core/probes/location_probe.h"
#include "core/scan/comparison/compare.h"
#include "core/scan/statistics/passes.h"

namespace tensorloupe {
namespace {

class BreakProbe final : public LocationProbe {
 public:
  BreakProbe(ProbeSite site, std::string when) : LocationProbe(std::move(site)), when_(std::move(when)) {
    if (lowercase(when_) != "changed") test_ = parse_element_test(when_, "changed, ");
  }

  std::string status() const override { return fmt::format("{}; stops when {}", subject(), when_); }

 private:
  static constexpr std::size_t kMostSeen = 1 << 16;
  static constexpr std::int64_t kMostCopiedBytes = 64 << 20;

  struct Seen {
    std::string signature;
    std::uint64_t hash = 0;
    std::int64_t hit = 0;
    std::optional<TensorView> copy;  // Of a small tensor, to say where it has changed.
  };

  HitResult inspect(const Sample& sample, Context& context) override {
    const TensorView& view = sample.resolved.view;
    require_numbers(view);
    Job job = context.job();
    const std::string finding =
        test_ ? matches_in(view, *test_, job, context) : change_in(sample, job, context);
    if (finding.empty()) return {};
    const std::string identity = identity_text(sample.resolved.annotations);
    return {true, fmt::format("{}{}: {}\n{}", short_title(sample.resolved),
                              identity.empty() ? "" : " " + printable(identity), finding,
                              note_line(sample.resolved))};
  }

  std::string matches_in(const TensorView& view, const ElementTest& test, Job& job,
                         const Context& context) const {
    const std::int64_t count = count_matches(view, test, job);
    if (count == 0) return "";
    std::string text = matches_phrase(view, {when_, count});
    for (const Element& first : first_matches(view, test, 1, job)) {
      text += fmt::format("; the first, {}, is {}", list_text(unravel(first.index, view.shape())),
                          brief(first.value, static_cast<int>(context.session.settings.precision)));
    }
    return text;
  }

  std::string change_in(const Sample& sample, Job& job, const Context& context) {
    const TensorView view = fetched_if_small(sample.resolved.view, job);
    const std::uint64_t hash = hash_of(view, job, kMaxSmallElements);
    // With --name, each name has a past of its own.
    const std::pair key{site().glob ? sample.resolved.annotations.name.value_or("") : "", sample.item};
    if (seen_.size() == kMostSeen && !seen_.contains(key)) {
      throw Error(ErrorKind::Limit, fmt::format("--when changed remembers {} tensors at most", kMostSeen),
                  "give a narrower --name, or a part of the list");
    }
    const auto [entry, is_first] = seen_.try_emplace(key);
    copied_bytes_ -= entry->second.copy ? entry->second.copy->extent().size : 0;
    const bool keeps_copy = view.memory() != sample.resolved.view.memory() &&
                            copied_bytes_ + view.extent().size <= kMostCopiedBytes;
    copied_bytes_ += keeps_copy ? view.extent().size : 0;
    const Seen now{signature(view), hash, sample.hit, keeps_copy ? std::optional(view) : std::nullopt};
    const Seen before = std::exchange(entry->second, now);
    if (is_first || (before.signature == now.signature && before.hash == now.hash)) return "";

    std::string text = fmt::format("changed since hit {}", before.hit);
    if (before.signature != now.signature) return text + ", when it was " + before.signature;
    if (const auto first = before.copy ? compare(view, *before.copy, {}, job).first : std::nullopt) {
      const int fine = precision_to_tell_apart(first->actual, first->expected,
                                               static_cast<int>(context.session.settings.precision));
      text +=
          fmt::format("; the first, {}, went from {} to {}", list_text(unravel(first->index, view.shape())),
                      brief(first->expected, fine), brief(first->actual, fine));
    }
    return text;
  }

  void restart() override {
    seen_.clear();
    copied_bytes_ = 0;
  }
  bool shows_frame() const override { return true; }

  std::string when_;
  std::optional<ElementTest> test_;
  std::map<std::pair<std::string, std::int64_t>, Seen> seen_;
  std::int64_t copied_bytes_ = 0;
};

}  // namespace

std::string add_break_probe(ProbeSite site, std::string when, Probes& probes, Debugger& debugger) {
  return LocationProbe::install(kBreakCommand, std::make_unique<BreakProbe>(std::move(site), std::move(when)),
                                probes, debugger);
}

}  // namespace tensorloupe
