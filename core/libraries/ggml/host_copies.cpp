#include "core/libraries/ggml/host_copies.h"

#include "core/base/text.h"

namespace tensorloupe::ggml {
namespace {

constexpr std::uint64_t kFirstBuffer = std::uint64_t{1} << 62;
constexpr std::uint64_t kLargestBuffer = std::uint64_t{1} << 44;
constexpr std::size_t kMostBuffers = 1 << 16;

}  // namespace

// The program's memory, in which one tensor and its owner look like the CPU's, at an address of our choice.
// So the adapter reads them as it does any other.
class HostCopies::Overlay final : public Memory {
 public:
  Overlay(const BackendCalls& calls, std::shared_ptr<Memory> program, const LiveNode& node, Address start,
          const Bytes& copy)
      : Memory({}),
        calls_(calls),
        program_(std::move(program)),
        owner_(&node.owner()),
        allocation_{start, calls.nbytes(owner_)},
        copy_(copy),
        headers_{std::pair{node.address(), node}, {owner_->address(), *owner_}} {
    for (auto& [address, header] : headers_) {
      header.buffer = header.extra = nullptr;
      header.data = (start + header.view_offset).value;
    }
  }

  // A backend may keep a weight in a layout of its own, or on several devices, and then gives only all of it.
  void take_whole() { window_ = allocation_; }

  std::shared_ptr<Memory> open(Range range, OpenRequest& opening) override {
    constexpr std::int64_t kLargestWindow = 256 << 20;
    if (range.begin.value < kFirstBuffer) return program_->open(range, opening);
    if (!allocation_.contains(range)) opening.found_gap(Fault{range.begin}.error());
    if (window_.size == 0 && allocation_.contains(range) && range.size <= kLargestWindow) window_ = range;
    return shared_from_this();
  }

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    const Range range{address, std::ssize(destination)};
    if (range.size == 0) return std::nullopt;
    if (address.value >= kFirstBuffer) return read_device(range, destination.data());
    for (const auto& [start, header] : headers_) {
      if (!Range{start, sizeof header}.contains(range)) continue;
      std::memcpy(destination.data(), live<std::byte>(header.address().value + (address.value - start.value)),
                  destination.size());
      return std::nullopt;
    }
    return program_->read(address, destination);
  }

  bool has_program_addresses() const override { return false; }

 private:
  std::optional<Fault> read_device(Range range, std::byte* destination) {
    const Bytes copy = copy_.lock();
    if (!copy || !allocation_.contains(range)) return Fault{range.begin};
    const auto get = [&](Range part, std::byte* bytes) {
      calls_.tensor_get(owner_, bytes, part.begin.value - allocation_.begin.value, part.size);
    };
    if (!window_.contains(range)) return get(range, destination), std::nullopt;
    if (copy->empty()) {
      copy->resize(window_.size);
      get(window_, copy->data());
    }
    std::memcpy(destination, copy->data() + (range.begin.value - window_.begin.value), range.size);
    return std::nullopt;
  }

  const BackendCalls& calls_;
  std::shared_ptr<Memory> program_;
  const LiveNode* owner_;
  Range allocation_;
  Range window_;  // What is copied at once.
  std::weak_ptr<std::vector<std::byte>> copy_;
  std::array<std::pair<Address, LiveNode>, 2> headers_;
};

Tensor HostCopies::open(const Scope& scope, Address node) {
  const LiveNode& tensor = *live<LiveNode>(node.value);
  if (calls_.is_on_host(tensor)) return open_node(scope, node);
  const LiveNode& owner = tensor.owner();
  if (buffers_.size() == kMostBuffers) buffers_.clear();
  const std::uint64_t number = buffers_.emplace(owner.buffer, buffers_.size()).first->second;
  const std::uint64_t offset = (owner.data - calls_.buffer_get_base(owner.buffer)) % kLargestBuffer;
  const auto overlay = std::make_shared<Overlay>(
      calls_, scope.memory, tensor, Address{kFirstBuffer + (number * kLargestBuffer) + offset},
      bytes_.emplace_back(std::make_shared<std::vector<std::byte>>()));
  if (is_weight(node_at(scope, node), *scope.memory)) overlay->take_whole();
  Scope overlaid = scope;
  overlaid.memory = overlay;
  Tensor opened = open_node(overlaid, node);
  opened.device = printable(calls_.buffer_name(owner.buffer));
  opened.find_doubt = nullptr;
  return opened;
}

}  // namespace tensorloupe::ggml
