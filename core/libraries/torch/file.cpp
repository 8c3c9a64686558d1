// What torch.save writes. In the pickle, a tensor is the call
//
//   torch._utils._rebuild_tensor_v2(storage, offset, sizes, strides, requires_grad, hooks[, flags])
//
// or _v3, with a dtype before the flags. A storage is the persistent id ("storage", class, key, device,
// length).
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
#include "core/tensor/packed.h"

namespace tensorloupe {
namespace {

using pickle::Node;
using Kind = Node::Kind;
using Storages = std::function<Bytes(const std::string& key)>;

constexpr std::string_view kLegacyMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
constexpr std::string_view kPickleName = "/data.pkl";

Error malformed() { return damaged("its pickle describes a tensor in a way that torch.save does not"); }

const Node& item(const Node& node, std::size_t index, Kind kind) {
  if (index >= node.items.size() || node.items[index]->kind != kind) throw malformed();
  return *node.items[index];
}

Shape lengths_in(const Node& tuple) {
  Shape lengths(at_most(kMaxRank, tuple.items.size(), "axes"));
  for (std::size_t i = 0; i < lengths.size(); ++i) lengths[i] = item(tuple, i, Kind::Integer).number;
  if (std::ranges::any_of(lengths, [](std::int64_t length) { return length < 0; })) throw malformed();
  return lengths;
}

struct Storage {
  explicit Storage(const Node& persistent) {
    const Node& id = item(persistent, 0, Kind::Sequence);
    key = item(id, 2, Kind::Text).text;
    if (id.items.size() > 5 && id.items[5]->kind != Kind::Other) throw malformed();

    using Row = std::pair<std::string_view, std::string_view>;
    constexpr auto kClasses = std::to_array<Row>({
        {"Float", "float32"},
        {"Double", "float64"},
        {"Half", "float16"},
        {"BFloat16", "bfloat16"},
        {"Long", "int64"},
        {"Int", "int32"},
        {"Short", "int16"},
        {"Char", "int8"},
        {"Byte", "uint8"},
        {"Bool", "bool"},
        {"ComplexFloat", "complex64"},
        {"ComplexDouble", "complex128"},
        {"QInt8", "int8"},
        {"QUInt8", "uint8"},
        {"QInt32", "int32"},
        {"Untyped", "uint8"},
    });
    const std::string& name = item(id, 1, Kind::Global).text;
    for (const auto& [kind, dtype_name] : kClasses) {
      if (name.ends_with(fmt::format(".{}Storage", kind))) dtype = &dtype_named(dtype_name);
    }
    if (dtype == nullptr) throw Error(ErrorKind::Unsupported, "cannot decode " + name, "save it as float32");
  }

  std::string key;
  const Dtype* dtype = nullptr;
};

// `arguments` are those of _rebuild_tensor, _v2 or _v3.
TensorView rebuilt(const Node& arguments, bool has_dtype, const Storages& storages) {
  const Storage storage(item(arguments, 0, Kind::Persistent));
  const std::string dtype_name = has_dtype ? item(arguments, 6, Kind::Global).text : "";
  const bool has_pairs = dtype_name == "torch.float4_e2m1fn_x2";
  const Dtype* const dtype =
      !has_dtype || has_pairs ? storage.dtype : find_dtype(dtype_name.substr(dtype_name.find('.') + 1));
  if (dtype == nullptr || dtype->block != nullptr)
    throw Error(ErrorKind::Unsupported, "cannot decode " + dtype_name, "save it as float32");

  const std::size_t flags = has_dtype ? 7 : 6;
  if (arguments.items.size() > flags && !arguments.items[flags]->pairs.empty()) {
    throw Error(ErrorKind::Unsupported,
                "it is a conjugate or negative view, whose stored values are not its own",
                "save t.resolve_conj().resolve_neg()");
  }
  const Shape shape = lengths_in(item(arguments, 2, Kind::Sequence));
  const Shape strides = lengths_in(item(arguments, 3, Kind::Sequence));
  if (shape.size() != strides.size()) throw malformed();
  const bool is_empty = std::ranges::count(shape, 0) != 0;
  const Bytes data =
      storages(storage.key)
          .from(is_empty ? 0 : checked_multiply(item(arguments, 1, Kind::Integer).number, dtype->byte_size));
  const TensorView view = data.checked(
      {data.memory(), data.range().begin, *dtype, strided_axes(shape, strides, dtype->byte_size)});
  return has_pairs && dtype->byte_size == 1 ? unpacked(view, dtype_named("float4_e2m1fn")) : view;
}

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
        if (part != nullptr && part->kind != Kind::Integer && part->kind != Kind::Text)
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
    if (!function.starts_with("torch._utils._rebuild_tensor")) {
      entries_.push_back(
          refused_entry(name, {ErrorKind::Unsupported, "it is no plain tensor, but made by " + function,
                               "save t.dequantize() or t.to_dense(), on the CPU"}));
      return;
    }
    entries_.push_back(
        {name, [graph = graph_, storages = storages_, &arguments, has_dtype = function.ends_with("_v3")](
                   const Dtype*) { return rebuilt(arguments, has_dtype, storages); }});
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
