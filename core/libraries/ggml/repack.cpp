// The CPU backend merges the blocks that 4 or 8 neighbouring rows have at one column into a group of the same
// size. There, each field of a block comes for all those rows in turn, a few bytes at a time. The class of
// the object that `extra` points to says how: repack::tensor_traits<block_q4_0, BYTES_AT_A_TIME, ROWS, ...>.

#include <fmt/core.h>

#include <cstring>

#include "core/adapters/kit/rtti.h"
#include "core/base/cancellation.h"
#include "core/libraries/ggml/node.h"

namespace tensorloupe::ggml {
namespace {

struct Field {
  enum class Coding : std::uint8_t { Plain, SignedNibbles, SixBitPairs };
  std::int64_t offset = 0;  // In the plain block.
  std::int64_t size = 0;
  std::int64_t unit = 0;  // How many bytes come at a time, unless the class says.
  Coding coding = Coding::Plain;
};
using Coding = Field::Coding;

// The fields are in the order of the group.
struct Packing {
  std::string_view dtype;
  std::array<Field, 5> fields;
};
constexpr auto kPackings = std::to_array<Packing>({
    {"q4_0", {{{0, 2, 2}, {2, 16, 0, Coding::SignedNibbles}}}},
    {"q8_0", {{{0, 2, 2}, {2, 32}}}},
    {"iq4_nl", {{{0, 2, 2}, {2, 16}}}},
    {"mxfp4", {{{0, 1, 1}, {1, 16}}}},
    {"q2_K", {{{80, 2, 2}, {82, 2, 2}, {0, 16, 2}, {16, 64}}}},
    {"q4_K", {{{0, 2, 2}, {2, 2, 2}, {4, 12, 0, Coding::SixBitPairs}, {16, 128}}}},
    {"q5_K", {{{0, 2, 2}, {2, 2, 2}, {4, 12, 0, Coding::SixBitPairs}, {16, 32}, {48, 128}}}},
    {"q6_K", {{{208, 2, 2}, {192, 16, 1}, {0, 128}, {128, 64}}}},
});

// A block has 8 pairs of a scale and a minimum in 12 bytes. The group has 12 bytes for each pair, with that
// of each of its 8 rows.
void restore_pairs(const std::uint8_t* group, std::int64_t row, std::uint8_t* pairs) {
  std::fill_n(pairs, 12, 0);
  for (int pair = 0; pair < 8; ++pair, group += 12) {
    for (int half = 0; half < 2; ++half) {
      const int value = row < 4
                            ? group[row + (4L * half)] & 63
                            : (group[row + 4] >> (4 * half) & 15) | group[row - 4 + (4L * half)] >> 6 << 4;
      pairs[(pair % 4) + (4 * half)] |= pair < 4 ? value : value >> 4 << 6;
      if (pair >= 4) pairs[pair + 4] |= (value & 15) << (4 * half);
    }
  }
}

struct Layout {
  const Packing* packing;
  std::int64_t unit;
  std::int64_t rows;
  std::int64_t block_bytes;
  std::int64_t row_bytes;

  void restore(const std::uint8_t* group, std::int64_t row, std::uint8_t* block) const {
    for (const auto& [offset, size, own_unit, coding] : packing->fields) {
      const std::int64_t step = own_unit != 0 ? own_unit : unit;
      if (coding == Coding::SixBitPairs) restore_pairs(group, row, block + offset);
      for (std::int64_t at = 0; at < size && coding != Coding::SixBitPairs; at += step)
        std::memcpy(block + offset + at, group + (at * rows) + (row * step), step);
      for (std::int64_t at = 0; at < size && coding == Coding::SignedNibbles; ++at)
        block[offset + at] ^= 0x88;
      group += size * rows;
    }
  }
};

class RestoredMemory final : public Memory {
 public:
  RestoredMemory(std::shared_ptr<Memory> stored, Range whole, Layout layout)
      : Memory(stored->machine()), stored_(std::move(stored)), whole_(whole), layout_(layout) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    if (!whole_.contains({address, std::ssize(destination)})) return Fault{address};
    const std::int64_t band_bytes = layout_.rows * layout_.row_bytes;
    const std::int64_t group_bytes = layout_.rows * layout_.block_bytes;
    std::vector<std::uint8_t> groups;
    std::vector<std::uint8_t> block(layout_.block_bytes);
    Range held;
    for (auto offset = static_cast<std::int64_t>(address.value - whole_.begin.value); !destination.empty();) {
      const std::int64_t in_row = offset % layout_.row_bytes;
      const Address band = whole_.begin + (offset - (offset % band_bytes));
      const Range group{band + (in_row / layout_.block_bytes * group_bytes), group_bytes};
      if (!held.contains(group)) {
        poll_cancellation();
        const std::int64_t end = std::min(layout_.row_bytes, in_row + std::ssize(destination));
        held = {group.begin,
                (divide_up(end, layout_.block_bytes) - (in_row / layout_.block_bytes)) * group_bytes};
        groups.resize(held.size);
        if (auto fault = stored_->read(held.begin, std::as_writable_bytes(std::span(groups)))) return fault;
      }
      layout_.restore(&groups[group.begin.value - held.begin.value], offset % band_bytes / layout_.row_bytes,
                      block.data());
      const std::int64_t skipped = in_row % layout_.block_bytes;
      const std::int64_t size =
          std::min<std::int64_t>(layout_.block_bytes - skipped, std::ssize(destination));
      std::memcpy(destination.data(), &block[skipped], size);
      destination = destination.subspan(size);
      offset += size;
    }
    return std::nullopt;
  }

  std::shared_ptr<Memory> open(Range /*range*/, OpenRequest& opening) override {
    return std::make_shared<RestoredMemory>(stored_->open(whole_, opening), whole_, layout_);
  }
  bool concurrent() const override { return stored_->concurrent(); }
  bool has_program_addresses() const override { return false; }

 private:
  std::shared_ptr<Memory> stored_;
  Range whole_;
  Layout layout_;
};

std::optional<Layout> layout_named(const std::string& class_name, const Dtype& dtype) {
  const auto* const packing = std::ranges::find(kPackings, dtype.name, &Packing::dtype);
  if (packing == kPackings.end() || !class_name.starts_with("N4ggml3cpu")) return std::nullopt;
  const std::string block = fmt::format("block_{}", dtype.name);
  for (const auto& [unit, rows] : {std::pair{4, 4}, {8, 4}, {4, 8}, {8, 8}}) {
    // An int64_t is a long, or a long long.
    for (const char integer : {'l', 'x'}) {
      const std::string wanted =
          fmt::format("tensor_traitsI{}{}L{}{}EL{}{}E", block.size(), block, integer, unit, integer, rows);
      if (class_name.find(wanted) != std::string::npos && (rows == 8 || dtype.block->elements == 32))
        return Layout{packing, unit, rows, dtype.block->bytes};
    }
  }
  return std::nullopt;
}

}  // namespace

std::shared_ptr<Memory> before_repacking(const Node& owner, const Dtype& dtype) {
  const Value& object = owner.value();
  const std::optional<std::string> class_name =
      mangled_class_name(*object.program(), object.member("extra").pointer());
  std::optional<Layout> layout = class_name ? layout_named(*class_name, dtype) : std::nullopt;
  if (!layout) {
    throw Error(ErrorKind::Unsupported, "its backend has repacked it in a way that we do not know",
                "read it from the model file, or run with --no-repack");
  }
  const Shape lengths = owner.lengths();
  const std::int64_t count = element_count(object, lengths);
  layout->row_bytes = checked_multiply(lengths[0] / dtype.block->elements, layout->block_bytes);
  if (count == 0 || lengths[0] % dtype.block->elements != 0 || lengths[1] % layout->rows != 0 ||
      owner.steps()[1] != layout->row_bytes)
    throw invalid_object(object, "it is repacked, and its rows do not fill whole groups");
  const Range whole{owner.data(), checked_multiply(count / lengths[0], layout->row_bytes)};
  return std::make_shared<RestoredMemory>(object.program(), whole, *layout);
}

}  // namespace tensorloupe::ggml
