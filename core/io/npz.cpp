// A zip archive of .npy files.
#include <fmt/core.h>

#include "core/io/npy.h"
#include "core/io/zip.h"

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

std::vector<Entry> list(const Bytes& file, Job& job) {
  const auto archive = std::make_shared<ZipArchive>(file, job);
  std::vector<Entry> entries;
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
  return entries;
}

void write_archive(const ArchiveSaving& saving, Sink& sink) {
  std::vector<std::string> names;
  names.reserve(saving.members.size());
  for (const ArchiveSaving::Member& member : saving.members)
    names.push_back(member.name + std::string(kSuffix));
  write_zip(sink, names, saving.compress, [&](std::size_t position) {
    const std::shared_ptr<npy::Contents> contents(new npy::Contents(
        npy::contents_of({saving.open(position), *saving.members[position].dtype, "", false, saving.job})));
    std::span<const std::byte> header = std::as_bytes(std::span(contents->header));
    return ZipMember{checked_add(std::ssize(header), contents->elements.size()),
                     [contents, header]() mutable {
                       return header.empty() ? contents->elements.next() : std::exchange(header, {});
                     }};
  });
}

}  // namespace

constinit const Format kNpzFormat{
    .name = "npz",
    .extensions = {".npz"},
    .recognizes = [](const Bytes& file, Job&) { return ZipArchive::recognizes(file); },
    .list = list,
    .has = npy::has,
    .write = [](const Saving& saving, Sink& sink) { write_archive(ArchiveSaving::of(saving), sink); },
    .write_archive = write_archive,
    .is_archive = true,
    .keeps_order = true,
    .rank = 30,
};

}  // namespace tensorloupe
