#pragma once

#include "core/io/format.h"
#include "core/io/zip.h"

// NumPy's .npy, which is also what an .npz holds.
namespace tensorloupe::npy {

inline constexpr std::string_view kMagic = "\x93NUMPY";

// No header is longer, with its prefix.
inline constexpr std::int64_t kMaxHeaderBytes = 1 << 16;

// The dtype of a code such as "f4", which has no byte order. Null if it is none of NumPy's that we read.
const Dtype* dtype_of_code(std::string_view code);

class Header {
 public:
  // `start` need hold no more of the file than the header.
  Header(const Bytes& start, Job& job);

  // How long the file is, by this header.
  std::int64_t file_size() const;

  Outline outline() const;
  TensorView view_in(const Bytes& file, const Dtype* given) const;

 private:
  void take_descr(const std::string& descr);
  const Dtype& dtype_or(const Dtype* given) const;

  std::int64_t data_offset_ = 0;
  std::string descr_;
  const Dtype* dtype_ = nullptr;  // Null for ml_dtypes' types, which are saved as anonymous bytes.
  std::int64_t item_size_ = 0;
  std::endian byte_order_ = std::endian::little;
  Order order_ = Order::C;
  Shape shape_;
};

TensorView open_member(ZipArchive& archive, std::size_t member, const Dtype* given, Job& job);

bool has(const Dtype& dtype, const Shape& shape);

// A file to be written. A column-major tensor stays column-major, as under numpy.save.
struct Contents {
  std::string header;
  ByteStream elements;
};
Contents contents_of(const Saving& saving);

}  // namespace tensorloupe::npy
