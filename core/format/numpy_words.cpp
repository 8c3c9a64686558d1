#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/cancellation.h"
#include "core/format/decimal.h"
#include "core/format/number.h"
#include "core/format/numpy_style.h"

namespace tensorloupe {
namespace {

// NumPy divides in the array's own dtype, so a ratio a little over 1000 may round to 1000.
bool spans_over_a_thousandfold(double largest, double smallest, Digits digits) {
  constexpr double kHalfRoundsDownUpTo = 1000.25;
  const double ratio = largest / smallest;
  if (digits == Digits::Single) return ratio > 2000 || static_cast<float>(ratio) > 1000;
  return ratio > (digits == Digits::Half ? kHalfRoundsDownUpTo : 1000);
}

bool needs_exponents(const std::vector<double>& values, Digits digits) {
  double smallest = std::numeric_limits<double>::infinity();
  double largest = 0;
  for (const double value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    smallest = std::min(smallest, std::abs(value));
    largest = std::max(largest, std::abs(value));
  }
  return largest >= 1e8 || smallest < 1e-4 || spans_over_a_thousandfold(largest, smallest, digits);
}

// One column of real numbers: a real array, or the real or imaginary parts of a complex one.
class Column {
 public:
  Column(const std::vector<double>& values, Digits digits, int precision, bool always_signed)
      : digits_(digits),
        precision_(precision),
        always_signed_(always_signed),
        exponents_(needs_exponents(values, digits)) {
    std::int64_t special_width = 0;
    for (const double value : values) {
      poll_cancellation();
      if (!std::isfinite(value)) {
        special_width = std::max<std::int64_t>(special_width, std::ssize(special(value)));
        continue;
      }
      const Decimal decimal =
          exponents_ ? scientific(value, digits, precision) : positional(value, digits, precision);
      whole_width_ = std::max<std::int64_t>(whole_width_, std::ssize(signed_text(decimal.whole)));
      fraction_width_ = std::max<std::int64_t>(fraction_width_, std::ssize(decimal.fraction));
      if (std::abs(decimal.exponent) >= 100) exponent_width_ = 3;
    }
    whole_width_ = std::max(whole_width_, special_width - tail_width());
  }

  std::string word(double value) const {
    poll_cancellation();
    if (!std::isfinite(value)) return fmt::format("{:>{}}", special(value), whole_width_ + tail_width());
    if (!exponents_) {
      const Decimal decimal = positional(value, digits_, precision_);
      return fmt::format("{:>{}}.{:<{}}", signed_text(decimal.whole), whole_width_, decimal.fraction,
                         fraction_width_);
    }
    const Decimal decimal = scientific_padded(value, digits_, static_cast<int>(fraction_width_));
    return fmt::format("{:>{}}.{}e{:+0{}}", signed_text(decimal.whole), whole_width_, decimal.fraction,
                       decimal.exponent, exponent_width_ + 1);
  }

 private:
  // From the point on.
  std::int64_t tail_width() const { return 1 + fraction_width_ + (exponents_ ? 2 + exponent_width_ : 0); }

  std::string signed_text(const std::string& text) const {
    return always_signed_ && !text.starts_with('-') ? "+" + text : text;
  }
  std::string special(double value) const { return signed_text(brief(value, 1)); }

  Digits digits_;
  int precision_;
  bool always_signed_;
  bool exponents_;
  std::int64_t whole_width_ = 0;
  std::int64_t fraction_width_ = 0;
  std::int64_t exponent_width_ = 2;
};

template <class Part>
std::vector<std::string> column_words(const EdgeItems& items, int precision, bool always_signed, Part part) {
  std::vector<double> values(items.values.size());
  std::ranges::transform(items.values, values.begin(), part);
  const Column column(values, items.dtype->digits, precision, always_signed);
  std::vector<std::string> words(values.size());
  std::ranges::transform(values, words.begin(), [&](double value) { return column.word(value); });
  return words;
}

std::vector<std::string> complex_words(const EdgeItems& items, int precision) {
  auto words =
      column_words(items, precision, false, [](const Scalar& z) { return std::get<Complex>(z).real(); });
  auto tails =
      column_words(items, precision, true, [](const Scalar& z) { return std::get<Complex>(z).imag(); });
  for (std::size_t i = 0; i < words.size(); ++i)
    words[i] += tails[i].insert(tails[i].find_last_not_of(' ') + 1, "j");
  return words;
}

std::vector<std::string> integer_words(const EdgeItems& items) {
  // A bool takes the width of "False" even where all are true.
  std::size_t width = items.dtype->kind == NumberKind::Bool && !items.axes.empty() ? 5 : 0;
  std::vector<std::string> words = words_of(items, [](const Scalar& value) { return brief(value, 0); });
  for (const std::string& word : words) width = std::max(width, word.size());
  for (std::string& word : words) word.insert(0, width - word.size(), ' ');
  return words;
}

// The others are laid out as if those were not there.
std::vector<std::string> words_with_gaps(const EdgeItems& items, int precision) {
  EdgeItems present{items.dtype, items.axes};
  for (std::size_t i = 0; i < items.values.size(); ++i) {
    if (!items.is_missing[i]) present.values.push_back(items.values[i]);
  }
  std::vector<std::string> known = numpy_words(present, precision);
  std::vector<std::string> words(items.values.size(),
                                 fmt::format("{:>{}}", "?", known.empty() ? 1 : known.front().size()));
  for (std::size_t i = 0, next = 0; i < words.size(); ++i) {
    if (!items.is_missing[i]) words[i] = std::move(known[next++]);
  }
  return words;
}

}  // namespace

std::vector<std::string> numpy_words(const EdgeItems& items, int precision) {
  if (!items.is_missing.empty()) return words_with_gaps(items, precision);
  if (items.dtype->is_string()) return words_of(items, nullptr);
  if (items.dtype->is_integer()) return integer_words(items);
  if (items.dtype->kind == NumberKind::Complex) return complex_words(items, precision);
  return column_words(items, precision, false, to_double);
}

}  // namespace tensorloupe
