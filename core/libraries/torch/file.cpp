// What torch.save writes: a pickle, whose tensors rebuilt.h describes, and their storages.
//
// From 1.6 the file is a zip archive of X/data.pkl, X/data/KEY and X/byteorder. Before, and still on request,
// it is five pickles (magic, version, system, the object, the keys), and then each storage after a u64
// length. TorchScript adds X/constants.pkl and X/constants/KEY, which hold the weights of a frozen module.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_set>

#include "core/dtype/codes.h"
#include "core/io/format.h"
#include "core/io/pickle.h"
#include "core/io/zip.h"
#include "core/libraries/torch/library.h"
#include "core/libraries/torch/rebuilt.h"

namespace tensorloupe {
namespace {

using pickle::Node;
using Kind = Node::Kind;
using torch::item, torch::malformed, torch::Storage, torch::Storages;

constexpr std::string_view kLegacyMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
constexpr std::string_view kPickleName = "/data.pkl";

constexpr std::string_view kRebuild = "torch._utils._rebuild_";

bool is_numpy_array(const Node& node) {
  return node.kind == Kind::Call && node.function->text.starts_with("numpy.") &&
         (node.function->text.ends_with("._reconstruct") || node.function->text.ends_with("._frombuffer"));
}

// The tensors, and whatever leads to one. A checkpoint may hold any amount of other things.
std::unordered_set<const Node*> leading_to_tensors(const pickle::Graph& graph) {
  std::vector<std::pair<const Node*, const Node*>> holders;
  std::vector<const Node*> found;
  for (const Node& node : graph.nodes) {
    if (is_numpy_array(node) ||
        (node.kind == Kind::Call && (node.function->text.starts_with(kRebuild) ||
                                     node.function->text.starts_with("torch._tensor._rebuild"))))
      found.push_back(&node);
    for (const auto& parts : {node.items, node.pairs, std::vector{node.arguments, node.state}}) {
      for (const Node* part : parts) {
        if (part != nullptr && part->kind != Kind::Integer && part->kind != Kind::Real &&
            part->kind != Kind::Text)
          holders.emplace_back(part, &node);
      }
    }
  }
  std::ranges::sort(holders);
  std::unordered_set<const Node*> all(found.begin(), found.end());
  while (!found.empty()) {
    const Node* const part = found.back();
    found.pop_back();
    for (const auto& [held, holder] :
         std::ranges::equal_range(holders, part, {}, [](const auto& pair) { return pair.first; })) {
      if (all.insert(holder).second) found.push_back(holder);
    }
  }
  return all;
}

// Finds the tensors in containers and objects, and names each by the keys, attributes and positions that lead
// to it.
class Search {
 public:
  Search(std::shared_ptr<const pickle::Graph> graph, Storages storages)
      : graph_(std::move(graph)), storages_(std::move(storages)), wanted_(leading_to_tensors(*graph_)) {}

  std::vector<Entry> run(const std::string& name) && {
    visit(graph_->root, name);
    return std::move(entries_);
  }

 private:
  static constexpr std::uint64_t kMaxDepth = 128;
  static constexpr std::uint64_t kMaxVisits = 32 * kMaxEntries;

  static std::string joined(const std::string& name, const std::string& part) {
    return name.empty() ? part : name + "." + part;
  }

  // With `is_state`, the keys are attributes. Those of a torch.nn.Module are named as in its state_dict.
  void visit(const Node* node, const std::string& name, bool is_state = false) {
    at_most(kMaxVisits, ++visits_, "objects in its pickle");
    if (!wanted_.contains(node) || std::ranges::count(path_, node) != 0) return;
    at_most(kMaxNameLength, name.size(), "bytes in a name");
    path_.push_back(node);
    at_most(kMaxDepth, path_.size(), "levels of nesting");

    if (node->kind == Kind::Call) visit_call(*node, name);
    for (std::size_t i = 0; i < node->items.size(); ++i)
      visit(node->items[i], is_state && node->items.size() == 2 && !node->items[i]->pairs.empty()
                                ? name
                                : joined(name, std::to_string(i)));
    for (std::size_t i = 0; i < node->pairs.size(); i += 2) {
      const Node& key = *node->pairs[i];
      const bool is_table =
          is_state && (key.text == "_parameters" || key.text == "_buffers" || key.text == "_modules");
      const std::string part = key.kind == Kind::Text      ? key.text
                               : key.kind == Kind::Integer ? std::to_string(key.number)
                                                           : fmt::format("item{}", i / 2);
      visit(&key, joined(name, fmt::format("key{}", i / 2)));
      visit(node->pairs[i + 1], is_table ? name : joined(name, part));
    }
    // Objects may refer to each other in any way, so each is entered once.
    if (wanted_.contains(node->state) && entered_.insert(node).second) visit(node->state, name, true);
    path_.pop_back();
  }

  void visit_call(const Node& call, const std::string& name) {
    const std::string& function = call.function->text;
    const Node& arguments = *call.arguments;
    if (function.starts_with("torch._tensor._rebuild_from_type"))
      return add(item(arguments, 0, Kind::Global).text, item(arguments, 2, Kind::Sequence), name);
    if (function.starts_with(std::string(kRebuild) + "parameter"))
      return visit(&item(arguments, 0, Kind::Call), name);
    if (function.starts_with(kRebuild) || is_numpy_array(call)) return add(function, arguments, name);
    // A named tuple's arguments are its items. A torch.return_types, a deque or a set takes them as one.
    const auto is_wanted = [&](const Node* part) { return wanted_.contains(part); };
    const auto first = std::ranges::find_if(arguments.items, is_wanted);
    const bool is_one =
        std::ranges::count_if(arguments.items, is_wanted) == 1 &&
        (function.starts_with("torch.return_types.") || function.starts_with("collections.") ||
         function.ends_with("._reconstructor") || function.ends_with("set"));
    visit(is_one ? *first : &arguments, name);
  }

  void add(const std::string& function, const Node& arguments, const std::string& name) {
    at_most(kMaxEntries, entries_.size() + 1, "tensors");
    at_most(kMaxHeaderBytes, name_bytes_ += name.size() + function.size(), "bytes of names");
    if (function.starts_with("numpy.")) {
      entries_.push_back(refused_entry(name, {ErrorKind::Unsupported, "it is a NumPy array inside the pickle",
                                              "save torch.from_numpy() of it"}));
      return;
    }
    entries_.push_back({name, [graph = graph_, storages = storages_, &arguments, function](const Dtype*) {
                          return torch::rebuilt(function, arguments, storages);
                        }});
  }

  std::shared_ptr<const pickle::Graph> graph_;
  Storages storages_;
  std::unordered_set<const Node*> wanted_;
  std::unordered_set<const Node*> entered_;
  std::vector<Entry> entries_;
  std::vector<const Node*> path_;
  std::uint64_t visits_ = 0;
  std::uint64_t name_bytes_ = 0;
};

std::optional<std::string> folder_of(const ZipArchive& archive) {
  for (const std::string& name : archive.names()) {
    if (name.ends_with(kPickleName) && name.find('/') == name.size() - kPickleName.size())
      return name.substr(0, name.find('/'));
  }
  return std::nullopt;
}

std::vector<Entry> list_zipped(const Bytes& file, Job& job) {
  const auto archive = std::make_shared<ZipArchive>(file, job);
  const std::optional<std::string> folder = folder_of(*archive);
  if (!folder) throw damaged("its archive has no data.pkl");
  const auto member = [archive, prefix = *folder](const std::string& name) {
    if (const auto found = archive->find(prefix + name)) return *found;
    throw damaged(fmt::format("its archive has no {}{}", prefix, name));
  };
  const std::optional<std::size_t> order = archive->find(*folder + "/byteorder");
  const auto byte_order =
      order && archive->head(*order, 8).text() == "big" ? std::endian::big : std::endian::little;

  // torch.load does not verify checksums, and torch.save may be told to leave them out.
  const auto search = [&](const std::string& part, const std::string& name) {
    Cursor cursor(archive->contents(member(part + ".pkl"), false), job);
    return Search(std::make_shared<pickle::Graph>(pickle::parse(cursor)),
                  [=](const std::string& key) {
                    return archive->contents(member(part + "/" + key), false).in_order(byte_order);
                  })
        .run(name);
  };
  std::vector<Entry> entries = search("/data", "");
  if (archive->find(*folder + "/constants.pkl"))
    std::ranges::move(search("/constants", "constants"), std::back_inserter(entries));
  return entries;
}

std::vector<Entry> list_legacy(const Bytes& file, Job& job) {
  Cursor cursor(file, job);
  for (int skipped = 0; skipped < 3; ++skipped) pickle::parse(cursor);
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
  return Search(graph,
                [storages](const std::string& key) {
                  if (!storages->contains(key)) throw malformed();
                  return storages->at(key);
                })
      .run("");
}

// The magic number follows the protocol, and from protocol 4 a frame.
bool is_legacy(const Bytes& file) {
  if (file.starts_with("L119547037146038801333356L\n")) return true;  // In protocol 1.
  return file.starts_with("\x80") &&
         file.part(0, std::min<std::int64_t>(file.size(), 32)).text().find(kLegacyMagic) != std::string::npos;
}

std::vector<Entry> list(const Bytes& file, Job& job) {
  if (is_legacy(file)) return list_legacy(file, job);
  if (!ZipArchive::recognizes(file)) throw damaged("it starts as no file of torch.save does");
  return list_zipped(file, job);
}

void require_pickle(const Bytes& file, Job& job) {
  if (!folder_of(ZipArchive(file, job))) throw malformed();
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
    .is_archive = true,
    .keeps_order = true,
    .rank = 20,
};

}  // namespace tensorloupe
