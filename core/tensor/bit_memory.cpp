#include "core/tensor/derived.h"

namespace tensorloupe {
namespace {

class BitMemory final : public DecodedMemory {
 public:
  BitMemory(std::shared_ptr<Memory> words, Address first_word, std::int64_t word_size)
      : DecodedMemory(words->machine(), Encoding::Packed),
        words_(std::move(words)),
        first_word_(first_word),
        word_size_(word_size) {}

  std::shared_ptr<Memory> open(Range range, OpenRequest& opening) override {
    const auto first_bit = static_cast<std::int64_t>(range.begin.value - kStart.value);
    return std::make_shared<BitMemory>(words_->open(words_under(first_bit, range.size), opening), first_word_,
                                       word_size_);
  }
  bool concurrent() const override { return words_->concurrent(); }

 private:
  Range words_under(std::int64_t first_bit, std::int64_t count) const {
    const std::int64_t first = first_bit / 8 / word_size_;
    return {first_word_ + (first * word_size_),
            (divide_up(first_bit + count, 8 * word_size_) - first) * word_size_};
  }

  std::optional<Fault> decode(std::int64_t first_bit, std::span<std::byte> destination) override {
    const Range words = words_under(first_bit, std::ssize(destination));
    const auto first_byte = static_cast<std::int64_t>(words.begin.value - first_word_.value);
    std::vector<std::byte> bytes(words.size);
    if (auto fault = words_->read(words.begin, bytes)) return fault;
    const std::int64_t flip = machine().byte_order == std::endian::big ? word_size_ - 1 : 0;
    for (std::int64_t i = 0; i < std::ssize(destination); ++i) {
      const std::int64_t bit = first_bit + i;
      destination[i] = bytes[((bit / 8) - first_byte) ^ flip] >> (bit % 8) & std::byte{1};
    }
    return std::nullopt;
  }

  std::shared_ptr<Memory> words_;
  Address first_word_;
  std::int64_t word_size_;
};

}  // namespace

std::shared_ptr<Memory> bit_memory(std::shared_ptr<Memory> words, Address first_word,
                                   std::int64_t word_size) {
  return std::make_shared<BitMemory>(std::move(words), first_word, word_size);
}

}  // namespace tensorloupe
