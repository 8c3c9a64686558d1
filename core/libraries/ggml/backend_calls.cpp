#include "core/libraries/ggml/backend_calls.h"

#include <algorithm>

#include "core/operations/shortcut.h"

namespace tensorloupe::ggml {

BackendKind backend_kind(std::uint64_t identifier) {
  constexpr std::uint64_t kCpu = 0x8aa3e69643c767aa;
  constexpr std::uint64_t kBlas = 0x97611ec0f4aea812;
  return identifier == kCpu ? BackendKind::Cpu : identifier == kBlas ? BackendKind::Blas : BackendKind::Other;
}

std::span<LiveNode* const> live_nodes(std::uint64_t graph) {
  return {load<LiveNode* const*>(graph + offsetof(LiveGraph, nodes)),
          load<std::uint32_t>(graph + offsetof(LiveGraph, count))};
}

std::optional<BackendCalls> BackendCalls::of(const LoadedCode& code) {
  const auto find = [&]<class Function>(Function*& function, std::string_view name) {
    const std::optional<LoadedCode::Symbol> symbol = code.symbol(name);
    if (symbol) function = live<Function>(code.place_of(*symbol).begin.value);
    return symbol.has_value();
  };
  BackendCalls calls{};
  const bool has_all = find(calls.graph_view, "ggml_graph_view") &&
                       find(calls.graph_compute_async, "ggml_backend_graph_compute_async") &&
                       find(calls.name, "ggml_backend_name") &&
                       find(calls.synchronize, "ggml_backend_synchronize") &&
                       find(calls.supports_op, "ggml_backend_supports_op") &&
                       find(calls.get_default_buffer_type, "ggml_backend_get_default_buffer_type") &&
                       find(calls.buft_alloc_buffer, "ggml_backend_buft_alloc_buffer") &&
                       find(calls.buft_get_alignment, "ggml_backend_buft_get_alignment") &&
                       find(calls.buffer_free, "ggml_backend_buffer_free") &&
                       find(calls.buffer_name, "ggml_backend_buffer_name") &&
                       find(calls.buffer_is_host, "ggml_backend_buffer_is_host") &&
                       find(calls.buffer_get_base, "ggml_backend_buffer_get_base") &&
                       find(calls.buffer_get_alloc_size, "ggml_backend_buffer_get_alloc_size") &&
                       find(calls.tensor_alloc, "ggml_backend_tensor_alloc") &&
                       find(calls.tensor_get, "ggml_backend_tensor_get") &&
                       find(calls.tensor_set, "ggml_backend_tensor_set") &&
                       find(calls.nbytes, "ggml_nbytes") && find(calls.is_contiguous, "ggml_is_contiguous");
  if (!has_all) return std::nullopt;
  find(calls.is_meta, "ggml_backend_is_meta");
  calls.errno_slot = code.import_slots({"__errno_location"}).front();
  calls.guarded = GuardedCalls(code);
  return calls;
}

// A view has no identifier, so a backend that keeps a captured graph compares the nodes before it replays it.
LiveGraph BackendCalls::view_with(void* graph, std::span<LiveNode* const> nodes) const {
  LiveGraph view{};
  graph_view(&view, graph, 0, 0);
  view.count = static_cast<std::int32_t>(nodes.size());
  view.nodes = nodes.data();
  return view;
}

bool BackendCalls::is_on_host(const LiveNode& node) const {
  return node.owner().buffer == nullptr || buffer_is_host(node.owner().buffer);
}

void BackendCalls::read(const LiveNode& owner, Range place, std::byte* bytes) const {
  if (!is_on_host(owner)) return tensor_get(&owner, bytes, place.begin.value, place.size);
  std::copy_n(live<std::byte>(owner.data + place.begin.value), place.size, bytes);
}

void BackendCalls::write(LiveNode& owner, Range place, const std::byte* bytes) const {
  if (!is_on_host(owner)) return tensor_set(&owner, bytes, place.begin.value, place.size);
  std::copy_n(bytes, place.size, live<std::byte>(owner.data + place.begin.value));
}

std::vector<std::byte> BackendCalls::bytes_in(const LiveNode& node) const {
  std::vector<std::byte> bytes(nbytes(&node));
  read(node.owner(), place_in_owner(node), bytes.data());
  return bytes;
}

}  // namespace tensorloupe::ggml
