#pragma once

#include "core/io/cursor.h"
#include "core/io/sink.h"
#include "core/scan/engine/byte_stream.h"

namespace tensorloupe {

// One tensor in a file. It lives no longer than the Job with which the file was listed.
struct Entry {
  std::string name;  // Empty where the format has no names.

  // `given` is the user's dtype, or null. It counts only where the file names none that we know.
  std::function<TensorView(const Dtype* given)> open;

  std::string note;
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

struct Format {
  std::string_view name;
  std::array<std::string_view, 3> aliases;
  std::array<std::string_view, 3> extensions;

  // Whether a file of an unknown name is of this format. Null if nothing in the file can tell.
  bool (*recognizes)(const Bytes& file, Job& job) = nullptr;

  // Null if the format is only written. Throws unless the file is whole.
  std::vector<Entry> (*list)(const Bytes& file, Job& job) = nullptr;

  // Both null if the format is only read.
  bool (*has)(const Dtype& dtype, const Shape& shape) = nullptr;
  void (*write)(const Saving& saving, Sink& sink) = nullptr;

  bool is_archive = false;
  bool needs_extension = false;  // Raw bytes could pass `recognizes` by chance.

  // Formats are asked to recognise a file from the lowest up. Of those with one extension, the lowest is
  // written.
  int rank = 0;
};

// The formats that belong to no one library. core/adapters/file_formats.h has them all.
extern const Format kCsvFormat, kNpyFormat, kNpzFormat, kRawFormat, kSafetensorsFormat;

// What formats share.

void write_all(ByteStream elements, Sink& sink);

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

// An entry that throws `reason` when it is opened.
Entry refused_entry(std::string name, const Error& reason);

}  // namespace tensorloupe
