#pragma once

#include <functional>
#include <string>
#include <vector>

// What the names of a model's tensors say.
namespace tensorloupe::checkpoint {

// The positions of `count` names, in the order in which a usual model runs: embeddings, the layers by their
// numbers, the head; and in a layer, attention before the rest. Names with the same first parts stay
// together.
std::vector<std::size_t> model_order(std::size_t count,
                                     const std::function<std::string_view(std::size_t)>& name_at);

// "model.layers.3" for "model.layers.3.mlp.weight", and "layer 3" for "ffn_out-3". Empty if it is in none.
std::string layer_of(std::string_view name);

bool is_number(std::string_view text);

}  // namespace tensorloupe::checkpoint
