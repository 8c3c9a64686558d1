#include "core/hunt/report/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "core/base/text.h"
#include "core/format/number.h"
#include "core/hunt/judge/meaning.h"

namespace tensorloupe::hunt {
namespace {

std::string overflow_of(const Dtype& dtype) {
  if (dtype.format == nullptr) return fmt::format("overflows {}", dtype.name);
  const FloatFormat& format = *dtype.format;
  const double largest = format.exponent_bits > 8 ? DBL_MAX : format.value_of(format.largest_finite());
  return fmt::format("overflows {}, whose largest value is {}", dtype.name, brief(largest, 4));
}

// These are empty if the operands explain nothing.
std::string outside_domain(const std::string& meaning, double x) {
  if (is_among(" log log2 log10 sqrt rsqrt ", meaning) && x < 0) return meaning + " of a negative number";
  if (is_among(" log log2 log10 rsqrt reciprocal digamma lgamma ", meaning) && x == 0)
    return meaning + " of zero";
  if (meaning == "log1p" && x <= -1)
    return x == -1 ? "log1p of -1, which is the log of zero" : "log1p of a number below -1";
  if (is_among(" acos asin atanh erfinv ", meaning) && std::abs(x) > 1)
    return meaning + " of a number outside [-1, 1]";
  if (is_among(" atanh erfinv ", meaning) && std::abs(x) == 1) return meaning + " of 1 or -1";
  if (is_among(" logit ndtri ", meaning) && (x <= 0 || x >= 1))
    return meaning + " of a number outside (0, 1)";
  if (meaning == "acosh" && x < 1) return "acosh of a number below 1";
  if (is_among(" sin cos tan ", meaning) && std::isinf(x)) return meaning + " of an infinity";
  return "";
}

std::string bad_quotient(double dividend, double divisor) {
  if (divisor == 0) return dividend == 0 ? "0 divided by 0" : "division by zero";
  return std::isinf(dividend) && std::isinf(divisor) ? "an infinity divided by an infinity" : "";
}

std::string from_operands(const Evidence& evidence) {
  const auto& [meaning, dtype, result, x, inputs] = evidence;
  const bool is_nan = std::isnan(result);
  if (meaning == "pow") {
    if (is_nan && x[0] < 0) return "a negative number to a fractional power";
    return !is_nan && x[0] == 0 ? "zero to a negative power" : "";
  }
  if (x.size() == 2 && is_among(" div floordivide ", meaning)) return bad_quotient(x[0], x[1]);
  if (x.size() == 3 && meaning == "addcdiv") return bad_quotient(x[1], x[2]);
  if (x.size() == 2 && is_among(" fmod mod remainder ", meaning) && x[1] == 0)
    return "remainder of a division by zero";
  if (x.size() == 2 && meaning == "xlogy") return outside_domain("log", x[1]);
  const auto infinities = std::ranges::count_if(x, [](double value) { return std::isinf(value); });
  if (is_nan && infinities != 0 && std::ranges::count(x, 0.0) != 0 && is_among(" mul addcmul fma ", meaning))
    return "0 times an infinity";
  if (is_nan && infinities == 2 && is_among(" add sub fma ", meaning)) return "an infinity minus an infinity";
  // The divisor is no tensor.
  if (x.size() == 1 && meaning == "div")
    return is_nan ? "0 divided by 0" : "division by zero, or by a number too near it";
  return outside_domain(meaning, x[0]);
}

// "log of a negative number"
std::string likely_cause(const Evidence& evidence) {
  const auto& [meaning, dtype, result, operands, inputs] = evidence;
  if (std::string cause = operands.empty() ? "" : from_operands(evidence); !cause.empty()) return cause;
  const auto any_input = [&](auto test) { return std::ranges::any_of(evidence.inputs, test); };
  const bool has_posinf = any_input([](const Tally& input) { return input.posinf != 0; });
  const bool has_neginf = any_input([](const Tally& input) { return input.neginf != 0; });
  const bool is_nan = std::isnan(result);

  if (is_nan && meaning.find("softmax") != std::string::npos && has_posinf != has_neginf)
    return has_neginf ? "softmax of a row that is all -inf: everything in it is masked"
                      : "softmax of a row that has +inf";
  if (has_posinf || has_neginf) {
    return is_nan ? "an input has an infinity, and both inf - inf and 0 * inf are NaN"
                  : "it has computed with an infinity that an input has";
  }
  if (is_nan && is_among(" std var stdmean varmean ", meaning) && !inputs.empty() &&
      inputs.front().l2() < 1e18)
    return "too few elements for a variance: it divides by their count, less the correction";
  if (is_nan && !inputs.empty() && inputs.front().count == 0)
    return "its input is empty, so it divides 0 by 0";
  if (is_nan && meaning.starts_with("nllloss"))
    return "a mean over no targets: all are ignored, or have weight 0";
  if (is_nan && meaning.find("norm") != std::string::npos)
    return "its inputs are finite: either a variance or an epsilon is not positive, or a sum of squares "
           "overflows";
  if (is_nan)
    return fmt::format("its inputs are finite: inside it, a value overflows {} or leaves a function's domain",
                       dtype->name);
  return overflow_of(*dtype);
}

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

  std::string match() const { return request.when ? "a value that matches " + request.when->text : ""; }

  Wording operator()(const Verdict::Computed& cause) const {
    Wording wording{"computed", "made " + match(), "no input has such a value"};
    if (cause.evidence) {
      wording.headline = "made " + nan_or_infinity(std::isnan(cause.evidence->result));
      wording.explanation = likely_cause(*cause.evidence);
    }
    for (const std::size_t input : cause.unread_inputs)
      wording.notes.push_back(fmt::format("@in{} could not be read, so it may have been bad already", input));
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
    Wording wording{"input", "was given " + value, "its bad values " + origin_text(cause.origin),
                    cause.blind_spots};
    if (cause.origin.clue == Origin::Clue::Collective) wording.collective = cause.origin.operation.op;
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
  Wording wording = std::visit(CauseWords{request}, finding.verdict.cause);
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
