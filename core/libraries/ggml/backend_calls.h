#pragma once

#include "core/libraries/ggml/guarded_calls.h"
#include "core/libraries/ggml/node.h"

// ggml as the agent calls it. These functions serve every backend.
namespace tensorloupe::ggml {

// A ggml_tensor in this process. `Node` confirms the layout.
struct LiveNode {
  std::int32_t type = 0;
  void* buffer = nullptr;
  std::array<std::int64_t, kMaxDims> lengths{1, 1, 1, 1};
  std::array<std::int64_t, kMaxDims> steps{};
  std::int32_t op = 0;
  std::array<std::int32_t, 16> parameters{};
  std::int32_t flags = 0;
  std::array<LiveNode*, kMaxSources> sources{};
  LiveNode* viewed = nullptr;
  std::int64_t view_offset = 0;
  std::uint64_t data = 0;
  std::array<char, kNameBytes> name{};
  void* extra = nullptr;
  std::array<char, 8> padding{};

  Address address() const { return {reinterpret_cast<std::uintptr_t>(this)}; }
  LiveNode& owner() { return viewed != nullptr ? *viewed : *this; }
  const LiveNode& owner() const { return viewed != nullptr ? *viewed : *this; }
  std::int64_t count() const { return lengths[0] * lengths[1] * lengths[2] * lengths[3]; }
};
static_assert(sizeof(void*) != kWord ||
              (offsetof(LiveNode, flags) == kFlagsOffset && offsetof(LiveNode, data) == kDataOffset));

inline constexpr std::int32_t kFloat32Type = 0;
inline constexpr std::int32_t kFloat16Type = 1;
inline constexpr std::int32_t kInt32Type = 26;
inline constexpr std::int32_t kInt64Type = 27;
inline constexpr std::int32_t kBfloat16Type = 30;

template <class T>
T* live(std::uint64_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// A ggml_cgraph, with room for whatever a release has after the pointer to its nodes.
struct LiveGraph {
  std::int32_t size;
  std::int32_t count;
  std::int32_t leaves;
  LiveNode* const* nodes;
  std::array<std::uint64_t, 64> rest;
};

enum class BackendKind : std::uint8_t { Cpu, Blas, Other };

// From the first half of the identifier that a backend starts with a pointer to.
BackendKind backend_kind(std::uint64_t identifier);

// Those of a ggml_cgraph.
std::span<LiveNode* const> live_nodes(std::uint64_t graph);

// They keep ggml's names, without "ggml_" and "backend_". Backends, buffers and their types are opaque.
struct BackendCalls {
  // Absent unless the module has all that is needed.
  static std::optional<BackendCalls> of(const LoadedCode& code);

  // A graph of `nodes`, as a part of `graph`, whose counts of uses decide what is fused.
  LiveGraph view_with(void* graph, std::span<LiveNode* const> nodes) const;

  bool is_on_host(const LiveNode& node) const;

  // Its bytes, counted from its owner's first.
  Range place_in_owner(const LiveNode& node) const { return {Address{} + node.view_offset, nbytes(&node)}; }

  // In a tensor that owns its memory, which need not be a backend's.
  void read(const LiveNode& owner, Range place, std::byte* bytes) const;
  void write(LiveNode& owner, Range place, const std::byte* bytes) const;

  // From the first element to the last.
  std::vector<std::byte> bytes_in(const LiveNode& node) const;

  void* (*graph_view)(void* result, void* graph, int begin, int end);
  int (*graph_compute_async)(void* backend, void* graph);
  const char* (*name)(void* backend);
  void (*synchronize)(void* backend);
  bool (*supports_op)(void* backend, const LiveNode* node);
  void* (*get_default_buffer_type)(void* backend);
  void* (*buft_alloc_buffer)(void* type, std::int64_t size);
  std::int64_t (*buft_get_alignment)(void* type);
  void (*buffer_free)(void* buffer);
  const char* (*buffer_name)(void* buffer);
  bool (*buffer_is_host)(void* buffer);
  std::uint64_t (*buffer_get_base)(void* buffer);
  std::int64_t (*buffer_get_alloc_size)(void* buffer, const LiveNode* node);
  int (*tensor_alloc)(void* buffer, LiveNode* node, std::uint64_t data);
  void (*tensor_get)(const LiveNode* node, void* bytes, std::int64_t offset, std::int64_t size);
  void (*tensor_set)(LiveNode* node, const void* bytes, std::int64_t offset, std::int64_t size);
  std::int64_t (*nbytes)(const LiveNode* node);
  bool (*is_contiguous)(const LiveNode* node);

  // These may be null. The second is where the loader stores the program's __errno_location.
  bool (*is_meta)(void* backend);
  Address errno_slot;

  GuardedCalls guarded;
};

}  // namespace tensorloupe::ggml
