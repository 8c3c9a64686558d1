#include "core/target/reordered_memory.h"

namespace tensorloupe {
namespace {

class ReorderedMemory final : public Memory {
 public:
  ReorderedMemory(std::shared_ptr<Memory> bytes, std::endian order)
      : Memory({order, bytes->machine().pointer_size}), bytes_(std::move(bytes)) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    return bytes_->read(address, destination);
  }
  std::optional<Fault> read_pieces(std::span<const Piece> pieces) override {
    return bytes_->read_pieces(pieces);
  }
  std::shared_ptr<Memory> open(Range range, OpenRequest& opening) override {
    return std::make_shared<ReorderedMemory>(bytes_->open(range, opening), machine().byte_order);
  }
  bool concurrent() const override { return bytes_->concurrent(); }
  bool has_program_addresses() const override { return bytes_->has_program_addresses(); }

 private:
  std::shared_ptr<Memory> bytes_;
};

}  // namespace

std::shared_ptr<Memory> in_byte_order(std::shared_ptr<Memory> bytes, std::endian order) {
  return std::make_shared<ReorderedMemory>(std::move(bytes), order);
}

}  // namespace tensorloupe
