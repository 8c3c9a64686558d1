#pragma once

#include <deque>
#include <map>

#include "core/libraries/ggml/graph_part.h"

namespace tensorloupe::ggml {

// Nodes of ours among those of a part, which show whether all its outputs were finite, at the cost of one
// copy from the device. A probe sums a node's rows right after it, before its memory is reused.
//
// A node needs no probe if one that reads all of it cannot hide a bad value, as an ADD cannot. Those are also
// the nodes that backends fuse, so most fusions stay as they are.
class Probes {
 public:
  // The numbers of ggml's ops, in this release.
  struct Codes {
    std::int32_t sum_rows;
    std::int32_t get_rows;
    std::int32_t copy;
  };

  Probes(const BackendCalls& calls, void* backend, Codes codes);

  // False if the backend, which must be idle, cannot probe some node. Only this one uses the heap.
  bool plan(const GraphPart& part, GraphPart::OpOf op_of);

  // Gives the planned probes their memory on the device. False if there is none to spare.
  bool allocate();
  void free();

  // Whether they still suit the backend at that address.
  bool is_for(void* backend) const { return calls_.get_default_buffer_type(backend) == buffer_type_; }

  // The part's nodes and ours, and where each of its steps ends in them.
  std::span<LiveNode* const> nodes() const { return nodes_; }
  std::size_t end_of(std::size_t step) const { return steps_[step].end; }

  // Makes them all look bad, so that one which does not run is noticed.
  void spoil();

  // Once they have run: reads them, and returns whether all are finite.
  bool read();

  // For two runs of the same nodes: the first step whose probe was bad only at the `read` before the last.
  std::optional<std::size_t> first_mended() const;

  // The same for parts with the same ops and probes, and sizes within a factor of two.
  std::uint64_t pattern() const { return pattern_; }

 private:
  enum class Area : std::uint8_t { Results, Indices, Scratch };
  struct Own {
    LiveNode node;
    std::optional<Area> area;  // Absent for a view of the program's tensor.
    std::int64_t offset = 0;
  };
  struct Step {
    std::size_t end;
    const LiveNode* result = nullptr;
    bool is_bad = false;
    bool was_bad = false;
  };

  // Those that SET_ROWS writes, in groups that are large enough to fetch.
  struct Rows {
    LiveNode* indices = nullptr;  // Null if they are not known beforehand.
    std::int64_t width = 0;
    bool are_distinct = false;
  };

  const Rows& rows_of(const LiveNode& node, const GraphPart& part);
  bool add_probe(LiveNode& node, const std::string& op, const GraphPart& part);
  LiveNode& matrix_over(LiveNode& tensor, std::int64_t width);
  LiveNode& add_tensor(std::int32_t type, std::array<std::int64_t, kMaxDims> lengths, Area area);
  bool add_node(LiveNode& node, std::int32_t op, LiveNode& first, LiveNode* second = nullptr);
  std::int64_t& size_of(Area area) { return sizes_[static_cast<std::size_t>(area)]; }

  const BackendCalls& calls_;
  void* backend_;
  Codes codes_;
  void* buffer_type_;
  std::int64_t alignment_;
  LiveNode whole_;  // Our latest buffer. All our tensors are views of it.

  // Each is at least twice the one before, which stays: Mesa 22 uses a buffer again after it is freed.
  std::array<void*, 16> buffers_{};

  // They keep their addresses from graph to graph, so that a backend can replay what it has captured.
  std::deque<Own> own_;
  std::size_t own_count_ = 0;
  std::array<std::int64_t, 3> sizes_{};  // Of the areas.
  std::map<std::pair<const LiveNode*, std::array<std::int64_t, kMaxDims>>, Rows> rows_;
  std::vector<std::int32_t> indices_;
  std::vector<std::uint32_t> results_;
  std::vector<LiveNode*> nodes_;
  std::vector<Step> steps_;
  std::uint64_t pattern_ = 0;
};

}  // namespace tensorloupe::ggml
