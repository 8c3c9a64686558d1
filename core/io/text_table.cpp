#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <utility>

#include "core/base/large_vector.h"
#include "core/base/text.h"
#include "core/compute/operations.h"
#include "core/dtype/encode.h"
#include "core/io/format.h"
#include "core/io/text_layout.h"
#include "core/io/text_number.h"

namespace tensorloupe {
namespace {

constexpr std::uint64_t kMaxTableBytes = 1 << 30;
constexpr std::size_t kLongestQuote = 40;

// Where a value is, for an error.
template <class Text>
struct PlaceOf {
  std::int64_t line = 0;
  std::size_t column = 0;
  Text text;

  Error error(std::string_view problem, const std::string& way_out) const {
    return {
        ErrorKind::BadFile,
        fmt::format("line {}, column {}: '{}' {}", line, column + 1, text.substr(0, kLongestQuote), problem),
        way_out};
  }
};
using Place = PlaceOf<std::string_view>;
using KeptPlace = PlaceOf<std::string>;

KeptPlace kept_place(const Place& place) { return {place.line, place.column, std::string(place.text)}; }

// Whether the points and the commas in a table's numbers can only be decimal marks.
class Marks {
 public:
  void add(const Place& place) {
    if (place.text.starts_with('(')) return;
    const std::string_view mark = from_decimal_mark(place.text);
    has_plain_ = has_plain_ || mark.empty();
    if (mark.empty()) return;
    std::optional<KeptPlace>& first = mark.front() == ',' ? comma_ : point_;
    if (!first) first = kept_place(place);
    is_certain_ = is_certain_ || !may_have_thousands(place.text);
  }

  // Whether a number without a comma could tell anything new.
  bool knows_fractions() const { return point_ && is_certain_; }
  bool knows_integers() const { return has_plain_; }

  void append(const Marks& later) {
    if (!comma_) comma_ = later.comma_;
    if (!point_) point_ = later.point_;
    has_plain_ = has_plain_ || later.has_plain_;
    is_certain_ = is_certain_ || later.is_certain_;
  }

  // Semicolons are for where a point stands between thousands.
  void check(char separator) const {
    const std::string way_out = "write the numbers with a decimal point, and without separators of thousands";
    if (comma_ && point_) throw comma_->error("has a comma, and other numbers have a point", way_out);
    const std::optional<KeptPlace> doubtful = comma_                           ? comma_
                                              : separator == ';' && has_plain_ ? point_
                                                                               : std::nullopt;
    if (doubtful && !is_certain_) throw doubtful->error("may be a fraction, or thousands", way_out);
  }

 private:
  std::optional<KeptPlace> comma_;
  std::optional<KeptPlace> point_;
  bool has_plain_ = false;
  bool is_certain_ = false;
};

// What the cells of some windows show.
struct Findings {
  Marks marks;
  LastNumber last;
  std::optional<KeptPlace> gap;
  std::optional<KeptPlace> bad_index;
  unsigned kinds = 0;  // A bit for each alternative of Scalar.
  bool has_negatives = false;

  Scalar add(const Place& place) {
    if (place.text.empty() && !gap) gap = kept_place(place);
    const std::optional<Scalar> value = place.text.empty() ? std::nan("") : parse_text_number(place.text);
    if (!value) throw place.error("is no number", "write nan for a missing value; start a remark with #");
    kinds |= 1U << value->index();
    has_negatives =
        has_negatives || (std::holds_alternative<std::int64_t>(*value) && std::get<std::int64_t>(*value) < 0);
    if (!place.text.empty()) {
      marks.add(place);
      last.add(place.text);
    }
    return *value;
  }

  // The short way, for a plain number of a kind that has been seen: see `take_number`. False if it takes
  // `add`.
  template <class T>
  bool take_usual(std::string_view& line, char separator, std::byte* element) {
    if (std::is_integral_v<T> ? !marks.knows_integers() : !marks.knows_fractions()) return false;
    T value{};
    const std::string_view text = take_number(line, separator, value);
    if (text.empty() || (kinds & (1U << Scalar(value).index())) == 0 ||
        (std::is_integral_v<T> && text.front() == '-' && (value == 0 || !has_negatives)))
      return false;
    last.add(text);
    std::memcpy(element, &value, sizeof value);
    return true;
  }

  void add_index(const Place& place) {
    if (!bad_index && !std::isfinite(to_double(parse_text_number(place.text).value_or(0.0))))
      bad_index = kept_place(place);
  }

  void append(const Findings& later) {
    marks.append(later.marks);
    last.append(later.last);
    if (!gap) gap = later.gap;
    if (!bad_index) bad_index = later.bad_index;
    kinds |= later.kinds;
    has_negatives = has_negatives || later.has_negatives;
  }

  const Dtype& dtype() const {
    const auto has = [&](const Scalar& kind) { return (kinds & (1U << kind.index())) != 0; };
    const bool is_unsigned = has(std::uint64_t{});
    return dtype_named(has(Complex{})                                    ? "complex128"
                       : has(double{}) || (is_unsigned && has_negatives) ? "float64"
                       : is_unsigned                                     ? "uint64"
                                                                         : "int64");
  }
};

// The values are right only if the findings bear out the dtype.
std::pair<TensorView, Findings> read_cells(const TextWindows& text, const text_table::Layout& layout,
                                           const Dtype& dtype, Job& job) {
  const std::int64_t columns = layout.columns();
  const std::int64_t row_bytes = columns * dtype.byte_size;
  auto bytes = large_vector<std::byte>(layout.rows * row_bytes);
  std::vector<Findings> windows(text.count());
  const auto changed = [] { return damaged("it has changed while it was read"); };
  text.each(0, job, [&](std::int64_t window, std::string_view lines) {
    Findings found;
    std::int64_t row = layout.windows[window].second;
    const auto take_usual = [&](std::string_view& line, char separator, std::byte* element) {
      return dtype.kind == NumberKind::Real ? found.take_usual<double>(line, separator, element)
                                            : dtype.kind == NumberKind::Signed &&
                                                  found.take_usual<std::int64_t>(line, separator, element);
    };
    const auto takes_whole = [&](std::int64_t number, std::string_view line) {
      if (layout.first_column != 0 || number < layout.first_line || row == layout.rows) return false;
      std::byte* element = &bytes[row * row_bytes];
      for (std::int64_t left = columns; left-- > 0; element += dtype.byte_size) {
        if (!take_usual(line, left == 0 ? '\0' : layout.separator, element)) return false;
      }
      ++row;
      return true;
    };
    const auto add_row = [&](std::int64_t number, std::string_view, const text_table::Fields& fields) {
      if (number < layout.first_line || number > layout.last_line) return;
      if (row == layout.rows || fields.size() < layout.end_column) throw changed();
      std::byte* element = &bytes[row++ * row_bytes];
      for (std::size_t column = 0; column < layout.first_column; ++column)
        found.add_index({number, column, fields[column]});
      for (std::size_t column = layout.first_column; column < layout.end_column;
           ++column, element += dtype.byte_size) {
        if (std::string_view field = fields[column]; !take_usual(field, '\0', element))
          encode(dtype, found.add({number, column, fields[column]}), element);
      }
    };
    text_table::each_line(lines, layout.windows[window].first, layout.separator, takes_whole, add_row);
    if (row != (window + 1 < text.count() ? layout.windows[window + 1].second : layout.rows)) throw changed();
    found.last.close(lines);
    windows[window] = std::move(found);
  });
  Findings all;
  for (const Findings& found : windows) all.append(found);
  const Shape shape =
      layout.rows == 1 || columns == 1 ? Shape{layout.rows * columns} : Shape{layout.rows, columns};
  return {view_of_bytes(std::move(bytes), dtype, packed_axes(shape, dtype.byte_size, Order::C)), all};
}

}  // namespace

FileContents list_text_table(const Bytes& file, Job& job) {
  const TextWindows text(file, kMaxTableBytes);
  text_table::Layout layout = text_table::layout_of(text);
  auto [view, found] = read_cells(text, layout, dtype_named(layout.has_fractions ? "float64" : "int64"), job);
  found.marks.check(layout.separator);
  found.last.require_whole();
  if (&found.dtype() != &view.dtype()) view = read_cells(text, layout, found.dtype(), job).first;
  if (const auto& gap = found.gap)
    layout.notes.push_back(
        fmt::format("empty fields are NaN, from line {}, column {} on", gap->line, gap->column + 1));
  if (const auto& index = found.bad_index)
    layout.unread.push_back(fmt::format("the index has '{}' in line {}", index->text, index->line));

  const auto open = [view = view](const Dtype* given) {
    return given != nullptr ? compute::astype(view, *given) : view;
  };
  FileContents contents{.entries = {Entry{.open = open, .note = join(layout.notes, "; ")}}};
  for (const std::string& reason : layout.unread) contents.note_unread(reason);
  return contents;
}

constinit const Format kTextFormat{
    .name = "text", .extensions = {".txt", ".tsv"}, .list = list_text_table, .rank = 120};

}  // namespace tensorloupe
