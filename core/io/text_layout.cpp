#include "core/io/text_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/text_number.h"

namespace tensorloupe::text_table {
namespace {

constexpr std::int64_t kRowsForGuess = 256;

constexpr const char* kCommaWayOut =
    "if it is one column, end each line with ; and if it is two, give each a heading";

std::size_t digits_at_start(std::string_view text) {
  return std::ranges::find_if(text, [](char c) { return c < '0' || c > '9'; }) - text.begin();
}

std::string_view without_sign(std::string_view text) {
  return text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
}

bool is_plain_integer(std::string_view field) {
  field = without_sign(field);
  return !field.empty() && digits_at_start(field) == field.size();
}

// Also true for what is no number that we read, yet no heading either: 1e999, 1.#J, or several of them.
bool is_numeric(std::string_view field) {
  if (field.empty() || parse_text_number(field)) return !field.empty();
  while (!field.empty()) {
    const std::string_view word = field.substr(0, field.find_first_of(" \t;|"));
    double ignored = 0;
    const auto [stop, failure] = std::from_chars(word.data(), word.data() + word.size(), ignored);
    const bool is_huge = failure == std::errc::result_out_of_range && stop == word.data() + word.size();
    if (!is_huge && !parse_text_number(word) && !without_sign(word).starts_with("1.#")) return false;
    field = trim(field.substr(std::min(word.size() + 1, field.size())));
  }
  return true;
}

bool counts_from_zero(std::span<const std::string_view> fields) {
  std::int64_t next = 0;
  return std::ranges::all_of(fields, [&](std::string_view field) { return field == std::to_string(next++); });
}

// What speaks for one column with decimal commas, in lines such as 1,5 that may also be two integers.
class DecimalCommas {
 public:
  void add(std::string_view line) {
    if (!is_possible_) return;
    line = trim(line);
    const std::size_t comma = line.find(',');
    if (comma == std::string_view::npos) return;
    const std::string_view whole = line.substr(0, comma);
    const std::string_view fraction = line.substr(comma + 1);
    const std::size_t digits = digits_at_start(fraction);
    const bool is_padded = without_sign(whole).size() > 1 && without_sign(whole).starts_with('0');
    is_possible_ = is_plain_integer(whole) && !is_padded && digits != 0 && parse_text_number(line);
    if (example_.empty()) example_ = line.substr(0, 40);
    has_leading_zero_ = has_leading_zero_ || (digits > 1 && fraction.starts_with('0'));
    lengths_vary_ = lengths_vary_ || (length_ != 0 && length_ != digits);
    length_ = digits;
    is_certain_ =
        is_certain_ || (whole == "-0" && fraction != "0") || (digits > 1 && digits < fraction.size());
  }

  bool is_possible() const { return is_possible_ && !example_.empty(); }
  bool is_likely() const { return is_possible() && has_leading_zero_; }
  bool is_certain() const { return is_possible() && (is_certain_ || (has_leading_zero_ && lengths_vary_)); }
  std::string doubt() const {
    return fmt::format("'{}' may be two integers, or one number with a decimal comma", example_);
  }

 private:
  std::string example_;
  std::size_t length_ = 0;
  bool is_possible_ = true;
  bool has_leading_zero_ = false;
  bool lengths_vary_ = false;
  bool is_certain_ = false;
};

// How the fields of a column are spelled, below the first row.
struct Spelling {
  bool has_integer = false;
  bool has_other = false;
  bool has_whole_float = false;  // As 1.0, by a writer that would not write 0 for a float.

  void add(std::string_view field) {
    if (field.empty()) return;
    (is_plain_integer(field) ? has_integer : has_other) = true;
    has_whole_float = has_whole_float || field.ends_with(".0") || field.ends_with(",0");
  }
  bool is_mixed() const { return has_integer && has_other; }
};

// One pass over the lines, and what follows from it.
class Survey {
 public:
  Survey(const TextWindows& text, char separator) : layout_{.separator = separator} {
    const LineVisitor visit = [&](std::int64_t number, std::string_view line, const Fields& fields) {
      if (fields.size() > 1 && filled_count(fields) == 0) {
        if (empty_line_ == 0) empty_line_ = number;
      } else if (layout_.rows == 0 && is_heading(fields)) {
        heading_ = kept(fields, heading_texts_);
        heading_line_ = number;
        empty_line_ = 0;
      } else {
        // They count only where there are more headings than columns.
        if (separator == ' ' && filled_count(heading_) > fields.size()) {
          const std::int64_t blanks = std::ranges::count(line, ' ');
          blanks_ = layout_.rows == 0 || blanks_ == blanks ? blanks : 0;
        }
        add_row(number, fields);
        if (separator == ',') commas_.add(line);
      }
    };
    const auto takes_whole = [&](std::int64_t number, std::string_view line) {
      if (!is_settled() || !is_plain_row(line, separator, widest_.count)) return false;
      layout_.last_line = number;
      ++layout_.rows;
      return true;
    };
    for (std::int64_t window = 0, number = 1; window < text.count(); ++window) {
      poll_cancellation();
      layout_.windows.emplace_back(number, layout_.rows);
      number = each_line(text.text(window), number, separator, takes_whole, visit);
    }
    layout_.has_fractions = std::ranges::any_of(spellings_, &Spelling::has_other);
    if (layout_.rows == 0 && empty_line_ != 0) throw empty_row();
    if (layout_.rows == 0)
      throw Error(ErrorKind::BadFile, "it has no line of numbers", "check the file, or name its --format");
  }

  bool has_decimal_commas() const { return may_have_decimal_commas() && commas_.is_certain(); }

  Layout layout() && {
    if (may_have_decimal_commas()) {
      if (commas_.is_likely() || heading_line_ != 0 || shortest_.count == 1) {
        throw Error(ErrorKind::BadFile,
                    shortest_.count == 1 ? uneven_rows() + ": " + commas_.doubt() : commas_.doubt(),
                    kCommaWayOut);
      }
      layout_.notes.push_back(
          fmt::format("it is read as two columns, but {}; {}", commas_.doubt(), kCommaWayOut));
    }
    if (heading_line_ == 0) judge_first_row();
    if (heading_line_ != 0)
      layout_.notes.push_back(fmt::format("the text up to line {} is taken for headings", heading_line_));
    find_columns();
    if (empty_line_ != 0) {
      layout_.unread.push_back(
          fmt::format("the empty rows from line {} on are left out, and may stand for NaNs", empty_line_));
    }
    return std::move(layout_);
  }

 private:
  struct Length {
    std::size_t count;
    std::int64_t line;
  };

  static Fields kept(const Fields& fields, std::vector<std::string>& texts) {
    texts.assign(fields.begin(), fields.end());
    return {texts.begin(), texts.end()};
  }

  static bool is_heading(const Fields& fields) {
    return filled_count(fields) != 0 && std::ranges::none_of(fields, [](std::string_view field) {
             return is_numeric(field) || is_missing(field);
           });
  }

  bool may_have_decimal_commas() const { return commas_.is_possible() && filled_count(heading_) < 2; }

  Error empty_row() const {
    return {ErrorKind::BadFile, fmt::format("line {}, column 1: the whole row is empty", empty_line_),
            "write nan for a missing value, or delete the row"};
  }

  // Whether one more row like the others could tell nothing new.
  bool is_settled() const {
    return layout_.rows > kRowsForGuess && shortest_.count == widest_.count && empty_line_ == 0 &&
           !needs_spellings_ && !index_counts_up_ && !commas_.is_possible() && blanks_ == 0;
  }

  void add_row(std::int64_t number, const Fields& fields) {
    // A spreadsheet's gap and pandas' row of NaNs look alike. Only a title is sure to have a gap after it.
    if (empty_line_ != 0 && (layout_.rows != 0 || filled_count(heading_) != 1)) throw empty_row();
    empty_line_ = 0;
    if (fields.size() < shortest_.count) shortest_ = {fields.size(), number};
    if (filled_count(fields) > widest_.count) widest_ = {filled_count(fields), number};
    layout_.last_line = number;
    if (layout_.rows++ == 0) {
      layout_.first_line = number;
      first_row_ = kept(fields, first_texts_);
      spellings_.resize(fields.size());
      needs_spellings_ = std::ranges::count(fields, "") != 0 || fields.front() == "0";
      return;
    }
    if (second_line_ == 0) {
      second_line_ = number;
      has_labels_ = is_heading({fields.front()});
    }
    index_counts_up_ = index_counts_up_ && parse_integer(fields.front()) == layout_.rows - 2;
    has_quoted_gap_ = has_quoted_gap_ || (fields.size() == 1 && fields.front().empty());
    if (!needs_spellings_ && layout_.rows > kRowsForGuess) return;
    for (std::size_t i = 0; i < std::min(fields.size(), spellings_.size()); ++i) spellings_[i].add(fields[i]);
  }

  // The headings of pandas are numbers, unless it is given others. Its index has none.
  void judge_first_row() {
    const std::span<const std::string_view> row = std::span(first_row_).first(filled_count(first_row_));
    if (row.empty() || layout_.rows == 1) return;
    bool is_heading = false;
    if (row.front().empty()) {
      is_heading = has_labels_ || index_counts_up_ ||
                   (counts_from_zero(row.subspan(1)) && (row.size() > 2 || spellings_[0].has_integer));
    } else if (layout_.separator != ' ' && counts_from_zero(row) &&
               std::ranges::none_of(spellings_, &Spelling::is_mixed)) {
      is_heading = has_quoted_gap_ || std::ranges::any_of(spellings_, &Spelling::has_whole_float);
      if (!is_heading) {
        layout_.notes.emplace_back(
            "its first row is kept, but counts from 0 as the headings of pandas do; [1:] leaves that out");
      }
    }
    if (!is_heading) return;
    heading_ = first_row_;
    heading_line_ = std::exchange(layout_.first_line, second_line_);
    if (!row.front().empty())
      layout_.notes.emplace_back("its first row counts from 0, as the headings of pandas do");
    --layout_.rows;
    for (auto& window : layout_.windows) window.second = std::max<std::int64_t>(window.second - 1, 0);
  }

  std::string uneven_rows() const {
    const auto [earlier, later] = std::minmax(
        shortest_, widest_, [](const Length& left, const Length& right) { return left.line < right.line; });
    return fmt::format("line {} has {}, and line {} has {}", later.line,
                       counted(static_cast<std::int64_t>(later.count), "field"), earlier.line, earlier.count);
  }

  // A column counts if it has a number or a heading. So a separator may end each line.
  void find_columns() {
    if (shortest_.count < widest_.count)
      throw Error(ErrorKind::BadFile, uneven_rows(), "make the rows alike; write nan for a missing value");
    const std::size_t headed = filled_count(heading_);
    layout_.end_column = std::max({widest_.count, std::min(headed, shortest_.count), std::size_t{1}});
    if (headed == layout_.end_column) {
      while (heading_[layout_.first_column].empty()) ++layout_.first_column;
    }
    if (layout_.first_column != 0) {
      layout_.notes.push_back(
          layout_.first_column == 1
              ? "the first column has no heading, and is taken for an index"
              : fmt::format("the first {} columns have no heading, and are taken for an index",
                            layout_.first_column));
    }
    // A title has blanks too. But where one blank separates, each row has as many as the headings.
    if (headed > layout_.end_column && (layout_.separator != ' ' || std::cmp_equal(blanks_ + 1, headed))) {
      layout_.unread.push_back(
          fmt::format("line {} has {} headings for {}, so a column of NaNs may be missing", heading_line_,
                      headed, counted(static_cast<std::int64_t>(layout_.end_column), "column")));
    }
    if (headed < 2 && shortest_.count > layout_.end_column + 1)
      layout_.unread.emplace_back("the empty columns at the end are left out, and may stand for NaNs");
    // Tabs also indent and align.
    for (std::size_t i = 0; layout_.separator == '\t' && headed < 2 && i < widest_.count; ++i) {
      if (first_row_[i].empty() && !spellings_[i].has_integer && !spellings_[i].has_other) {
        throw Error(
            ErrorKind::BadFile,
            fmt::format("column {} is empty, and has no heading: its tabs may only align the numbers", i + 1),
            "write nan for a missing value, or put one tab between two numbers");
      }
    }
  }

  Layout layout_;
  Fields heading_;  // The last line of text above the numbers.
  Fields first_row_;
  std::vector<std::string> heading_texts_;  // What those two point to.
  std::vector<std::string> first_texts_;
  std::vector<Spelling> spellings_;
  DecimalCommas commas_;
  Length shortest_{SIZE_MAX, 0};  // With the empty fields at its end.
  Length widest_{0, 0};           // Without them.
  std::int64_t heading_line_ = 0;
  std::int64_t second_line_ = 0;
  std::int64_t empty_line_ = 0;   // The first since the last row.
  std::int64_t blanks_ = 0;       // In each row; 0 if that varies.
  bool needs_spellings_ = false;  // To judge the first row; otherwise they only help to guess the dtype.
  bool has_labels_ = false;
  bool index_counts_up_ = true;
  bool has_quoted_gap_ = false;
};

}  // namespace

Layout layout_of(const TextWindows& text) {
  std::optional<char> separator;
  for (std::int64_t window = text.count(); !separator && window-- > 0;)
    separator = separator_of(text.text(window));
  Survey survey(text, separator.value_or(' '));
  if (!survey.has_decimal_commas()) return std::move(survey).layout();
  Layout layout = Survey(text, ';').layout();
  layout.notes.emplace_back("its commas are taken for decimal marks");
  return layout;
}

}  // namespace tensorloupe::text_table
