// A line for each row of the last axis, or for each element of a vector, as from numpy.savetxt. A number has
// the fewest digits that give it back as a float32, or as a float64 if it is one.
#include <fmt/format.h>

#include "core/io/format.h"

namespace tensorloupe {
namespace {

void append_real(std::string& text, double value, const Dtype& dtype) {
  if (std::isnan(value)) {
    text += "nan";
  } else if (dtype.digits == Digits::Double) {
    fmt::format_to(std::back_inserter(text), "{}", value);
  } else {
    fmt::format_to(std::back_inserter(text), "{}", static_cast<float>(value));
  }
}

void append(std::string& text, const Scalar& value, const Dtype& dtype) {
  if (const auto* complex = std::get_if<Complex>(&value)) {
    append_real(text, complex->real(), dtype);
    if (!std::signbit(complex->imag()) || std::isnan(complex->imag())) text += '+';
    append_real(text, complex->imag(), dtype);
    text += 'j';
  } else if (const auto* real = std::get_if<double>(&value)) {
    append_real(text, *real, dtype);
  } else if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    text += std::to_string(*integer);
  } else {
    text += std::to_string(static_cast<std::uint64_t>(to_integer(value)));
  }
}

void write_csv(const Saving& saving, Sink& sink) {
  const TensorView& view = saving.view;
  const std::int64_t columns = view.rank() < 2 ? 1 : view.axes().back().length;
  std::int64_t count = 0;
  std::string text;
  saving.job.each_chunk(view, [&](auto values) {
    saving.job.checkpoint(0);
    text.clear();
    for (const auto value : values) {
      append(text, to_scalar(view.dtype(), value), view.dtype());
      text += ++count % columns == 0 ? '\n' : ',';
    }
    sink.write(text);
  });
}

}  // namespace

constinit const Format kCsvFormat{
    .name = "csv",
    .extensions = {".csv"},
    .list = list_text_table,
    .has = [](const Dtype&, const Shape&) { return true; },
    .write = write_csv,
    .rank = 110,
};

}  // namespace tensorloupe
