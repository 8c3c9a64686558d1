// Matrix Market, as scipy.io.mmwrite and Eigen's saveMarket write it:
//
//   %%MatrixMarket matrix coordinate|array FIELD SYMMETRY
//   rows columns entries   an array has no count of entries
//   row column value       counted from 1; an array has only the values, column by column
//
// All but a general matrix store one triangle.
#include <fmt/format.h>

#include "core/base/large_vector.h"
#include "core/base/text.h"
#include "core/io/format.h"
#include "core/io/text_number.h"
#include "core/io/text_windows.h"
#include "core/scan/sparse/condensed.h"
#include "core/scan/sparse/sparse_layouts.h"
#include "core/tensor/layout.h"

namespace tensorloupe {
namespace {

constexpr std::uint64_t kMaxMarketBytes = 1 << 30;

Error ends_early() { return damaged("it ends before all that its header counts"); }

class MarketLines {
 public:
  // After so many lines.
  MarketLines(std::string_view text, std::int64_t before)
      : rest_(text), number_(before), has_banner_(before != 0) {}

  std::string_view rest() const { return rest_; }
  std::int64_t number() const { return number_; }
  LastNumber& last() { return last_; }

  // False at the end. Only the first line may start with %.
  bool next() {
    for (words_.clear(); words_.empty() && !rest_.empty(); ++number_) {
      std::string_view line = trim(take_line(rest_));
      if (has_banner_ && line.starts_with('%')) continue;
      while (!line.empty()) {
        words_.emplace_back(line.begin(),
                            std::ranges::find_if(line, [](char c) { return c == ' ' || c == '\t'; }));
        line = trim(line.substr(words_.back().size()));
      }
    }
    has_banner_ = true;
    return !words_.empty();
  }

  // The short way, for a line of two indices and a real number with single blanks. False if it takes `next`.
  bool take_usual(const Shape& shape, std::int64_t& row, std::int64_t& column, double& value) {
    std::string_view after = rest_;
    std::string_view line = take_line(after);
    if (take_number(line, ' ', row).empty() || take_number(line, ' ', column).empty()) return false;
    const std::string_view text = take_number(line, '\0', value);
    if (text.empty() || row < 1 || row > shape[0] || column < 1 || column > shape[1]) return false;
    last_.add(text);
    rest_ = after;
    ++number_;
    return true;
  }

  void require(std::size_t words) {
    if (!next()) throw ends_early();
    require_words(words);
  }

  void require_words(std::size_t words) const {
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

  Error error(const std::string& problem) const {
    return damaged(fmt::format("line {} {}", number_, problem));
  }

 private:
  std::string_view rest_;
  std::vector<std::string_view> words_;
  std::int64_t number_;
  LastNumber last_;
  bool has_banner_;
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

// The entries of some lines. An array has no indices.
template <class T>
struct MarketPart {
  std::vector<std::int64_t> indices;
  std::vector<T> values;
  std::int64_t count = 0;  // Without the mirrored ones.
  std::int64_t line_count = 0;
  LastNumber last;
};

template <class T>
MarketPart<T> market_part(MarketLines lines, const MarketKind& kind, const Shape& shape, std::int64_t most) {
  MarketPart<T> part;
  const std::string_view text = lines.rest();
  const std::int64_t before = lines.number();
  const std::size_t first = kind.is_array ? 0 : 2;
  const bool is_general = kind.symmetry == "general";
  for (;; ++part.count) {
    std::int64_t row = 1;
    std::int64_t column = 1;
    T value(1);
    bool is_usual = false;
    if constexpr (std::is_same_v<T, double>)
      is_usual = !kind.is_array && !kind.is_pattern && lines.take_usual(shape, row, column, value);
    if (!is_usual && !lines.next()) break;
    if (part.count == most) throw lines.error("comes after all that the header counts");
    if (!is_usual) {
      lines.require_words(first + (kind.is_pattern ? 0 : sizeof(T) / 8));
      row = kind.is_array ? 1 : lines.integer(0, 1, shape[0]);
      column = kind.is_array ? 1 : lines.integer(1, 1, shape[1]);
      value = kind.is_pattern ? T(1) : market_value<T>(lines, first);
    }
    --row;
    --column;
    part.values.push_back(value);
    if (!kind.is_array) part.indices.push_back((row * shape[1]) + column);
    if (is_general || row == column) continue;
    part.indices.push_back((column * shape[1]) + row);
    part.values.push_back(mirrored(part.values.back(), kind.symmetry));
  }
  lines.last().close(text);
  part.last = lines.last();
  part.line_count = lines.number() - before;
  return part;
}

// One of the lists of all the parts, which lose it.
template <class Part, class T>
TensorView joined_list(std::vector<Part>& parts, std::vector<T> Part::* list, const Dtype& dtype) {
  std::size_t count = 0;
  for (const Part& part : parts) count += (part.*list).size();
  auto bytes = with_room<std::byte>(count * sizeof(T));

  for (Part& part : parts) {
    const std::vector<T> own = std::exchange(part.*list, {});
    const std::span more = std::as_bytes(std::span(own));
    bytes.insert(bytes.end(), more.begin(), more.end());
  }
  return view_of_bytes(std::move(bytes), dtype);
}

// `triangle` has the columns from the diagonal down, or from below it.
template <class T>
TensorView from_triangle(const TensorView& triangle, std::int64_t side, const std::string& symmetry) {
  const std::vector<std::byte> stored = bytes_in_c_order(triangle);
  const auto* next = reinterpret_cast<const T*>(stored.data());
  std::vector<T> all(side * side);
  for (std::int64_t column = 0; column < side; ++column) {
    for (std::int64_t row = column + (symmetry == "skew-symmetric" ? 1 : 0); row < side; ++row, ++next) {
      all[(row * side) + column] = mirrored(*next, symmetry);
      all[(column * side) + row] = *next;
    }
  }
  return view_of_items(all, triangle.dtype());
}

// `lines` are those of the header, in that window.
template <class T>
TensorView market_matrix(const TextWindows& text, std::int64_t window, MarketLines& lines,
                         const MarketKind& kind, const Dtype& dtype, Job& job) {
  lines.require_words(kind.is_array ? 2 : 3);
  const Shape shape{lines.integer(0, 0), lines.integer(1, 0)};
  const bool is_general = kind.symmetry == "general";
  if (!is_general && shape[0] != shape[1]) throw lines.error("gives a symmetric matrix that is not square");
  const std::int64_t size = checked_multiply(shape[0], shape[1]);
  std::int64_t left = !kind.is_array ? lines.integer(2, 0)
                      : is_general
                          ? size
                          : ((size - shape[0]) / 2) + (kind.symmetry == "skew-symmetric" ? 0 : shape[0]);

  // A window does not know what comes before it. One that fails, or has too much, is read again for its
  // error.
  std::vector<MarketPart<T>> parts(text.count());
  const auto part_of = [&](std::int64_t number, std::string_view own, std::int64_t before,
                           std::int64_t most) {
    return market_part<T>({number == window ? lines.rest() : own, before}, kind, shape, most);
  };
  text.each(window, job, [&](std::int64_t number, std::string_view own) {
    if (!attempt([&] { parts[number] = part_of(number, own, 1, left); })) parts[number].count = -1;
  });
  LastNumber last;
  for (std::int64_t number = window, before = lines.number(); number < text.count(); ++number) {
    MarketPart<T>& part = parts[number];
    if (part.count < 0 || part.count > left) part = part_of(number, text.text(number), before, left);
    before += part.line_count;
    left -= part.count;
    last.append(part.last);
  }
  if (left != 0) throw ends_early();
  last.require_whole();

  const TensorView values = joined_list(parts, &MarketPart<T>::values, dtype);
  const TensorView flat =
      !kind.is_array
          ? coordinate_tensor({size}, {joined_list(parts, &MarketPart<T>::indices, dtype_named("int64"))},
                              values, Duplicates::Added)
      : is_general ? values
                   : from_triangle<T>(values, shape[0], kind.symmetry);
  return flat.with(flat.address(), packed_axes(shape, dtype.byte_size, kind.is_array ? Order::F : Order::C));
}

// Every writer ends the last line. Without that, its last number may have been longer.
std::optional<std::string> doubt_of_end(std::string_view text) {
  const std::string_view word = text.substr(text.find_last_of(" \t\r\n") + 1);
  const std::string_view line = trim(text.substr(text.find_last_of("\r\n") + 1));
  if (word.empty() || line.starts_with('%')) return std::nullopt;
  return fmt::format("no line end follows its last number, '{}', which may be cut short", word);
}

FileContents list_market(const Bytes& file, Job& job) {
  const TextWindows text(file, kMaxMarketBytes);
  std::int64_t window = 0;
  std::string head = text.text(window);
  MarketLines lines(head, 0);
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
  while (!lines.next()) {
    if (++window == text.count()) throw ends_early();
    head = text.text(window);
    lines = MarketLines(head, lines.number());
  }
  const bool is_integer = field.ends_with("integer");
  const auto read = field == "complex" ? market_matrix<Complex>
                    : is_integer       ? market_matrix<std::int64_t>
                                       : market_matrix<double>;
  const Dtype& dtype = dtype_named(field == "complex" ? "complex128" : is_integer ? "int64" : "float64");
  FileContents contents = FileContents::of(read(text, window, lines, kind, dtype, job));
  if (const std::optional<std::string> doubt = doubt_of_end(text.text(text.count() - 1)))
    contents.note_unread(*doubt);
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
  const TensorView values = part ? part->values : transpose_of(view);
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
