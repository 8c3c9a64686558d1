#pragma once

#include "core/io/format.h"

// Files as a whole: which format, which entry, and saving.
namespace tensorloupe {

std::span<const Format* const> all_formats();
std::string format_names(bool must_write);

// By its name or an alias, in any letter case.
const Format& format_named(std::string_view name);

// --format and --raw.
struct ReadOptions {
  const Format* format = nullptr;
  bool is_raw = false;
};

struct TensorFile : FileContents {
  Path path;
  const Format* format = nullptr;
  std::vector<Path> parts;  // The files that have the entries.
  std::optional<Error>
      other_format;  // If it is taken for raw bytes, and looks like a format that we do not read.

  // Without a name, the whole, or the only entry. Throws, and lists them, if that leaves a choice.
  const Entry& entry(const std::optional<std::string>& name) const;

  TensorView open(const Entry& entry, const Dtype* given) const;
  Outline outline(const Entry& entry) const;
  std::string note(const Entry& entry) const;

  // Of an error from those, without the names of the file and the entry.
  std::string own_cause(const Entry& entry, const Error& error) const;
};

// Those with the path's extension.
std::vector<const Format*> formats_of(const Path& path);

// With a null `format`, the extension decides, or else the contents. A file that nothing claims is raw.
TensorFile read_tensor_file(const Path& path, const Format* format, Job& job);

// PATH or PATH#entry, as typed. A '#' that is part of an existing file's name starts no entry.
struct Location {
  Path path;
  std::optional<std::string> entry;
};
Location location_to_read(std::string_view typed);

// The same for a file that may not exist yet. With a null `format`, the extension decides.
struct Destination : Location {
  const Format* format;

  void check_compression(bool is_wanted) const;
};
Destination location_to_write(std::string_view typed, const Format* format);

// `dtype` if the format has it, and else the nearest that it has and that loses nothing. Throws if none does.
const Dtype& dtype_to_save(const Format& format, const Dtype& dtype, const Shape& shape);

// For what lies in a folder beside its checkpoint. False only if it plainly has none: a configuration, a
// vocabulary, a picture, or a folder of those. The files that are `opened` do not count.
bool may_hold_tensors(const Path& path, const std::set<Path>& opened, Job& job);

}  // namespace tensorloupe
