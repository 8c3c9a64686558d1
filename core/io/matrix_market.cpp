// Matrix Market, as scipy.io.mmwrite and Eigen's saveMarket write it:
//
//   %%MatrixMarket matrix coordinate|array FIELD SYMMETRY
//   rows columns entries   an array has no count of entries
//   row column value       counted from 1; an array has only the values, column by column
//
// All but a general matrix store one triangle.
#include <fmt/format.h>

#include "core/base/text.h"
#include "core/io/file.h"
#include "core/io/format.h"
#include "core/io/text_number.h"
#include "core/scan/sparse/condensed.h"
#include "core/scan/sparse/sparse_layouts.h"

namespace tensorloupe {
namespace {

constexpr std::uint64_t kMaxMarketBytes = 1 << 30;

class MarketLines {
 public:
  explicit MarketLines(std::string_view text) : rest_(text) {}

  // False at the end. Only the first line may start with %.
  bool next() {
    for (words_.clear(); words_.empty() && !rest_.empty(); ++number_) {
      poll_cancellation();
      std::string_view line = trim(take_line(rest_));
      if (has_banner_ && line.starts_with('%')) continue;
      while (!line.empty()) {
        words_.push_back(line.substr(0, line.find_first_of(" \t")));
        line = trim(line.substr(words_.back().size()));
      }
    }
    has_banner_ = true;
    return !words_.empty();
  }

  void require(std::size_t words) {
    if (!next()) throw damaged("it ends before all that its header counts");
    if (words_.size() != words)
      throw error(fmt::format("has {}, not {}", counted(std::ssize(words_), "word"), words));
  }

  std::string word(std::size_t at) const { return lowercase(words_[at].substr(0, 40)); }

  std::int64_t integer(std::size_t at, std::int64_t least = INT64_MIN + 1,
                       std::int64_t most = INT64_MAX) const {
    const std::optional<std::int64_t> number = parse_integer(words_[at]);
    if (!number || *number < least || *number > most)
      throw error(fmt::format("has '{}' for an integer from {} to {}", word(at), least, most));
    return *number;
  }

  double real(std::size_t at) {
    last_.add(words_[at]);
    const std::optional<Scalar> number =
        words_[at].find(',') == std::string_view::npos ? parse_text_number(words_[at]) : std::nullopt;
    if (!number || std::holds_alternative<Complex>(*number))
      throw error(fmt::format("has '{}' for a number", word(at)));
    return to_double(*number);
  }

  // Every writer ends the last line. Without that, its last number may have been longer.
  std::optional<std::string> doubt_of_end(std::string_view text) const {
    last_.require_whole(text);
    const std::string_view word = text.substr(text.find_last_of(" \t\r\n") + 1);
    const std::string_view line = trim(text.substr(text.find_last_of("\r\n") + 1));
    if (word.empty() || line.starts_with('%')) return std::nullopt;
    return fmt::format("no line end follows its last number, '{}', which may be cut short", word);
  }

  Error error(const std::string& problem) const {
    return damaged(fmt::format("line {} {}", number_, problem));
  }

 private:
  std::string_view rest_;
  std::vector<std::string_view> words_;
  std::int64_t number_ = 0;
  LastNumber last_;
  bool has_banner_ = false;
};

struct MarketKind {
  bool is_array;
  bool is_pattern;
  std::string symmetry;
};

template <class T>
T market_value(MarketLines& lines, std::size_t at) {
  if constexpr (std::is_same_v<T, Complex>) {
    return {lines.real(at), lines.real(at + 1)};
  } else if constexpr (std::is_same_v<T, double>) {
    return lines.real(at);
  } else {
    return lines.integer(at);
  }
}

template <class T>
T mirrored(T value, const std::string& symmetry) {
  if constexpr (std::is_same_v<T, Complex>) {
    if (symmetry == "hermitian") return {value.real(), 0 - value.imag()};
  }
  return symmetry == "skew-symmetric" ? T{} - value : value;
}

template <class T>
TensorView market_matrix(MarketLines& lines, const MarketKind& kind, std::string_view dtype) {
  lines.require(kind.is_array ? 2 : 3);
  const Shape shape{lines.integer(0, 0), lines.integer(1, 0)};
  const bool is_general = kind.symmetry == "general";
  if (!is_general && shape[0] != shape[1]) throw lines.error("gives a symmetric matrix that is not square");
  std::array<std::vector<std::int64_t>, 2> coordinates;
  std::vector<T> values;
  const std::size_t first = kind.is_array ? 0 : 2;
  const std::size_t words = first + (kind.is_pattern ? 0 : sizeof(T) / 8);
  const auto add = [&](std::int64_t row, std::int64_t column) {
    coordinates[0].push_back(row);
    coordinates[1].push_back(column);
    values.push_back(kind.is_pattern ? T(1) : market_value<T>(lines, first));
    if (is_general || row == column) return;
    coordinates[0].push_back(column);
    coordinates[1].push_back(row);
    values.push_back(mirrored(values.back(), kind.symmetry));
  };
  for (std::int64_t left = kind.is_array ? 0 : lines.integer(2, 0); left > 0; --left) {
    lines.require(words);
    add(lines.integer(0, 1, shape[0]) - 1, lines.integer(1, 1, shape[1]) - 1);
  }
  for (std::int64_t column = 0; kind.is_array && shape[0] != 0 && column < shape[1]; ++column) {
    for (std::int64_t row = is_general ? 0 : column + (kind.symmetry == "skew-symmetric" ? 1 : 0);
         row < shape[0]; ++row) {
      lines.require(words);
      add(row, column);
    }
  }
  if (lines.next()) throw lines.error("comes after all that the header counts");
  return coordinate_tensor(shape,
                           {view_of_items(coordinates[0], dtype_named("int64")),
                            view_of_items(coordinates[1], dtype_named("int64"))},
                           view_of_items(values, dtype_named(dtype)), Duplicates::Added);
}

FileContents list_market(const Bytes& file, Job& /*job*/) {
  at_most(kMaxMarketBytes, file.size(), "bytes of text");
  const std::string text = typed_text(file);
  MarketLines lines(text);
  lines.require(5);
  const auto one_of = [&](std::size_t at, const std::vector<std::string>& known) {
    if (std::ranges::count(known, lines.word(at)) == 0)
      throw lines.error(fmt::format("has '{}' for {}", lines.word(at), join(known, " or ")));
    return lines.word(at);
  };
  if (!lines.word(0).ends_with("%matrixmarket")) throw lines.error("does not start with %%MatrixMarket");
  one_of(1, {"matrix"});
  const bool is_array = one_of(2, {"coordinate", "array"}) == "array";
  const std::string field =
      one_of(3, {"real", "double", "complex", "integer", "unsigned-integer", "pattern"});
  const MarketKind kind{is_array, field == "pattern",
                        one_of(4, {"general", "symmetric", "skew-symmetric", "hermitian"})};
  const TensorView view = field == "complex"           ? market_matrix<Complex>(lines, kind, "complex128")
                          : field.ends_with("integer") ? market_matrix<std::int64_t>(lines, kind, "int64")
                                                       : market_matrix<double>(lines, kind, "float64");
  FileContents contents = FileContents::of(view);
  if (const std::optional<std::string> doubt = lines.doubt_of_end(text)) contents.note_unread(*doubt);
  return contents;
}

// Any real number is written with the digits of a float64, which is what a reader makes of it.
void append_market_value(std::string& text, const Scalar& value) {
  std::visit(
      [&]<class T>(const T& number) {
        if constexpr (std::is_same_v<T, Complex>) {
          fmt::format_to(std::back_inserter(text), "{} {}\n", number.real(), number.imag());
        } else {
          fmt::format_to(std::back_inserter(text), "{}\n", +number);
        }
      },
      value);
}

void write_market(const Saving& saving, Sink& sink) {
  const TensorView& view = saving.view;
  if (view.rank() != 2) {
    throw Error(ErrorKind::Usage, fmt::format("mtx holds a matrix, and this has rank {}", view.rank()),
                "give it two axes with a slice or [None], or save it as .npy");
  }
  const Shape shape = view.shape();
  const std::optional<StoredElements> stored = StoredElements::of(view);
  const std::optional<Condensed> part = stored ? std::optional(stored->condensed(0)) : std::nullopt;
  const Dtype& dtype = view.dtype();
  const std::string_view field = dtype.kind == NumberKind::Complex ? "complex"
                                 : !dtype.is_integer()             ? "real"
                                                                   : "integer";
  sink.write(fmt::format("%%MatrixMarket matrix {} {} general\n{} {}{}\n", part ? "coordinate" : "array",
                         field, shape[0], shape[1], part ? fmt::format(" {}", part->indices.size()) : ""));
  const TensorView values = part ? part->values : view.with(view.address(), {view.axes()[1], view.axes()[0]});
  std::size_t entry = 0;
  std::string text;
  saving.job.each_chunk(values, [&](auto chunk) {
    saving.job.checkpoint(0);
    text.clear();
    for (const auto value : chunk) {
      if (part) {
        const std::int64_t index = part->indices[entry++];
        fmt::format_to(std::back_inserter(text), "{} {} ", (index / shape[1]) + 1, (index % shape[1]) + 1);
      }
      append_market_value(text, to_scalar(dtype, value));
    }
    sink.write(text);
  });
}

}  // namespace

constinit const Format kMatrixMarketFormat{
    .name = "mtx",
    .extensions = {".mtx"},
    .recognizes = [](const Bytes& file, Job&) { return file.starts_with("%%MatrixMarket"); },
    .list = list_market,
    .has = [](const Dtype& dtype, const Shape&) { return dtype.name != "uint64"; },
    .write = write_market,
    .rank = 35,
};

}  // namespace tensorloupe
