// The file .metadata is the pickle of an object with these attributes, checked against PyTorch 2.14:
//
//   state_dict_metadata  {name: (size, chunks: [(offsets, sizes)])}; an item that is no tensor has neither
//   storage_data         {(fqn, offset): (relative_path, offset, length)}
//
// Each such range of a .distcp shard is a file of torch.save. Megatron adds common.pt, for what is not
// sharded.

#include <fmt/core.h>

#include <algorithm>

#include "core/io/tiles.h"
#include "core/libraries/torch/library.h"
#include "core/libraries/torch/rebuilt.h"

namespace tensorloupe::torch {
namespace {

using pickle::Node;
using Kind = Node::Kind;

Error strange_metadata() { return damaged("it describes a checkpoint in a way that PyTorch does not"); }

// Null if the object lacks it, or if it is None.
const Node* attribute(const Node& object, std::string_view name) {
  for (std::size_t i = 0; object.state != nullptr && i < object.state->pairs.size(); i += 2) {
    const Node* const value = object.state->pairs[i + 1];
    if (object.state->pairs[i]->text == name)
      return value->kind == Kind::Other && value->pairs.empty() ? nullptr : value;
  }
  return nullptr;
}

const Node& required(const Node& object, std::string_view name, Kind kind) {
  const Node* const value = attribute(object, name);
  if (value == nullptr || value->kind != kind) throw strange_metadata();
  return *value;
}

// Of a torch.Size.
Shape lengths_of(const Node& size) {
  return lengths_in(size.kind == Kind::Call ? item(*size.arguments, 0, Kind::Sequence) : size);
}

struct StoredPiece {
  std::string file;
  std::int64_t offset;
  std::int64_t length;
  bool is_transformed;
};

// They are opened as they are needed, as there may be more than a process can hold open.
class Shards {
 public:
  Shards(Bytes metadata, Job& job) : metadata_(std::move(metadata)), job_(job) {}

  FileContents read(const StoredPiece& piece) {
    constexpr std::size_t kMostOpenFiles = 64;
    if (piece.is_transformed) {
      throw Error(ErrorKind::Unsupported, "it is compressed, or changed by another extension",
                  "save it without extensions");
    }
    if (!files_.contains(piece.file)) {
      if (files_.size() == kMostOpenFiles) files_.clear();
      files_.emplace(piece.file, open_file(path_beside(metadata_, piece.file)));
    }
    try {
      return kTorchFormat.list(files_.at(piece.file).part(piece.offset, piece.length), job_);
    } catch (const Error& error) {
      throw error.within(piece.file);
    }
  }

  TensorView tensor(const StoredPiece& piece) {
    const FileContents contents = read(piece);
    if (contents.entries.size() != 1 || !contents.entries.front().name.empty() || !contents.unchecked.empty())
      throw damaged(fmt::format("{} does not have one tensor at offset {}", piece.file, piece.offset));
    return contents.entries.front().open(nullptr);
  }

 private:
  Bytes metadata_;
  Job& job_;
  std::map<std::string, Bytes> files_;
};

struct Chunk {
  Shape start;
  Shape shape;
  StoredPiece piece;
};

Entry joined_entry(const std::string& name, const Shape& shape, std::vector<Chunk> pieces,
                   const std::shared_ptr<Shards>& shards) {
  const auto chunks = std::make_shared<const std::vector<Chunk>>(std::move(pieces));
  const auto open = [=](const Dtype*) {
    std::vector<Tile> tiles;
    for (const Chunk& chunk : *chunks) {
      if (tiles.emplace_back(Tile{chunk.start, shards->tensor(chunk.piece), chunk.piece.file}).view.shape() !=
          chunk.shape)
        throw damaged(
            fmt::format("its piece in {} has another shape than .metadata gives", chunk.piece.file));
    }
    return tiled_view(shape, std::move(tiles));
  };
  const auto outline = [=] {
    const TensorView first = shards->tensor(chunks->front().piece);
    return Outline::of(first.with(first.address(), packed_axes(shape, first.dtype().byte_size, Order::C)));
  };
  return {.name = name, .open = open, .outline = outline};
}

// Adds what an item holds, or why it cannot be read.
void add_item(const std::string& name, const std::function<FileContents()>& read, FileContents& whole) {
  try {
    FileContents part = read();
    for (Entry& entry : part.entries) {
      entry.name = entry.name.empty() ? name : name + "." + entry.name;
      whole.entries.push_back(std::move(entry));
    }
    for (const Unchecked::Group& group : part.unchecked.groups())
      whole.unchecked.add(group.reason, name, group.count);
    whole.other_data.merge(part.other_data);
    if (part.entries.empty()) whole.other_data.insert("the Python values that are no tensors");
  } catch (const Error& error) {
    whole.unchecked.add(error.cause(), name);
  }
}

FileContents list_items(const Bytes& metadata, Job& job) {
  Cursor cursor(metadata, job);
  const pickle::Graph graph = pickle::parse(cursor);
  FileContents contents;
  std::map<std::pair<std::string_view, Shape>, StoredPiece> pieces;
  const std::vector<const Node*>& places = required(*graph.root, "storage_data", Kind::Other).pairs;
  for (std::size_t i = 0; i < places.size(); i += 2) {
    const Node* const start = attribute(*places[i], "offset");
    const Node& place = *places[i + 1];
    const StoredPiece piece{required(place, "relative_path", Kind::Text).text,
                            required(place, "offset", Kind::Integer).number,
                            required(place, "length", Kind::Integer).number,
                            attribute(place, "transform_descriptors") != nullptr};
    pieces.insert_or_assign(
        {required(*places[i], "fqn", Kind::Text).text, start != nullptr ? lengths_of(*start) : Shape()},
        piece);
    contents.data_files.insert(piece.file);
  }
  const auto piece_at = [&](const std::string& name, const Shape& start) {
    const auto found = pieces.find({name, start});
    if (found == pieces.end()) throw damaged(fmt::format("it gives no place for a piece of '{}'", name));
    return found->second;
  };

  const auto shards = std::make_shared<Shards>(metadata, job);
  const std::vector<const Node*>& items = required(*graph.root, "state_dict_metadata", Kind::Other).pairs;
  for (std::size_t i = 0; i < items.size(); i += 2) {
    job.checkpoint(0);
    at_most(kMaxEntries, contents.entries.size() + 1, "tensors");
    const std::string& name = items[i]->text;
    const Node* const size = attribute(*items[i + 1], "size");
    if (size == nullptr) {
      add_item(name, [&] { return shards->read(piece_at(name, {})); }, contents);
      continue;
    }
    std::vector<Chunk> chunks;
    for (const Node* chunk : required(*items[i + 1], "chunks", Kind::Sequence).items) {
      const Shape start = lengths_of(required(*chunk, "offsets", Kind::Call));
      chunks.push_back({start, lengths_of(required(*chunk, "sizes", Kind::Call)), piece_at(name, start)});
    }
    if (chunks.empty()) throw strange_metadata();
    contents.entries.push_back(joined_entry(name, lengths_of(*size), std::move(chunks), shards));
  }
  return contents;
}

}  // namespace

std::optional<FileContents> list_distributed_checkpoint(const Path& folder, Job& job) {
  const Path path = folder / ".metadata";
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  const Bytes metadata = open_file(path);
  const std::string head = metadata.part(0, std::min<std::int64_t>(metadata.size(), 128)).text();
  if (!head.starts_with('\x80') || head.find("checkpoint.metadata") == std::string::npos) return std::nullopt;
  FileContents contents;
  try {
    contents = list_items(metadata, job);
  } catch (const Error& error) {
    throw error.within("cannot read " + path.string());
  }
  if (const Path common = folder / "common.pt"; std::filesystem::exists(common, ignored)) {
    contents.data_files.insert(common.filename());
    add_item("common", [&] { return kTorchFormat.list(open_file(common), job); }, contents);
  }
  return contents;
}

}  // namespace tensorloupe::torch
