// A zip archive of .npy files.
#include <fmt/core.h>

#include "core/base/text.h"
#include "core/io/npy.h"
#include "core/io/zip.h"
#include "core/io/zip_writer.h"
#include "core/scan/engine/edge_items.h"
#include "core/scan/sparse/scipy_layouts.h"
#include "core/scan/sparse/sparse_layouts.h"

namespace tensorloupe {
namespace {

constexpr std::string_view kSuffix = ".npy";

TensorView open_member(ZipArchive& archive, std::size_t member, const Dtype* given, Job& job) {
  // The header first, so that no more is unpacked than it accounts for.
  const npy::Header header(archive.head(member, npy::kMaxHeaderBytes), job);
  if (archive.size_of(member) != static_cast<std::uint64_t>(header.file_size())) {
    throw damaged(fmt::format("its header describes {} bytes, and the archive has {} for it",
                              header.file_size(), archive.size_of(member)));
  }
  return header.view_in(archive.contents(member, true), given);
}

// What scipy.sparse.save_npz writes. The member `format` is three letters.
TensorView open_sparse(ZipArchive& archive, Job& job) {
  const auto position = [&](const std::string& name) {
    const std::optional<std::size_t> member = archive.find(name + std::string(kSuffix));
    if (!member) throw damaged(fmt::format("as a matrix of SciPy, it lacks '{}'", name));
    return *member;
  };
  const auto array = [&](const std::string& name) {
    return open_member(archive, position(name), nullptr, job);
  };
  const std::string format = archive.head(position("format"), npy::kMaxHeaderBytes).text();
  const TensorView lengths = array("shape");
  if (!lengths.dtype().is_integer()) throw damaged("its shape is not made of integers");
  at_most(kMaxRank, lengths.element_count(), "axes");
  Shape shape;
  for (const Scalar& length : read_all_items(lengths).values)
    shape.push_back(static_cast<std::int64_t>(std::min(widest(length).real(), 0x1p62L)));
  return scipy_tensor(format.substr(format.rfind('\n') + 1, 8), shape, array, [&] {
    return archive.find("coords.npy") ? coordinates_in(array("coords"))
                                      : std::vector{array("row"), array("col")};
  });
}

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
    entries.push_back({.name = name,
                       .open = [archive, member, &job](
                                   const Dtype* given) { return open_member(*archive, member, given, job); },
                       .outline =
                           [archive, member, &job] {
                             return npy::Header(archive->head(member, npy::kMaxHeaderBytes), job).outline();
                           }});
  }
  if (archive->find("format.npy") && archive->find("shape.npy") && archive->find("data.npy"))
    contents.whole = Entry{.open = [archive, &job](const Dtype*) { return open_sparse(*archive, job); }};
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
