#pragma once

#include <map>
#include <set>

#include "core/base/unchecked.h"
#include "core/io/cursor.h"
#include "core/io/sink.h"
#include "core/scan/engine/byte_stream.h"

namespace tensorloupe {

// What a file's header says of a tensor.
struct Outline {
  std::string_view dtype;
  Shape shape;
  std::int64_t stored_bytes = 0;
  std::string scheme;  // Of a quantized tensor, such as "q4_K" or "gptq-int4/128".

  static Outline of(const TensorView& view);

  std::int64_t element_count() const;
  std::string_view stored_as() const { return scheme.empty() ? dtype : scheme; }
};

inline double bits_per_element(std::int64_t bytes, std::int64_t elements) {
  return elements == 0 ? 0 : 8 * static_cast<double>(bytes) / static_cast<double>(elements);
}

// One tensor in a file. It lives no longer than the Job with which the file was listed.
struct Entry {
  std::string name;  // Empty where the format has no names.

  // `given` is the user's dtype, or null. It counts only where the file names none that we know.
  std::function<TensorView(const Dtype* given)> open;

  std::string note;

  // Set where `open` reads more than headers, or refuses what they describe.
  std::function<Outline()> outline;

  bool has_parts = false;  // It is a quantized weight, which is stored as several entries.
};

using Metadata = std::map<std::string, std::string>;

// What a file holds.
struct FileContents {
  // Which part this is, of a checkpoint that is split into NAME-00001-of-00003 and so on.
  struct Split {
    std::int64_t number;  // From 1.
    std::int64_t count;
    std::optional<std::int64_t> tensor_count;  // Of all the parts.
  };

  std::vector<Entry> entries;

  // What the entries make up. It is not listed, and stands for the file where no entry is named.
  std::optional<Entry> whole;

  Unchecked unchecked;  // What may hold numbers, and is no entry.
  std::vector<std::string> remarks;
  Metadata metadata;
  std::set<std::string> other_data;  // What else a conversion leaves behind, such as "the graph".
  std::set<std::string> data_files;  // Those beside it, or in its folder, that have its entries.
  std::optional<Split> split;

  // Of a file that has one tensor, with no name.
  static FileContents of(const TensorView& view);

  // Adds to `unchecked`, and to the note of an entry that stands for the file.
  void note_unread(const std::string& reason);
  void note_bytes_after(std::int64_t count, std::string_view last_part);
};

// A tensor on its way into a file.
struct Saving {
  const TensorView& view;
  const Dtype& dtype;  // One that the format has.
  std::string name;
  bool compress;
  Job& job;

  ByteStream elements() const { return {view, {.dtype = &dtype, .is_packed = true}, job}; }
};

// Tensors on their way into one archive. `open` gives the one at a position, of that dtype and shape.
struct ArchiveSaving {
  struct Member {
    std::string name;
    const Dtype* dtype;
    Shape shape;
  };
  std::vector<Member> members;
  std::function<TensorView(std::size_t)> open;
  bool compress;
  Job& job;
  Metadata metadata;

  static ArchiveSaving of(const Saving& saving);
};

// What a file that a converter has made from another checkpoint says of its model.
struct ConvertedModel {
  std::string architecture;
  std::map<std::string, Shape, std::less<>> numbers;  // By their keys. A list has one for each layer.
  std::string_view table;                             // The text of the format's ConversionTable.
};

struct Format {
  std::string_view name;
  std::array<std::string_view, 3> aliases;
  std::array<std::string_view, 3> extensions;

  // Whether a file of an unknown name is of this format. Null if nothing in the file can tell.
  bool (*recognizes)(const Bytes& file, Job& job) = nullptr;

  // Throws unless the file is whole.
  FileContents (*list)(const Bytes& file, Job& job) = nullptr;

  // Absent unless the folder is one checkpoint in a layout of the format's own.
  std::optional<FileContents> (*list_folder)(const Path& folder, Job& job) = nullptr;

  // Both null if the format is only read.
  bool (*has)(const Dtype& dtype, const Shape& shape) = nullptr;
  void (*write)(const Saving& saving, Sink& sink) = nullptr;

  void (*write_archive)(const ArchiveSaving& saving, Sink& sink) = nullptr;

  ConvertedModel (*conversion)(const Bytes& first_part, Job& job) = nullptr;

  bool is_archive = false;
  bool has_metadata = false;
  bool may_have_parts = false;   // Quantizers store a weight's codes and scales as entries of it.
  bool keeps_order = false;      // Its entries lie in the order in which their writer added them.
  bool needs_extension = false;  // Raw bytes could pass `recognizes` by chance.

  // Formats are asked to recognise a file from the lowest up. Of those with one extension, the lowest is
  // written.
  int rank = 0;
};

// The formats that belong to no one library. core/files/file_formats.h has them all.
extern const Format kCsvFormat, kMatrixMarketFormat, kNpyFormat, kNpzFormat, kRawFormat, kSafetensorsFormat,
    kTextFormat;

// What formats share.

// `watch` sees each part too, from any thread and in any order.
void write_all(ByteStream elements, Sink& sink, const ByteStream::Take& watch = nullptr);

// A `recognizes` for a format that has no magic number, but whose `list` checks every byte's place.
template <auto list>
bool parses(const Bytes& file, Job& job) {
  try {
    list(file, job);
    return true;
  } catch (const Error&) {
    return false;
  }
}

// The entry whose bytes start `data`. With a null `dtype` it needs the user's, and `code` names the file's.
// Otherwise this throws if the bytes are too few, or with `is_whole` too many.
Entry entry_in(std::string name, const Bytes& data, const Dtype* dtype, const std::string& code,
               const Shape& shape, bool is_whole);

void require_distinct_names(const std::vector<Entry>& entries);

// An entry that throws `reason` when it is opened.
Entry refused_entry(std::string name, const Error& reason);

// Why the file cannot be read, if it is of a known format that we do not read.
std::optional<Error> other_format_error(const Path& path, const Bytes& file);

// Numbers in rows, as numpy.savetxt, pandas, a spreadsheet or a person writes them. docs/files.md has the
// rules.
FileContents list_text_table(const Bytes& file, Job& job);

}  // namespace tensorloupe
