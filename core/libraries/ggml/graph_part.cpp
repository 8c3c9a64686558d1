#include "core/libraries/ggml/graph_part.h"

#include <algorithm>

#include "core/libraries/ggml/node_operation.h"

namespace tensorloupe::ggml {

void GraphPart::read(std::span<LiveNode* const> nodes, OpOf op_of) {
  *this = GraphPart(*calls_);
  nodes_ = nodes;
  const auto is_flagged = [](const LiveNode* node) { return (node->flags & kComputeFlag) != 0; };
  const bool has_flags = std::ranges::any_of(nodes, is_flagged);
  writers_.reserve(nodes.size());
  use_counts_.reserve(nodes.size());
  for (LiveNode* const node : nodes) {
    const std::string& op = op_of(*node);
    if (!is_view(op) && node->count() != 0 && (!has_flags || is_flagged(node))) add_node(*node, op);
  }
  find_steps(op_of);
}

void GraphPart::add_node(LiveNode& node, const std::string& op) {
  computed_.push_back(&node);
  for (std::size_t position = 0; position < inputs_among_sources(op); ++position) {
    LiveNode* const source = node.sources[position];
    if (source == nullptr) continue;
    const auto found = writers_.find(&source->owner());
    const Writer writer = found == writers_.end() ? Writer{} : found->second;
    uses_.push_back({position, &node, source, writer.node});
    if (writer.node != nullptr) ++use_counts_[writer.node];
    if (writer.is_all_new) continue;
    const Piece piece{&source->owner(), calls_->place_in_owner(*source)};
    std::vector<Piece>& reads = old_reads_[piece.owner->buffer];
    const auto covers = [&](const Piece& read) {
      return read.owner == piece.owner && read.range.contains(piece.range);
    };
    if (std::ranges::none_of(reads, covers)) reads.push_back(piece);
  }
  add_write(node);
  // This one updates its two moments as well.
  if (op == "OPT_STEP_ADAMW") add_write(*node.sources[2]), add_write(*node.sources[3]);
  const bool fills_owner = op != "SET_ROWS" && node.count() == node.owner().count();
  Writer& writer = writers_[&node.owner()];
  writer = {&node, writer.is_all_new || fills_owner};
}

// A kernel may use the room that its backend has asked for behind a tensor.
void GraphPart::add_write(const LiveNode& tensor) {
  void* const buffer = tensor.owner().buffer;
  const bool has_room = tensor.viewed == nullptr && buffer != nullptr;
  const Range written{{tensor.data},
                      has_room ? calls_->buffer_get_alloc_size(buffer, &tensor) : calls_->nbytes(&tensor)};
  std::erase_if(old_reads_[buffer], [&](const Piece& read) {
    const bool is_lost = written.overlaps({{read.owner->data + read.range.begin.value}, read.range.size});
    if (is_lost) state_.push_back(read);
    return is_lost;
  });
}

// The CPU's backend fuses a norm with its weight. The same pair here gives the same findings and traces.
void GraphPart::find_steps(OpOf op_of) {
  const auto is_pair = [&](const LiveNode& norm, const LiveNode& product) {
    // The norm's input is shown, so only the product may overwrite it.
    const bool keeps_input = norm.data == product.data || norm.data != norm.sources[0]->data;
    return op_of(norm) == "RMS_NORM" && op_of(product) == "MUL" && keeps_input &&
           (product.sources[0] == &norm || product.sources[1] == &norm) && use_counts_[&norm] == 1 &&
           norm.viewed == nullptr && norm.lengths == product.lengths;
  };
  auto next = computed_.begin();
  for (std::size_t i = 0; next != computed_.end(); ++i) {
    if (nodes_[i] != *next) continue;
    ++next;
    const bool ends_pair = !steps_.empty() && steps_.back().end == i && is_pair(*nodes_[i - 1], *nodes_[i]);
    if (ends_pair) steps_.pop_back();
    steps_.push_back({nodes_[i], ends_pair ? nodes_[i - 1] : nullptr, i + 1});
  }
}

}  // namespace tensorloupe::ggml
