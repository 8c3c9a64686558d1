#include <fmt/core.h>

#include <cmath>
#include <utility>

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
    if (place.text.starts_with('(')) return;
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
  explicit Table(std::string_view text) : text_(text), layout_(text_table::layout_of(text)) {
    Marks marks;
    LastNumber last;
    std::optional<Place> gap;
    each_cell([&](const Place& place) {
      if (place.column < layout_.first_column) return check_index(place);
      const Scalar value = value_at(place);
      kinds_ |= 1U << value.index();
      has_negatives_ = has_negatives_ || to_double(value) < 0;
      if (place.text.empty()) {
        gap = gap.value_or(place);
      } else {
        marks.add(place);
        last.add(place.text);
      }
    });
    marks.check(layout_.separator);
    last.require_whole(text);
    if (gap) {
      layout_.notes.push_back(
          fmt::format("empty fields are NaN, from line {}, column {} on", gap->line, gap->column + 1));
    }
  }

  FileContents contents() const {
    const auto has = [&](const Scalar& kind) { return (kinds_ & (1U << kind.index())) != 0; };
    const bool is_unsigned = has(std::uint64_t{});
    const TensorView view = values(dtype_named(has(Complex{}) ? "complex128"
                                               : has(double{}) || (is_unsigned && has_negatives_) ? "float64"
                                               : is_unsigned                                      ? "uint64"
                                                                                                  : "int64"));
    const auto open = [view](const Dtype* given) {
      return given != nullptr ? compute::astype(view, *given) : view;
    };
    FileContents contents{.entries = {Entry{.open = open, .note = join(layout_.notes, "; ")}}};
    for (const std::string& reason : layout_.unread) contents.note_unread(reason);
    return contents;
  }

 private:
  TensorView values(const Dtype& dtype) const {
    const std::int64_t rows = layout_.rows;
    const std::int64_t columns = layout_.columns();
    std::vector<std::byte> bytes(rows * columns * dtype.byte_size);
    std::byte* next = bytes.data();
    each_cell([&](const Place& place) {
      if (place.column >= layout_.first_column)
        encode(dtype, value_at(place), std::exchange(next, next + dtype.byte_size));
    });
    const Shape shape = rows == 1 || columns == 1 ? Shape{rows * columns} : Shape{rows, columns};
    return view_of_bytes(std::move(bytes), dtype, packed_axes(shape, dtype.byte_size, Order::C));
  }

  template <class Visit>
  void each_cell(const Visit& visit) const {
    text_table::each_line(text_, layout_.separator,
                          [&](std::int64_t number, std::string_view, const text_table::Fields& fields) {
                            if (number < layout_.first_line || number > layout_.last_line) return;
                            for (std::size_t column = 0; column < layout_.end_column; ++column)
                              visit(Place{number, column, fields.at(column)});
                          });
  }

  static Scalar value_at(const Place& place) {
    if (place.text.empty()) return std::numeric_limits<double>::quiet_NaN();
    if (const std::optional<Scalar> value = parse_text_number(place.text)) return *value;
    throw place.error("is no number", "write nan for a missing value; start a remark with #");
  }

  void check_index(const Place& place) {
    if (has_bad_index_ || std::isfinite(to_double(parse_text_number(place.text).value_or(0.0)))) return;
    has_bad_index_ = true;
    layout_.unread.push_back(fmt::format("the index has '{}' in line {}", place.text, place.line));
  }

  std::string_view text_;
  text_table::Layout layout_;
  unsigned kinds_ = 0;  // A bit for each alternative of Scalar.
  bool has_negatives_ = false;
  bool has_bad_index_ = false;
};

}  // namespace

FileContents list_text_table(const Bytes& file, Job& /*job*/) {
  at_most(kMaxTableBytes, file.size(), "bytes of text");
  const std::string text = typed_text(file);
  constexpr std::string_view kByteOrderMark = "\ufeff";
  return Table(std::string_view(text).substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0))
      .contents();
}

constinit const Format kTextFormat{
    .name = "text", .extensions = {".txt", ".tsv"}, .list = list_text_table, .rank = 120};

}  // namespace tensorloupe
