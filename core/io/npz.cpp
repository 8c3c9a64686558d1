// A zip archive of .npy files.
#include <fmt/core.h>

#include "core/base/text.h"
#include "core/io/npy.h"
#include "core/io/zip.h"
#include "core/io/zip_writer.h"

namespace tensorloupe {
namespace {

constexpr std::string_view kSuffix = ".npy";

// Many other formats are zip archives too.
void require_arrays(ZipArchive& archive) {
  const std::vector<std::string>& names = archive.names();
  for (std::size_t member = 0; member < names.size(); ++member) {
    if (names[member].ends_with(kSuffix) || archive.head(member, npy::kMagic.size()).starts_with(npy::kMagic))
      return;
  }
  if (names.empty()) return;
  throw Error(
      ErrorKind::Unsupported,
      fmt::format("it is a zip archive, but no member has NumPy's magic string ({})", some_of(names, 4)),
      "unpack it, or load it with the program that wrote it and save its tensors as .npz");
}

FileContents list_npz(const Bytes& file, Job& job) {
  // Of several archives, NumPy reads the last.
  const std::vector<Bytes> archives = ZipArchive::split(file, job);
  const auto archive = std::make_shared<ZipArchive>(archives.back(), job);
  if (!ZipArchive::recognizes(file) && !archive->names().empty())
    throw damaged("it does not start as a zip archive does");
  require_arrays(*archive);
  FileContents contents;
  if (archives.size() > 1 || !ZipArchive::ends(file))
    contents.note_unread("it has bytes outside its archive, as after a second save into the same file");
  std::vector<Entry>& entries = contents.entries;
  for (std::size_t member = 0; member < archive->names().size(); ++member) {
    std::string name = archive->names()[member];
    if (name.ends_with('/')) continue;
    if (name.ends_with(kSuffix)) name.resize(name.size() - kSuffix.size());
    entries.push_back(
        {.name = name,
         .open = [archive, member,
                  &job](const Dtype* given) { return npy::open_member(*archive, member, given, job); },
         .outline =
             [archive, member, &job] {
               return npy::Header(archive->head(member, npy::kMaxHeaderBytes), job).outline();
             }});
  }
  return contents;
}

void write_npz_archive(const ArchiveSaving& saving, Sink& sink) {
  ZipWriter archive(sink, saving.compress);
  for (std::size_t position = 0; position < saving.members.size(); ++position) {
    const ArchiveSaving::Member& member = saving.members[position];
    auto [header, elements] = npy::contents_of({saving.open(position), *member.dtype, "", false, saving.job});
    archive.add(member.name + std::string(kSuffix), header, std::move(elements));
  }
  archive.finish();
}

}  // namespace

constinit const Format kNpzFormat{
    .name = "npz",
    .extensions = {".npz"},
    .recognizes = [](const Bytes& file, Job&) { return ZipArchive::recognizes(file); },
    .list = list_npz,
    .has = npy::has,
    .write = [](const Saving& saving, Sink& sink) { write_npz_archive(ArchiveSaving::of(saving), sink); },
    .write_archive = write_npz_archive,
    .is_archive = true,
    .keeps_order = true,
    .rank = 30,
};

}  // namespace tensorloupe
