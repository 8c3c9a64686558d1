#include "core/io/text_table.h"

#include <fmt/core.h>

#include <cstring>

#include "core/base/text.h"
#include "core/compute/operations.h"
#include "core/io/text_lines.h"
#include "core/io/text_number.h"

namespace tensorloupe {
namespace {

constexpr std::uint64_t kMaxTableBytes = 1 << 30;
constexpr std::size_t kLongestQuote = 40;

using Fields = std::vector<std::string_view>;

// Calls visit(line, number) for each that has more than blanks and a comment.
template <class Visit>
void each_line(std::string_view text, const Visit& visit) {
  for (std::int64_t number = 1; !text.empty(); ++number) {
    poll_cancellation();
    std::string_view line = take_line(text);
    // A spreadsheet's #N/A and #DIV/0! are values that are missing.
    const std::size_t hash = line.find('#');
    const std::string_view rest = line.substr(std::min(hash, line.size()));
    const bool is_formula_error = rest.size() > 1 && rest[1] >= 'A' && rest[1] <= 'Z' &&
                                  rest.substr(0, 8).find_first_of("!?") != std::string_view::npos;
    if (!rest.starts_with("#N/A") && !is_formula_error) line = line.substr(0, hash);
    if (!trim(line).empty()) visit(line, number);
  }
}

// A blank stands for any run of white space. Empty fields at the end do not count.
void split(std::string_view line, char separator, Fields& fields) {
  fields.clear();
  bool is_quoted = false;
  for (std::size_t start = 0, at = 0; at <= line.size(); ++at) {
    if (at < line.size() && line[at] == '"') is_quoted = !is_quoted;
    if (at < line.size() && (is_quoted || (line[at] != separator && (separator != ' ' || line[at] != '\t'))))
      continue;
    std::string_view field = trim(line.substr(start, at - start));
    if (field.size() >= 2 && field.starts_with('"') && field.ends_with('"'))
      field = trim(field.substr(1, field.size() - 2));
    if (separator != ' ' || !field.empty()) fields.push_back(field);
    start = at + 1;
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
}

// By the last line, which is no title.
char separator_of(std::string_view text) {
  std::string_view last;
  each_line(text, [&](std::string_view line, std::int64_t) { last = line; });
  Fields fields;
  for (const char separator : {';', '\t', '|', ','}) {
    split(last, separator, fields);
    const bool has_blanks = separator == '\t' && std::ranges::any_of(fields, [](std::string_view field) {
                              return field.find(' ') != std::string_view::npos || field.ends_with(',');
                            });
    const bool is_quoted_whole =
        fields.size() == 1 && fields.front().find(separator) != std::string_view::npos;
    if (last.find(separator) != std::string_view::npos && !has_blanks && !is_quoted_whole) return separator;
  }
  // Then a comma in an earlier line is no decimal mark.
  split(last, ' ', fields);
  return fields.size() == 1 ? ',' : ' ';
}

bool is_missing(std::string_view field) {
  constexpr auto kWords = std::to_array<std::string_view>({"na", "n/a", "null", "none", "-", "?"});
  return field.starts_with('#') || std::ranges::count(kWords, lowercase(field)) != 0;
}

// Where a value is, for an error.
struct Place {
  std::int64_t line = 0;
  std::size_t column = 0;
  std::string_view text;

  Error error(std::string_view problem, const std::string& way_out) const {
    return {
        ErrorKind::BadFile,
        fmt::format("line {}, column {}: '{}' {}", line, column + 1, text.substr(0, kLongestQuote), problem),
        way_out};
  }
};

// Whether the points and the commas in a table's numbers can only be decimal marks.
class Marks {
 public:
  void add(const Place& place) {
    const std::size_t mark = place.text.find_first_of(".,");
    has_plain_ = has_plain_ || mark == std::string_view::npos;
    if (mark == std::string_view::npos) return;
    std::optional<Place>& first = place.text[mark] == ',' ? comma_ : point_;
    if (!first) first = place;
    is_certain_ = is_certain_ || !may_have_thousands(place.text);
  }

  // Semicolons are for where a point stands between thousands.
  void check(char separator) const {
    const std::string way_out = "write the numbers with a decimal point, and without separators of thousands";
    if (comma_ && point_) throw comma_->error("has a comma, and other numbers have a point", way_out);
    const std::optional<Place> doubtful = comma_                           ? comma_
                                          : separator == ';' && has_plain_ ? point_
                                                                           : std::nullopt;
    if (doubtful && !is_certain_) throw doubtful->error("may be a fraction, or thousands", way_out);
  }

 private:
  std::optional<Place> comma_;
  std::optional<Place> point_;
  bool has_plain_ = false;
  bool is_certain_ = false;
};

class Table {
 public:
  explicit Table(std::string_view text) : text_(text), separator_(separator_of(text)) {
    Marks marks;
    each_row([&](const Place& place, const Scalar& value) {
      marks.add(place);
      kinds_ |= 1U << value.index();
      has_negatives_ = has_negatives_ || to_double(value) < 0;
    });
    marks.check(separator_);
    if (rows_ == 0)
      throw Error(ErrorKind::BadFile, "it has no line of numbers", "check the file, or name its --format");
  }

  Entry entry() {
    const auto has = [&](const Scalar& kind) { return (kinds_ & (1U << kind.index())) != 0; };
    const bool is_unsigned = has(std::uint64_t{});
    TensorView view = has(Complex{})                                     ? values<Complex>("complex128")
                      : has(double{}) || (is_unsigned && has_negatives_) ? values<double>("float64")
                      : is_unsigned                                      ? values<std::uint64_t>("uint64")
                                                                         : values<std::int64_t>("int64");
    return {
        .open =
            [view](const Dtype* given) { return given != nullptr ? compute::astype(view, *given) : view; },
        .note = join(notes_, "; ")};
  }

 private:
  template <class T>
  TensorView values(std::string_view dtype) {
    std::vector<std::byte> bytes(rows_ * columns_ * sizeof(T));
    std::byte* next = bytes.data();
    each_row([&](const Place& /*place*/, const Scalar& value) {
      T element{};
      if constexpr (std::is_same_v<T, Complex>) {
        element = Complex(widest(value));
      } else {
        element = static_cast<T>(widest(value).real());
      }
      std::memcpy(std::exchange(next, next + sizeof element), &element, sizeof element);
    });
    const Shape shape = rows_ == 1 || columns_ == 1 ? Shape{rows_ * columns_} : Shape{rows_, columns_};
    return view_of_bytes(std::move(bytes), dtype_named(dtype), packed_axes(shape, sizeof(T), Order::C));
  }

  // pandas leaves the heading of its index empty.
  static bool is_heading(const Fields& fields) {
    const auto counts_up = [&](std::size_t at) {
      return parse_integer(fields[at]) == static_cast<std::int64_t>(at) - 1;
    };
    if (fields.size() > 1 && fields[0].empty() && counts_up(1) && counts_up(fields.size() - 1)) return true;
    return std::ranges::none_of(
        fields, [](std::string_view field) { return parse_text_number(field) || is_missing(field); });
  }

  template <class Visit>
  void each_row(const Visit& visit) {
    rows_ = 0;
    notes_.clear();
    Fields fields;
    std::size_t skipped = 0;
    std::int64_t first_line = 0;
    std::int64_t headings = 0;
    std::optional<std::int64_t> empty_line;
    each_line(text_, [&](std::string_view line, std::int64_t number) {
      split(line, separator_, fields);
      if (rows_ == 0 && is_heading(fields)) {
        if (!fields.empty()) skipped = fields.size() > 1 && fields[0].empty() && !fields[1].empty() ? 1 : 0;
        headings = number;
        return;
      }
      if (fields.empty()) empty_line = empty_line.value_or(number);
      if (fields.empty()) return;
      if (empty_line)
        throw Place{*empty_line}.error("is no number",
                                       "write nan for a missing value, or delete an empty row");
      if (rows_++ == 0) start(fields, skipped, headings);
      if (rows_ == 1) first_line = number;
      if (std::ssize(fields) != columns_ + static_cast<std::int64_t>(skipped)) {
        throw Error(ErrorKind::BadFile,
                    fmt::format("line {} has {}, and line {} has {}", number,
                                counted(std::ssize(fields), "field"), first_line, columns_ + skipped),
                    "make the rows alike; write nan for a missing value");
      }
      for (std::size_t column = skipped; column < fields.size(); ++column) {
        const Place place{number, column, fields[column]};
        const std::optional<Scalar> value = parse_text_number(place.text);
        if (!value) throw place.error("is no number", "write nan for a missing value; start a remark with #");
        visit(place, *value);
      }
    });
    if (empty_line) notes_.push_back(fmt::format("the empty rows from line {} on are left out", *empty_line));
  }

  void start(const Fields& fields, std::size_t skipped, std::int64_t headings) {
    columns_ = std::max<std::int64_t>(std::ssize(fields) - static_cast<std::int64_t>(skipped), 1);
    if (headings != 0)
      notes_.push_back(fmt::format("the text up to line {} is taken for headings", headings));
    if (skipped != 0) notes_.emplace_back("the first column has no heading, and is taken for an index");
    std::int64_t next = 0;
    const auto counts_up = [&](std::string_view field) { return parse_integer(field) == next++; };
    if (headings == 0 && separator_ == ',' && fields.size() > 1 && std::ranges::all_of(fields, counts_up))
      notes_.emplace_back("its first row counts from 0, as the headings of pandas do; [1:] leaves that out");
  }

  std::string_view text_;
  char separator_;
  std::int64_t rows_ = 0;
  std::int64_t columns_ = 0;
  unsigned kinds_ = 0;  // A bit for each alternative of Scalar.
  bool has_negatives_ = false;
  std::vector<std::string> notes_;
};

}  // namespace

std::vector<Entry> list_text_table(const Bytes& file, Job& /*job*/) {
  at_most(kMaxTableBytes, file.size(), "bytes of text");
  const std::string text = typed_text(file);
  constexpr std::string_view kByteOrderMark = "\ufeff";
  return {Table(std::string_view(text).substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0))
              .entry()};
}

constinit const Format kTextFormat{
    .name = "text", .extensions = {".txt", ".tsv"}, .list = list_text_table, .rank = 120};

}  // namespace tensorloupe
