#include "core/target/device/kept_copies.h"

namespace tensorloupe {
namespace {

// So that many tiny copies are bounded too.
constexpr std::int64_t kBookkeepingBytes = 128;

}  // namespace

void KeptCopies::enter(std::uint64_t run_id, std::uint64_t move_count) {
  if (stop_ == std::pair(run_id, move_count)) return;
  *this = {};
  stop_ = {run_id, move_count};
}

std::span<const std::byte> KeptCopies::find(Address owner, Address address) const {
  auto found = copies_.upper_bound({owner, address});
  if (found == copies_.begin() || (--found)->first.first != owner) return {};
  const std::span<const std::byte> bytes(found->second.bytes.get(), found->second.size);
  return bytes.subspan(std::min<std::size_t>(address.value - found->first.second.value, bytes.size()));
}

void KeptCopies::add(Address owner, Range source, Memory& memory, Address place) {
  if (std::ssize(find(owner, source.begin)) >= source.size) return;
  Copy copy{std::make_unique_for_overwrite<std::byte[]>(source.size), source.size};
  memory.read_exactly(place, std::span(copy.bytes.get(), source.size));
  const Key key{owner, source.begin};
  for (auto next = copies_.lower_bound(key); next != copies_.end() && next->first.first == owner &&
                                             source.contains({next->first.second, next->second.size});)
    erase((next++)->first);
  for (; !order_.empty() && size_ + source.size > kMostBytes; order_.pop_front()) erase(order_.front());
  copies_.emplace(key, std::move(copy));
  order_.push_back(key);
  size_ += source.size + kBookkeepingBytes;
}

void KeptCopies::erase(const Key& key) {
  if (const auto node = copies_.extract(key)) size_ -= node.mapped().size + kBookkeepingBytes;
}

}  // namespace tensorloupe
