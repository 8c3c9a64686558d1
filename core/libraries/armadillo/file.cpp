// What save() writes by default: a line such as ARMA_MAT_BIN_FN008, a line of lengths, and the elements
// column by column. A sparse matrix has the count of its entries for a third length; after its values come
// their rows, and where each column starts.
#include <fmt/core.h>

#include "core/base/text.h"
#include "core/libraries/armadillo/library.h"
#include "core/scan/sparse/sparse_layouts.h"

namespace tensorloupe {
namespace {

bool is_armadillo_file(const Bytes& file, Job& /*job*/) {
  return file.starts_with("ARMA_MAT_BIN_") || file.starts_with("ARMA_CUB_BIN_") ||
         file.starts_with("ARMA_SPM_BIN_");
}

std::string text_up_to(Cursor& cursor, char end) {
  std::string text;
  for (char next = 0; (next = static_cast<char>(cursor.byte())) != end; text += next)
    at_most(24, text.size(), "letters in a word");
  return text;
}

const Dtype& armadillo_dtype(const std::string& code) {
  const char* const kind = code.starts_with("FN")   ? "float"
                           : code.starts_with("FC") ? "complex"
                           : code.starts_with("IS") ? "int"
                                                    : "uint";
  const Dtype* const dtype =
      code.size() == 5 ? find_dtype(fmt::format("{}{}", kind, 8 * parse_integer(code.substr(2)).value_or(0)))
                       : nullptr;
  if (dtype == nullptr) throw damaged(fmt::format("its element type '{}' is not known", code));
  return *dtype;
}

TensorView armadillo_sparse(const Bytes& data, const Dtype& dtype, const Shape& lengths) {
  const std::int64_t count = lengths[2];
  const TensorView values = data.tensor(dtype, {count});
  const Bytes rows = data.from(values.byte_count());
  const std::int64_t starts = checked_add(lengths[1], 1);
  // Only the file's size tells how wide the build's indices are.
  const Dtype& word =
      dtype_named(rows.size() == checked_multiply(checked_add(count, starts), 4) ? "uint32" : "uint64");
  const TensorView indices = rows.tensor(word, {count});
  return compressed_tensor({{lengths[0], lengths[1]},
                            rows.from(indices.byte_count()).whole_tensor(word, {starts}),
                            indices,
                            values,
                            true});
}

FileContents list_armadillo_file(const Bytes& file, Job& job) {
  if (!is_armadillo_file(file, job))
    throw damaged("it does not start as a matrix or a cube in arma_binary does");
  Cursor cursor(file, job);
  const std::string kind = text_up_to(cursor, '\n');
  const Dtype& dtype = armadillo_dtype(kind.substr(kind.rfind('_') + 1));
  Shape lengths(kind.starts_with("ARMA_MAT") ? 2 : 3);
  for (std::int64_t& length : lengths) {
    length = parse_integer(text_up_to(cursor, &length == &lengths.back() ? '\n' : ' ')).value_or(-1);
    if (length < 0) throw damaged("its second line is not made of lengths");
  }
  const Bytes data = file.from(cursor.position());
  if (kind.starts_with("ARMA_SPM")) return FileContents::of(armadillo_sparse(data, dtype, lengths));
  const TensorView view = data.tensor(dtype, lengths, Order::F);
  FileContents contents = FileContents::of(view);
  contents.note_bytes_after(data.size() - view.byte_count(), "the matrix");
  return contents;
}

}  // namespace

constinit const Format kArmadilloFormat{.name = "armadillo",
                                        .extensions = {".arma"},
                                        .recognizes = is_armadillo_file,
                                        .list = list_armadillo_file,
                                        .rank = 36};

}  // namespace tensorloupe
