#include <cstring>

#include "core/compute/matrix_kernel.h"
#include "core/compute/quantized.h"
#include "core/tensor/view_options.h"

namespace tensorloupe::compute {
namespace {

class FieldsInColumns final : public MatrixKernel {
 public:
  FieldsInColumns(const TensorView& words, int bits)
      : MatrixKernel(1), words_(words), bits_(bits), reader_(reader_of(words)) {}

  void compute_box(Span rows, Span columns, std::byte* values) override {
    const std::int64_t first = rows.first * bits_ / 32;
    const auto* const words = reinterpret_cast<const std::uint32_t*>(
        reader_.read(box_of(words_, {first, divide_up(rows.end() * bits_, 32) - first}, columns)).data());
    auto* codes = reinterpret_cast<std::uint8_t*>(values);
    for (std::int64_t row = rows.first; row < rows.end(); ++row, codes += columns.count) {
      const std::uint32_t* const low = words + (((row * bits_ / 32) - first) * columns.count);
      kernels::cut_words(low, low + columns.count, static_cast<int>(row * bits_ % 32), bits_,
                         std::span(codes, columns.count));
    }
  }

 private:
  const TensorView& words_;
  int bits_;
  BlockReader reader_;
};

// Eight codes take whole bytes, so it works on such octets.
class FieldsInRows final : public MatrixKernel {
 public:
  FieldsInRows(const TensorView& bytes, const BitFields& fields)
      : MatrixKernel(1), bytes_(bytes), fields_(fields), reader_(reader_of(bytes)) {}

  void compute_box(Span rows, Span columns, std::byte* values) override {
    const Span octets{columns.first / 8, divide_up(columns.end(), 8) - (columns.first / 8)};
    const std::int64_t first = octets.first * fields_.bits;
    const std::int64_t width = std::min(octets.count * fields_.bits, bytes_.axes()[1].length - first);
    const std::byte* stored = reader_.read(box_of(bytes_, rows, {first, width})).data();
    if (8 * octets.count == columns.count) return spread(stored, rows.count * octets.count, values);
    padded_.resize(octets.count * fields_.bits);
    codes_.resize(8 * octets.count);
    for (std::int64_t row = 0; row < rows.count; ++row, stored += width, values += columns.count) {
      std::copy_n(stored, width, padded_.begin());
      spread(padded_.data(), octets.count, codes_.data());
      std::copy_n(&codes_[columns.first % 8], columns.count, values);
    }
  }

 private:
  void spread(const std::byte* stored, std::int64_t octets, std::byte* codes) const {
    const int bits = fields_.bits;
    if (bits == 4) {
      return kernels::spread_nibbles(reinterpret_cast<const std::uint8_t*>(stored), fields_.order,
                                     std::span(reinterpret_cast<std::uint8_t*>(codes), 8 * octets));
    }
    // Each step moves the upper half of every part of the word up to its own place.
    const auto halves = [](std::uint64_t word, int used, int room, std::uint64_t parts) {
      const std::uint64_t low = ((std::uint64_t{1} << used) - 1) * parts;
      return (word & low) | (((word >> used) & low) << room);
    };
    for (std::int64_t i = 0; i < octets; ++i) {
      std::uint64_t word = 0;
      const std::int64_t left = (octets - i) * bits;
      left >= 8 ? std::memcpy(&word, stored + (i * bits), 8) : std::memcpy(&word, stored + (i * bits), left);
      word =
          halves(halves(halves(word, 4 * bits, 32, 1), 2 * bits, 16, 0x100000001), bits, 8, 0x1000100010001);
      std::memcpy(codes + (8 * i), &word, 8);
    }
  }

  const TensorView& bytes_;
  BitFields fields_;
  BlockReader reader_;
  std::vector<std::byte> padded_;
  std::vector<std::byte> codes_;
};

}  // namespace

TensorView unpack(const TensorView& words, const BitFields& fields) {
  const Dtype& byte = dtype_named("uint8");
  Shape shape = words.shape();
  shape[fields.axis] = fields.length;
  return computed({{fields.axis == 0 ? words : reinterpret(words, {.dtype = &byte})},
                   &byte,
                   shape,
                   [fields](const Inputs& inputs) -> std::unique_ptr<Kernel> {
                     if (fields.axis == 0)
                       return std::make_unique<FieldsInColumns>(inputs.front(), fields.bits);
                     return std::make_unique<FieldsInRows>(inputs.front(), fields);
                   }});
}

}  // namespace tensorloupe::compute
