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
    entries.push_back({name, [archive, member, &job](const Dtype* given) {
                         return open_member(*archive, member, given, job);
                       }});
  }
  return entries;
}

void write(const Saving& saving, Sink& sink) {
  npy::Contents contents = npy::contents_of(saving);
  std::span<const std::byte> header = std::as_bytes(std::span(contents.header));
  write_zip(sink, saving.name + std::string(kSuffix),
            checked_add(std::ssize(header), contents.elements.size()), saving.compress,
            [&] { return header.empty() ? contents.elements.next() : std::exchange(header, {}); });
}

}  // namespace

constinit const Format kNpzFormat{
    .name = "npz",
    .extensions = {".npz"},
    .recognizes = [](const Bytes& file, Job&) { return ZipArchive::recognizes(file); },
    .list = list,
    .has = npy::has,
    .write = write,
    .is_archive = true,
    .rank = 30,
};

}  // namespace tensorloupe
