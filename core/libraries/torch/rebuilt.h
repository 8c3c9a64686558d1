// In the pickle of torch.save, a tensor is the call
//
//   torch._utils._rebuild_tensor_v2(storage, offset, sizes, strides, requires_grad, hooks[, flags])
//
// or _v3, with a dtype before the flags. A storage is the persistent id ("storage", class, key, device,
// length).
// Sparse and quantized tensors have calls of their own.
#pragma once

#include <functional>

#include "core/io/format.h"
#include "core/io/pickle.h"

namespace tensorloupe::torch {

using Storages = std::function<Bytes(const std::string& key)>;

Error malformed();

// Throws unless that item is there, and of that kind.
const pickle::Node& item(const pickle::Node& node, std::size_t index, pickle::Node::Kind kind);

Shape lengths_in(const pickle::Node& tuple);

struct Storage {
  explicit Storage(const pickle::Node& persistent);

  // Throws if the file has another number than the pickle says.
  Bytes bytes(const Storages& storages) const;

  std::string key;
  const Dtype* dtype = nullptr;
  std::int64_t length = 0;
};

// For one that was saved without a tensor.
TensorView whole_storage(const pickle::Node& persistent, const Storages& storages);

// What the call of `function` makes.
TensorView rebuilt(const std::string& function, const pickle::Node& arguments, const Storages& storages);

// Adds the tensors and arrays in the pickle's containers and objects. Each is named by the keys, attributes
// and positions that lead to it, after `name`.
void search_pickle(std::shared_ptr<const pickle::Graph> graph, Storages storages, const std::string& name,
                   FileContents& contents, Job& job);

// The folder that torch.distributed.checkpoint writes, with each tensor put together from its pieces. Absent
// for any other folder.
std::optional<FileContents> list_distributed_checkpoint(const Path& folder, Job& job);

}  // namespace tensorloupe::torch
