// What torch.save writes: a pickle, whose tensors rebuilt.h describes, and their storages.
//
// From 1.6 the file is a zip archive of X/data.pkl, X/data/KEY and X/byteorder. Before, and still on request,
// it is five pickles (magic, version, system, the object, the keys), and then each storage after a u64
// length. TorchScript adds X/constants.pkl and X/constants/KEY, which hold the weights of a frozen module.
// A shard of torch.distributed.checkpoint is many such archives, one after another.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "core/io/format.h"
#include "core/io/pickle.h"
#include "core/io/zip.h"
#include "core/libraries/torch/library.h"
#include "core/libraries/torch/rebuilt.h"

namespace tensorloupe {
namespace {

using pickle::Node;
using Kind = Node::Kind;
using torch::item, torch::malformed, torch::Storage;

constexpr std::string_view kLegacyMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
constexpr std::string_view kPickleName = "/data.pkl";
constexpr std::int64_t kNewestVersion = 10;
constexpr std::int64_t kLegacyVersion = 1001;

std::optional<std::string> folder_of(const ZipArchive& archive) {
  for (const std::string& name : archive.names()) {
    if (name.ends_with(kPickleName) && name.find('/') == name.size() - kPickleName.size())
      return name.substr(0, name.find('/'));
  }
  return std::nullopt;
}

void add_archive(const Bytes& file, const std::string& name, FileContents& contents, Job& job) {
  const auto archive = std::make_shared<ZipArchive>(file, job);
  const std::optional<std::string> folder = folder_of(*archive);
  if (!folder) throw damaged("its archive has no data.pkl");
  for (const std::string& each : archive->names()) {
    if (!each.starts_with(*folder + "/"))
      throw damaged(fmt::format("its archive has {}, which is not in the folder {}", each, *folder));
  }
  const auto member = [archive, prefix = *folder](const std::string& rest) {
    if (const auto found = archive->find(prefix + rest)) return *found;
    throw damaged(fmt::format("its archive has no {}{}", prefix, rest));
  };
  // torch.load does not verify checksums, and torch.save may be told to leave them out.
  const auto word_in = [&](const std::string& rest) {
    constexpr std::uint64_t kLongestWord = 64;
    at_most(kLongestWord, archive->size_of(member(rest)), "bytes in " + rest.substr(1));
    return std::string(trim(archive->contents(member(rest), false).text()));
  };
  const auto has = [&](const std::string& rest) { return archive->find(*folder + rest).has_value(); };
  const std::string order = has("/byteorder") ? word_in("/byteorder") : "little";
  if (order != "little" && order != "big")
    throw damaged(fmt::format("its byte order, '{}', is not known", order));
  const auto byte_order = order == "big" ? std::endian::big : std::endian::little;

  const auto search = [&](const std::string& part, const std::string& start) {
    const std::size_t pickle = member(part + ".pkl");
    Cursor cursor(archive->contents(pickle, false), job);
    torch::search_pickle(
        std::make_shared<pickle::Graph>(pickle::parse(cursor)),
        [=](const std::string& key) {
          return archive->contents(member(part + "/" + key), false).in_order(byte_order);
        },
        start, contents, job);
    if (archive->has_checksum(pickle) && !attempt([&] { archive->contents(pickle, true); }))
      contents.note_unread("its pickle does not match its checksum, so names and shapes may be wrong");
  };
  search("/data", name);
  if (has("/constants.pkl")) {
    search("/constants", name.empty() ? "constants" : name + ".constants");
    contents.other_data.insert("the code");
  }
  const std::string version = word_in(has("/.data/version") ? "/.data/version" : "/version");
  if (const std::int64_t number = parse_integer(version).value_or(0); number < 1 || number > kNewestVersion)
    throw damaged(fmt::format("its version, '{}', is not known", version));
}

FileContents list_zipped(const Bytes& file, Job& job) {
  const std::vector<Bytes> archives = ZipArchive::split(file, job);
  FileContents contents;
  for (std::size_t i = 0; i < archives.size(); ++i)
    add_archive(archives[i], archives.size() == 1 ? "" : std::to_string(i), contents, job);
  if (archives.size() > 1) {
    contents.remarks.push_back(fmt::format(
        "it is {} files of torch.save in a row, as a .distcp shard is; they are numbered, and each may be "
        "only a piece of a tensor. A folder of shards opens with names and whole tensors",
        archives.size()));
  }
  if (!ZipArchive::ends(archives.front()))
    contents.note_unread("it has bytes outside its archive, as when a second save into it was cut short");
  return contents;
}

FileContents list_legacy(const Bytes& file, Job& job) {
  Cursor cursor(file, job);
  pickle::parse(cursor);
  if (const std::int64_t version = pickle::parse(cursor).root->number; version != kLegacyVersion)
    throw damaged(fmt::format("its version, {}, is not known", version));
  pickle::parse(cursor);
  const auto graph = std::make_shared<pickle::Graph>(pickle::parse(cursor));
  std::map<std::string, const Dtype*> dtypes;
  for (const Node& node : graph->nodes) {
    if (node.kind != Kind::Persistent || item(item(node, 0, Kind::Sequence), 0, Kind::Text).text != "storage")
      continue;
    const Storage storage(node);
    dtypes.emplace(storage.key, storage.dtype);
  }
  const auto storages = std::make_shared<std::map<std::string, Bytes>>();
  const pickle::Graph keys = pickle::parse(cursor);
  for (const Node* key : keys.root->items) {
    if (!dtypes.contains(key->text)) throw malformed();
    storages->emplace(key->text,
                      cursor.take(checked_multiply(cursor.signed_word(8), dtypes[key->text]->byte_size)));
  }
  FileContents contents;
  torch::search_pickle(
      graph,
      [storages](const std::string& key) {
        if (!storages->contains(key)) throw malformed();
        return storages->at(key);
      },
      "", contents, job);
  contents.note_bytes_after(file.size() - cursor.position(), "its last storage");
  return contents;
}

// The magic number follows the protocol, and from protocol 4 a frame.
bool is_legacy(const Bytes& file) {
  if (file.starts_with("L119547037146038801333356L\n")) return true;  // In protocol 1.
  return file.starts_with("\x80") &&
         file.part(0, std::min<std::int64_t>(file.size(), 32)).text().find(kLegacyMagic) != std::string::npos;
}

FileContents list(const Bytes& file, Job& job) {
  if (is_legacy(file)) return list_legacy(file, job);
  if (!ZipArchive::recognizes(file)) throw damaged("it starts as no file of torch.save does");
  return list_zipped(file, job);
}

void require_pickle(const Bytes& file, Job& job) {
  if (!folder_of(ZipArchive(ZipArchive::split(file, job).back(), job))) throw malformed();
}

}  // namespace

constinit const Format kTorchFormat{
    .name = "torch",
    .aliases = {"pt", "pytorch"},
    .extensions = {".pt", ".pth", ".ckpt"},
    .recognizes =
        [](const Bytes& file, Job& job) {
          return is_legacy(file) || (ZipArchive::recognizes(file) && parses<require_pickle>(file, job));
        },
    .list = list,
    .list_folder = torch::list_distributed_checkpoint,
    .is_archive = true,
    .may_have_parts = true,
    .keeps_order = true,
    .rank = 20,
};

}  // namespace tensorloupe
