#pragma once

#include "core/io/format.h"
#include "core/libraries/torch/rebuilt.h"

namespace tensorloupe::torch {

// Adds the tensors and arrays in the pickle's containers and objects. Each is named by the keys, attributes
// and positions that lead to it, after `name`.
void search_pickle(std::shared_ptr<const pickle::Graph> graph, Storages storages, const std::string& name,
                   FileContents& contents, Job& job);

}  // namespace tensorloupe::torch
