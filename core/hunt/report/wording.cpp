#include "core/hunt/report/wording.h"

#include <fmt/core.h>

#include <cmath>

#include "core/base/text.h"

namespace tensorloupe::hunt {
namespace {

std::string nan_or_infinity(bool is_nan) { return is_nan ? "a NaN" : "an infinity"; }

// It completes "they ...".
std::string origin_text(const Origin& origin) {
  const std::string operation = operation_text(origin.operation);
  switch (origin.clue) {
    case Origin::Clue::Parameter:
      return "are in a parameter, so they are no mask";
    case Origin::Clue::NanConstant:
      return "come from a constant in " + operation;
    case Origin::Clue::LeftOut:
      return "were made by " + operation + ", which --name leaves out";
    case Origin::Clue::Collective:
      return "came from another rank, through " + operation;
    default:
      return "were not made by any operation that was checked";
  }
}

struct CauseWords {
  const Request& request;
  bool lacks_inputs;

  std::string match() const { return request.when ? "a value that matches " + request.when->text : ""; }

  Wording operator()(const Verdict::Computed& cause) const {
    Wording wording{"computed", "made " + match(), "no input has such a value"};
    if (cause.evidence) {
      wording.headline = "made " + nan_or_infinity(std::isnan(cause.evidence->result));
      wording.explanation = lacks_inputs ? "" : likely_cause(*cause.evidence);
    }
    for (const std::size_t input : cause.unread_inputs)
      wording.notes.push_back(fmt::format("@in{} could not be read, so it may have been bad already", input));
    if (lacks_inputs)
      wording.notes.emplace_back("--fast has not seen its inputs, so one of them may have been bad already");
    return wording;
  }

  Wording operator()(const Verdict::Trapped& cause) const {
    if (cause.instruction.empty())
      return {"computed", "made an infinity", "it reports an overflow, through feraiseexcept"};
    const std::string note =
        "the instruction is " + cause.instruction + "; optimised code may throw its result away";
    if (!cause.evidence) return {"computed", "is about to make a NaN or an infinity", "", {note}};
    const bool is_nan = std::isnan(cause.evidence->result);
    const std::string given =
        is_nan ? "a number outside its domain" : "a pole, or a number for which it overflows";
    return {"computed",
            "is about to make " + nan_or_infinity(is_nan),
            cause.is_in_libm ? "a function of the math library was given " + given
                             : likely_cause(*cause.evidence),
            {note}};
  }

  Wording operator()(const Verdict::BadInput& cause) const {
    const std::string value = request.when    ? match()
                              : cause.has_nan ? nan_or_infinity(*cause.has_nan)
                                              : "a bad value";
    Wording wording{
        "input", "was given " + value,
        "its bad values " +
            (cause.origin
                 ? origin_text(*cause.origin)
                 : "came about with no trap, since the step before; hunt without --fast to see where"),
        cause.blind_spots};
    if (!cause.origin) return wording;
    if (request.is_fast)
      wording.notes.emplace(wording.notes.begin(),
                            "--fast checks few operations; hunt without it to see which made them");
    if (cause.origin->clue == Origin::Clue::Collective) wording.collective = cause.origin->operation.op;
    return wording;
  }

  Wording operator()(const Verdict::Differs& cause) const {
    Wording wording{"differs", "differs from the reference"};
    const auto& [tolerance, snr, cosine] = request.closeness;
    const ErrorMeasures& error = cause.rows.back().error;
    if (snr && error.snr && error.snr < snr) {
      wording.explanation = fmt::format("its SNR is {:.1f} dB, below {} dB", *error.snr, *snr);
    } else if (cosine && error.cosine && error.cosine < cosine) {
      wording.explanation = fmt::format("its cosine is {:.6f}, below {}", *error.cosine, *cosine);
    }
    if (cause.skipped != 0) {
      wording.notes.push_back(
          fmt::format("just before this, the reference has {} that this run has not, starting with {}",
                      cause.skipped == 1 ? "an output" : counted(cause.skipped, "output"),
                      cause.first_skipped.value_or("one")));
    }
    return wording;
  }

  Wording operator()(const Verdict::NoPartner& cause) const {
    return {"differs", cause.extra.count != 0 ? "is not in the reference" : "is only in the reference",
            fmt::format("here this run has {} with no partner, and the reference has {}",
                        unpaired_text(cause.extra), unpaired_text(cause.missing))};
  }
};

}  // namespace

Wording wording_of(const Finding& finding, const Request& request) {
  Wording wording = std::visit(CauseWords{request, finding.lacks_inputs}, finding.verdict.cause);
  if (!finding.note.empty()) wording.notes.push_back(finding.note);
  if (finding.delay == Finding::Delay::NextOperation)
    wording.notes.emplace_back(
        "only the next operation showed that this is no extra one, so the program is stopped after that");
  if (finding.delay == Finding::Delay::EndOfRun)
    wording.notes.emplace_back("the program has ended, and no later pair has shown that this does no harm");
  return wording;
}

std::string operation_text(const OperationId& operation) {
  const auto& [op, name, line] = operation;
  return op + (name.empty() ? "" : " '" + name + "'") + (line.empty() ? "" : " at " + line);
}

std::string unpaired_text(const Unpaired& unpaired) {
  constexpr std::size_t kMostShown = 4;
  std::vector<std::string> shown = unpaired.names;
  if (shown.size() > kMostShown) {
    shown.resize(kMostShown);
    shown.emplace_back("...");
  }
  return unpaired.count == 0 ? "0" : fmt::format("{} ({})", unpaired.count, join(shown, ", "));
}

}  // namespace tensorloupe::hunt
