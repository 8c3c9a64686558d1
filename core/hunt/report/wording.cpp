#include "core/hunt/report/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/format/number.h"
#include "core/hunt/report/advice.h"
#include "core/hunt/report/verify_report.h"
#include "core/operations/meaning.h"

namespace tensorloupe::hunt {
namespace {

// Both are empty if nothing is explained.
struct Reason {
  std::string cause;
  std::string remedy;
};

constexpr const char* kEpsilon = "add a small epsilon, or clamp the argument";

Reason overflow_of(const Dtype& dtype, const std::string& meaning) {
  if (dtype.format == nullptr) return {fmt::format("overflows {}", dtype.name)};
  return {fmt::format("overflows {}, whose largest value is {}", dtype.name, brief(largest_value(dtype), 4)),
          is_among(" exp exp2 expm1 ", meaning)
              ? "subtract the maximum first, or use softmax, logsumexp or softplus"
          : dtype.format->exponent_bits < 8 ? "compute this part in float32 or bfloat16; --ranges on a run "
                                              "in those shows each module's headroom"
                                            : ""};
}

Reason outside_domain(const std::string& meaning, double x) {
  if (is_among(" log log2 log10 sqrt rsqrt ", meaning) && x < 0)
    return {meaning + " of a negative number", "clamp the argument, if only rounding takes it below 0"};
  if (is_among(" log log2 log10 rsqrt reciprocal digamma lgamma ", meaning) && x == 0)
    return {
        meaning + " of zero",
        kEpsilon +
            std::string(meaning == "log" ? "; after softmax or sigmoid, use log_softmax or logsigmoid" : "")};
  if (meaning == "log1p" && x <= -1)
    return {x == -1 ? "log1p of -1, which is the log of zero" : "log1p of a number below -1", kEpsilon};
  constexpr const char* kClamp = "clamp the argument to just inside that range";
  if (is_among(" acos asin atanh erfinv ", meaning) && std::abs(x) > 1)
    return {meaning + " of a number outside [-1, 1]", kClamp};
  if (is_among(" atanh erfinv ", meaning) && std::abs(x) == 1) return {meaning + " of 1 or -1", kEpsilon};
  if (is_among(" logit ndtri ", meaning) && (x <= 0 || x >= 1))
    return {meaning + " of a number outside (0, 1)", kClamp};
  if (meaning == "acosh" && x < 1) return {"acosh of a number below 1", kEpsilon};
  if (is_among(" sin cos tan ", meaning) && std::isinf(x)) return {meaning + " of an infinity"};
  return {};
}

Reason bad_quotient(double dividend, double divisor) {
  if (divisor == 0)
    return {dividend == 0 ? "0 divided by 0" : "division by zero",
            "add a small epsilon to the divisor, or clamp it"};
  return {std::isinf(dividend) && std::isinf(divisor) ? "an infinity divided by an infinity" : ""};
}

Reason from_operands(const Evidence& evidence) {
  const auto& [meaning, dtype, result, x, inputs] = evidence;
  const bool is_nan = std::isnan(result);
  if (meaning == "pow") {
    if (is_nan && x[0] < 0)
      return {"a negative number to a fractional power", "take the power of abs(x), or clamp x"};
    return !is_nan && x[0] == 0 ? Reason{"zero to a negative power", kEpsilon} : Reason{};
  }
  if (x.size() == 2 && is_among(" div floordivide ", meaning)) return bad_quotient(x[0], x[1]);
  if (x.size() == 3 && meaning == "addcdiv") return bad_quotient(x[1], x[2]);
  if (x.size() == 2 && is_among(" fmod mod remainder ", meaning) && x[1] == 0)
    return {"remainder of a division by zero"};
  if (x.size() == 2 && meaning == "xlogy") return outside_domain("log", x[1]);
  const auto infinities = std::ranges::count_if(x, [](double value) { return std::isinf(value); });
  if (is_nan && infinities != 0 && std::ranges::count(x, 0.0) != 0 && is_among(" mul addcmul fma ", meaning))
    return {"0 times an infinity", "mask with where or masked_fill, and not by multiplying"};
  if (is_nan && infinities == 2 && is_among(" add sub fma ", meaning))
    return {"an infinity minus an infinity"};
  // The divisor is no tensor.
  if (x.size() == 1 && meaning == "div")
    return {is_nan ? "0 divided by 0" : "division by zero, or by a number too near it"};
  return outside_domain(meaning, x[0]);
}

// "query reaches 3.9e+06, key 4.1e+06". Empty if none is so large.
std::string huge_inputs(const Evidence& evidence) {
  constexpr std::size_t kMostNamed = 3;
  const double least = std::min(1e5, std::sqrt(largest_value(*evidence.dtype)));
  std::vector<std::string> parts;
  for (const auto& [label, tally] : evidence.inputs) {
    if (!tally.min || !tally.max || parts.size() == kMostNamed) continue;
    const double largest = std::max(-to_double(tally.min->value), to_double(tally.max->value));
    // A mask may be written as a low number.
    if (largest >= least && (to_double(tally.max->value) > 0 || !takes_mask(evidence.meaning)))
      parts.push_back(fmt::format("{} {}{}", label.empty() ? "one" : label, parts.empty() ? "reaches " : "",
                                  brief(largest, 2)));
  }
  return join(parts, ", ");
}

// "log of a negative number"
Reason likely_cause(const Evidence& evidence) {
  const auto& [meaning, dtype, result, operands, inputs] = evidence;
  if (Reason reason = operands.empty() ? Reason{} : from_operands(evidence); !reason.cause.empty())
    return reason;
  const auto any_input = [&](auto test) {
    return std::ranges::any_of(evidence.inputs, test, &Evidence::Input::tally);
  };
  const bool has_posinf = any_input([](const Tally& input) { return input.posinf != 0; });
  const bool has_neginf = any_input([](const Tally& input) { return input.neginf != 0; });
  const bool is_nan = std::isnan(result);

  if (is_nan && takes_mask(meaning) && meaning != "baddbmm" && has_posinf != has_neginf) {
    if (has_posinf) return {"softmax of a row that has +inf"};
    return {"softmax of a row that is all -inf: everything in it is masked",
            "leave one position of each row unmasked, or mask with the dtype's lowest value"};
  }
  if (has_posinf || has_neginf) {
    return {is_nan ? "an input has an infinity, and both inf - inf and 0 * inf are NaN"
                   : "it has computed with an infinity that an input has"};
  }
  if (is_nan && is_among(" std var stdmean varmean ", meaning) && !inputs.empty() &&
      inputs.front().tally.l2() < 1e18)
    return {"too few elements for a variance: it divides by their count, less the correction",
            "give it correction=0, or more than one element"};
  if (is_nan && !inputs.empty() && inputs.front().tally.count == 0)
    return {"its input is empty, so it divides 0 by 0", "test for an empty selection first"};
  if (is_nan && meaning.starts_with("nllloss"))
    return {"a mean over no targets: all are ignored, or have weight 0",
            "skip such a batch, or sum the loss"};
  if (const std::string huge = is_nan || takes_mask(meaning) ? huge_inputs(evidence) : ""; !huge.empty())
    return {fmt::format("its inputs are finite, but huge: {}; inside it, a value overflows {}", huge,
                        dtype->name),
            "find what made them so large, with --when 'abs>1e4'"};
  if (is_nan && meaning.find("norm") != std::string::npos)
    return {
        "its inputs are finite: either a variance or an epsilon is not positive, or a sum of squares "
        "overflows"};
  if (is_nan)
    return {fmt::format(
        "its inputs are finite: inside it, a value overflows {} or leaves a function's domain", dtype->name)};
  return overflow_of(*dtype, meaning);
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
    case Origin::Clue::Discarded:
      return "were made long before by " + operation + ", and seemed to be discarded";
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
      const bool is_blind = cause.evidence->inputs.empty() && !cause.unread_inputs.empty();
      const Reason reason = is_blind ? Reason{"an overflow, a pole, or a number outside its domain"}
                                     : likely_cause(*cause.evidence);
      wording.explanation = reason.cause;
      wording.remedy = reason.remedy;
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
                             : likely_cause(*cause.evidence).cause,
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
    const auto& [tolerance, snr, cosine] = cause.closeness;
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

  Wording operator()(const verify::Mismatch& cause) const {
    return {"wrong", "computed wrong numbers on " + cause.kernel.backend, mismatch_text(cause, request)};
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
  if (!dropped_branch_lines(finding).empty()) {
    wording.remedy =
        "make that branch's input safe too, as in f(where(ok, x, 1)), so that its derivative is finite";
  } else if (finding.growth.grown != 0 && wording.cause == "computed" &&
             wording.explanation.find("overflow") != std::string::npos) {
    wording.remedy =
        "the run has diverged: lower the learning rate, warm it up for longer, or clip the gradients";
  } else if (finding.location.is_backward && wording.explanation.find("zero") != std::string::npos) {
    wording.remedy =
        "the forward call has no finite derivative there, as sqrt has none at 0; add a small epsilon inside "
        "it";
  } else if (finding.sample) {
    wording.remedy = "mend or drop that sample where the data is loaded";
  }
  if (finding.trail) {
    for (const OperationId& other : finding.trail->merged)
      wording.notes.push_back("on its way, it met the bad values of " + operation_text(other));
  }
  if (finding.copies) std::ranges::copy(finding.copies->notes, std::back_inserter(wording.notes));
  if (!finding.note.empty()) wording.notes.push_back(finding.note);
  if (finding.delay == Finding::Delay::NextOperation)
    wording.notes.emplace_back(
        "only the next operation showed that this is no extra one, so the program is stopped after that");
  if (finding.delay == Finding::Delay::EndOfRun && !finding.trail)
    wording.notes.emplace_back("the program has ended, and no later pair has shown that this does no harm");
  return wording;
}

std::string operation_text(const OperationId& operation) {
  const auto& [op, name, line] = operation;
  return op + (name.empty() ? "" : " '" + name + "'") + (line.empty() ? "" : " at " + line);
}

std::string module_text(const std::string& path) {
  if (path.empty()) return "the outermost module";
  return parse_integer(path.substr(0, path.find('.'))) ? "module " + path : path;
}

std::string first_few(std::vector<std::string> names) {
  constexpr std::size_t kMostShown = 4;
  if (names.size() > kMostShown) {
    names.resize(kMostShown);
    names.emplace_back("...");
  }
  return join(names, ", ");
}

std::string unpaired_text(const Unpaired& unpaired) {
  return unpaired.count == 0 ? "0" : fmt::format("{} ({})", unpaired.count, first_few(unpaired.names));
}

}  // namespace tensorloupe::hunt
