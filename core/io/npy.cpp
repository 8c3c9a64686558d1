// The magic, two bytes of version, the header's length in 2 bytes (4 from version 2), and the header: a
// Python literal such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }. The elements follow.
#include "core/io/npy.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/base/text.h"

namespace tensorloupe {
namespace npy {
namespace {

// Without the byte order: "f4". Empty if NumPy lacks the dtype.
std::string type_code(const Dtype& dtype) {
  constexpr std::string_view kLetters = "biufc";  // By NumberKind.
  const bool is_native =
      dtype.is_integer() ? dtype.bits == 0
                         : dtype.format == &kFloat32 || dtype.format == &kFloat64 || dtype.name == "float16";
  if (!is_native || dtype.block != nullptr) return "";
  return kLetters.at(static_cast<std::size_t>(dtype.kind)) + std::to_string(dtype.byte_size);
}

// The few forms of literal that a header of numbers has. None nests, so nothing here recurses.
class Literal {
 public:
  explicit Literal(std::string_view text) : rest_(text) {}

  bool take(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) throw unexpected();
  }

  // Calls `item` for each one up to `closer`. Returns whether a comma follows each.
  bool items(std::string_view closer, const std::function<void()>& item) {
    while (!take(closer)) {
      item();
      if (take(",")) continue;
      expect(closer);
      return false;
    }
    return true;
  }

  std::string string() {
    const std::string_view quote = take("'") ? "'" : "\"";
    if (quote != "'") expect(quote);
    std::string text(rest_.substr(0, rest_.find(quote)));
    rest_.remove_prefix(text.size());
    expect(quote);
    return text;
  }

  bool boolean() {
    if (take("True")) return true;
    expect("False");
    return false;
  }

  std::int64_t length() {
    rest_ = trim(rest_);
    const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    const std::optional<std::int64_t> number = parse_integer(digits);
    if (!number) throw unexpected();
    rest_.remove_prefix(digits.size());
    take("L");  // From Python 2.
    return *number;
  }

  bool is_at_end() const { return trim(rest_).empty(); }

  Error unexpected() const {
    return damaged(rest_.empty()
                       ? "its header ends too soon"
                       : fmt::format("its header makes no sense at '{}'", trim(rest_).substr(0, 24)));
  }

 private:
  std::string_view rest_;
};

Error no_numbers(std::string_view what) {
  return {ErrorKind::Unsupported, fmt::format("it holds {}, not plain numbers", what),
          "save a numeric array, such as a.astype('float32')"};
}

}  // namespace

const Dtype* dtype_of_code(std::string_view code) {
  for (const Dtype& dtype : all_dtypes()) {
    if (!code.empty() && type_code(dtype) == code) return &dtype;
  }
  return nullptr;
}

Header::Header(const Bytes& start, Job& job) {
  if (!start.starts_with(kMagic)) throw damaged("it does not start with NumPy's magic string");
  Cursor cursor(start, job);
  cursor.take(kMagic.size());
  const std::uint8_t major = cursor.byte();
  const std::uint8_t minor = cursor.byte();
  if (major < 1 || major > 3 || minor != 0)
    throw damaged(fmt::format("its version, {}.{}, is not known", major, minor));
  const std::uint64_t length = cursor.word(major == 1 ? 2 : 4);
  const std::string text =
      cursor.take(at_most(kMaxHeaderBytes - cursor.position(), length, "bytes of header")).text();
  data_offset_ = cursor.position();

  Literal literal(text);
  std::set<std::string> keys;
  literal.expect("{");
  literal.items("}", [&] {
    const std::string key = literal.string();
    literal.expect(":");
    if (!keys.insert(key).second) throw damaged(fmt::format("its header has '{}' twice", key));
    if (key == "descr") {
      if (literal.take("[") || literal.take("(")) throw no_numbers("records");
      take_descr(literal.string());
    } else if (key == "fortran_order") {
      order_ = literal.boolean() ? Order::F : Order::C;
    } else if (key == "shape") {
      literal.expect("(");
      if (!literal.items(")", [&] { shape_.push_back(literal.length()); }) && shape_.size() == 1)
        throw damaged("its shape is no tuple");
      at_most(kMaxRank, shape_.size(), "axes");
    } else {
      throw damaged(fmt::format("its header has the unknown key '{}'", key.substr(0, 24)));
    }
  });
  if (!literal.is_at_end()) throw literal.unexpected();
  if (keys.size() != 3) throw damaged("its header lacks descr, fortran_order or shape");
}

void Header::take_descr(const std::string& descr) {
  descr_ = descr.substr(0, 24);
  const std::string code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  if (descr.starts_with('>')) byte_order_ = std::endian::big;
  dtype_ = dtype_of_code(code);
  const bool is_anonymous = code == "V1" || code == "V2" || code == "f1";
  if (code.starts_with('O')) throw no_numbers("pickled Python objects");
  if (code == "f12" || code == "f16" || code == "c24" || code == "c32") {
    throw Error(ErrorKind::Unsupported,
                "it holds long doubles, whose format depends on the machine that wrote them",
                code.starts_with('f') ? "save a.astype('float64')" : "save a.astype('complex128')");
  }
  if (dtype_ == nullptr && !is_anonymous) throw no_numbers(fmt::format("items of type '{}'", descr_));
  item_size_ = dtype_ != nullptr ? dtype_->byte_size : code.back() - '0';
}

std::int64_t Header::file_size() const {
  std::int64_t size = item_size_;
  for (const std::int64_t length : shape_) size = checked_multiply(size, length);
  return checked_add(data_offset_, size);
}

const Dtype& Header::dtype_or(const Dtype* given) const {
  const Dtype* const dtype = dtype_ != nullptr ? dtype_ : given;
  if (dtype == nullptr || dtype->byte_size != item_size_) {
    throw Error(
        ErrorKind::Unsupported, fmt::format("'{}' does not say which of ml_dtypes' types it holds", descr_),
        item_size_ == 2 ? "give --dtype bfloat16" : "give a --dtype of one byte, such as float8_e4m3fn");
  }
  return *dtype;
}

Outline Header::outline() const { return {dtype_or(nullptr).name, shape_, file_size() - data_offset_}; }

TensorView Header::view_in(const Bytes& file, const Dtype* given) const {
  const Dtype& dtype = dtype_or(given);
  const Bytes data = file.from(data_offset_).in_order(byte_order_);
  return data.checked({data.memory(), data.range().begin, dtype, packed_axes(shape_, item_size_, order_)});
}

TensorView open_member(ZipArchive& archive, std::size_t member, const Dtype* given, Job& job) {
  // The header first, so that no more is unpacked than it accounts for.
  const Header header(archive.head(member, kMaxHeaderBytes), job);
  if (archive.size_of(member) != static_cast<std::uint64_t>(header.file_size())) {
    throw damaged(fmt::format("its header describes {} bytes, and the archive has {} for it",
                              header.file_size(), archive.size_of(member)));
  }
  return header.view_in(archive.contents(member, true), given);
}

bool has(const Dtype& dtype, const Shape& /*shape*/) { return !type_code(dtype).empty(); }

Contents contents_of(const Saving& saving) {
  const TensorView& view = saving.view;
  const bool is_fortran = view.order_of_copy() == Order::F;
  const std::string lengths = list_text(view.shape());
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': {}, 'shape': ({}{}), }}",
                                 saving.dtype.byte_size == 1 ? '|' : '<', type_code(saving.dtype),
                                 is_fortran ? "True" : "False", lengths.substr(1, lengths.size() - 2),
                                 view.rank() == 1 ? "," : "");
  // The elements start at a multiple of 64.
  const std::size_t prefix = kMagic.size() + 4;
  text.append(63 - ((prefix + text.size()) % 64), ' ') += '\n';
  const std::string sizes{1, 0, static_cast<char>(text.size() % 256), static_cast<char>(text.size() / 256)};
  return {std::string(kMagic) + sizes + text,
          ByteStream(is_fortran ? flattened(view) : view, {&saving.dtype}, saving.job)};
}

}  // namespace npy

namespace {

FileContents list_npy(const Bytes& file, Job& job) {
  const npy::Header header(file, job);
  FileContents contents{
      .entries = {Entry{.open = [=](const Dtype* given) { return header.view_in(file, given); }}}};
  contents.note_bytes_after(file.size() - header.file_size(), "the array");
  return contents;
}

void write_npy(const Saving& saving, Sink& sink) {
  npy::Contents contents = npy::contents_of(saving);
  sink.write(contents.header);
  write_all(std::move(contents.elements), sink);
}

}  // namespace

constinit const Format kNpyFormat{
    .name = "npy",
    .extensions = {".npy"},
    .recognizes = [](const Bytes& file, Job&) { return file.starts_with(npy::kMagic); },
    .list = list_npy,
    .has = npy::has,
    .write = write_npy,
    .rank = 10,
};

}  // namespace tensorloupe
