#include "core/libraries/ggml/probes.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <unordered_set>

#include "core/libraries/ggml/codes.h"

namespace tensorloupe::ggml {
namespace {

constexpr std::int64_t kFloatBytes = 4;
constexpr std::uint32_t kSignBit = 1U << 31;
constexpr std::uint32_t kInfinityBits = 0x7f800000;

// The ops whose output has a bad value whenever one of their first so many sources has. Not MUL_MAT, which
// may quantize its input, nor the activations that have a limit.
const std::map<std::string_view, std::size_t> kTelltales{
    {"ADD", 2},  {"ADD_ID", 1}, {"SUB", 2},  {"MUL", 2},    {"DIV", 1},      {"SCALE", 1},
    {"SQR", 1},  {"SILU", 1},   {"NORM", 1}, {"SWIGLU", 2}, {"RMS_NORM", 1}, {"SUM_ROWS", 1},
    {"ROPE", 1}, {"CONT", 1},   {"CPY", 1},  {"CONCAT", 2}, {"SET_ROWS", 1},
};

bool has_plain_floats(const LiveNode& node) {
  return node.type == kFloat32Type || node.type == kFloat16Type || node.type == kBfloat16Type;
}

bool has_integers(const LiveNode& node) {
  const Dtype* const dtype = dtype_for(kGgmlCodes, node.type);
  return dtype != nullptr && dtype->is_integer();
}

// Each element of its owner, once. Ignoring the order of the axes, it has no gap and no overlap.
bool is_all_of_owner(const LiveNode& view) {
  const LiveNode& owner = view.owner();
  if (view.viewed == nullptr) return true;
  std::array<std::size_t, kMaxDims> axes{0, 1, 2, 3};
  std::ranges::sort(axes, {}, [&](std::size_t axis) { return view.steps[axis]; });
  std::int64_t step = owner.steps[0];
  for (const std::size_t axis : axes) {
    if (view.lengths[axis] != 1 && view.steps[axis] != step) return false;
    step *= view.lengths[axis];
  }
  return view.type == owner.type && view.count() == owner.count();
}

// The conversion of a mask that the part is given. Its probe would always be bad, so its input is looked at.
bool converts_mask(const LiveNode& node, const GraphPart& part, const BackendCalls& calls) {
  constexpr std::uint32_t kLargestHalfBits = 0x477fe000;
  const LiveNode& input = *node.sources[0];
  if (part.writes(input) || input.type != kFloat32Type || node.viewed != nullptr || !has_plain_floats(node) ||
      !calls.is_contiguous(&input))
    return false;
  const std::vector<std::byte> bytes = calls.bytes_in(input);
  bool has_infinity = false;
  bool can_overflow = false;
  for (std::size_t offset = 0; offset < bytes.size(); offset += kFloatBytes) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, &bytes[offset], sizeof bits);
    const bool is_masked = bits == (kSignBit | kInfinityBits);
    has_infinity |= is_masked;
    can_overflow |= !is_masked && (bits & ~kSignBit) > kLargestHalfBits;
  }
  return has_infinity && !can_overflow;
}

// Short enough for one group of threads, and for drivers that cut a long loop short.
std::int64_t row_length_for(std::int64_t count) {
  std::int64_t length = std::min<std::int64_t>(count, 4096);
  while (count % length != 0) --length;
  return length;
}

}  // namespace

Probes::Probes(const BackendCalls& calls, void* backend, Codes codes)
    : calls_(calls),
      backend_(backend),
      codes_(codes),
      buffer_type_(calls.get_default_buffer_type(backend)),
      alignment_(std::max(calls.buft_get_alignment(buffer_type_), kFloatBytes)) {}

bool Probes::plan(const GraphPart& part, GraphPart::OpOf op_of) {
  constexpr std::int64_t kMostBytes = 256 << 20;
  own_count_ = pattern_ = 0;
  sizes_ = {};
  rows_.clear();
  indices_.clear();
  nodes_.clear();
  steps_.clear();

  std::unordered_set<const LiveNode*> vouched_for(part.steps().size());
  for (const GraphPart::Use& use : part.uses()) {
    // Rounding to bfloat16 by an addition can turn a NaN into a zero.
    const bool keeps_nan = use.user->type == kFloat32Type || use.user->type == kFloat16Type;
    if (use.writer == nullptr || !keeps_nan || !is_all_of_owner(*use.source)) continue;
    const std::string& op = op_of(*use.user);
    const auto telltale = kTelltales.find(op);
    if (telltale != kTelltales.end() && use.position < telltale->second &&
        (op != "SET_ROWS" || rows_of(*use.user, part).are_distinct))
      vouched_for.insert(use.writer);
  }
  const auto add_to_pattern = [&](std::uint64_t number) { pattern_ = (pattern_ ^ number) * 0x100000001b3; };
  auto next = part.nodes().begin();
  for (const GraphPart::Step& step : part.steps()) {
    LiveNode& node = *step.node;
    const std::string& op = op_of(node);
    nodes_.insert(nodes_.end(), next, part.nodes().begin() + step.end);
    next = part.nodes().begin() + step.end;
    const bool needs_probe = !vouched_for.contains(&node) && !has_integers(node) &&
                             (op != "CPY" || !converts_mask(node, part, calls_));
    if (needs_probe && !add_probe(node, op, part)) return false;
    Step& planned = steps_.emplace_back(Step{nodes_.size()});
    if (needs_probe) planned.result = nodes_.back();
    for (const std::int64_t number : std::to_array<std::int64_t>({node.op, node.type, std::ssize(nodes_)}))
      add_to_pattern(number);
    for (const std::uint64_t length : node.lengths) add_to_pattern(std::bit_width(length));
  }
  if (std::reduce(sizes_.begin(), sizes_.end()) > kMostBytes) return false;
  results_.resize(size_of(Area::Results) / kFloatBytes);
  return true;
}

// SET_ROWS has an index for each row of its source. Its third axis and its fourth are broadcast.
const Probes::Rows& Probes::rows_of(const LiveNode& node, const GraphPart& part) {
  constexpr std::int64_t kLeastWidth = 32;
  constexpr std::int64_t kMostGroups = UINT16_MAX;
  static constexpr Rows kUnknown;
  const LiveNode& given = *node.sources[1];
  if (part.writes(given) || !calls_.is_contiguous(&node) || !calls_.is_contiguous(&given) ||
      (given.type != kInt32Type && given.type != kInt64Type))
    return kUnknown;
  const auto [entry, is_new] = rows_.try_emplace({&given, node.lengths});
  Rows& rows = entry->second;
  if (!is_new) return rows;

  const std::vector<std::byte> bytes = calls_.bytes_in(given);
  const auto& [width, height, depth, count] = node.lengths;
  std::vector<std::int64_t> written;
  for (std::int64_t matrix = 0; matrix < depth * count; ++matrix) {
    const std::byte* const list = &bytes[(matrix % depth % given.lengths[1] * given.steps[1]) +
                                         (matrix / depth % given.lengths[2] * given.steps[2])];
    for (std::int64_t i = 0; i < given.lengths[0]; ++i) {
      std::int64_t row = 0;
      std::memcpy(&row, list + (i * given.steps[0]), given.steps[0]);
      if (row < 0 || row >= height) return rows;
      written.push_back((matrix * height) + row);
    }
  }
  std::ranges::sort(written);
  const bool are_distinct = std::ranges::adjacent_find(written) == written.end();
  // A transposed cache has rows of one element.
  const std::int64_t group = width < kLeastWidth ? std::gcd(height * depth * count, kLeastWidth) : 1;
  for (std::int64_t& row : written) row /= group;
  written.erase(std::ranges::unique(written).begin(), written.end());
  if (written.empty() || std::ssize(written) > kMostGroups || written.back() > INT32_MAX) return rows;

  rows = {&add_tensor(kInt32Type, {std::ssize(written), 1, 1, 1}, Area::Indices), width * group,
          are_distinct};
  indices_.insert(indices_.end(), written.begin(), written.end());
  indices_.resize(size_of(Area::Indices) / kFloatBytes);
  return rows;
}

// Backends sum only float32 that is contiguous. So anything else is converted first, and if that is small, it
// is the result itself.
bool Probes::add_probe(LiveNode& node, const std::string& op, const GraphPart& part) {
  constexpr std::int64_t kSmall = 1024;
  const auto add_floats = [&](std::array<std::int64_t, kMaxDims> lengths) -> LiveNode& {
    const bool is_small = LiveNode{.lengths = lengths}.count() <= kSmall;
    return add_tensor(kFloat32Type, lengths, is_small ? Area::Results : Area::Scratch);
  };
  LiveNode* floats = &node;
  if (op == "SET_ROWS") {
    const Rows& rows = rows_of(node, part);
    if (rows.indices == nullptr) return false;
    floats = &add_floats({rows.width, rows.indices->lengths[0], 1, 1});
    if (!add_node(*floats, codes_.get_rows, matrix_over(node, rows.width), rows.indices)) return false;
  } else if (node.type != kFloat32Type || !calls_.is_contiguous(&node)) {
    floats = &add_floats(node.lengths);
    if (!add_node(*floats, codes_.copy, node, floats)) return false;
  }
  if (floats != &node && floats->count() <= kSmall) return true;
  LiveNode& matrix = matrix_over(*floats, row_length_for(floats->count()));
  return add_node(add_tensor(kFloat32Type, {1, matrix.lengths[1], 1, 1}, Area::Results), codes_.sum_rows,
                  matrix);
}

// Of a contiguous tensor: the program's, or the one in our scratch area.
LiveNode& Probes::matrix_over(LiveNode& tensor, std::int64_t width) {
  const bool is_own = tensor.viewed == &whole_;
  const std::int64_t height = tensor.count() / width;
  const std::int64_t bytes = calls_.nbytes(&tensor);
  if (own_count_ == own_.size()) own_.emplace_back();
  Own& own = own_[own_count_++];
  own = {{.type = tensor.type,
          .buffer = tensor.owner().buffer,
          .lengths = {width, height, 1, 1},
          .steps = {tensor.steps[0], bytes / height, bytes, bytes},
          .viewed = &tensor.owner(),
          .view_offset = tensor.view_offset,
          .data = tensor.data,
          .extra = tensor.extra},
         is_own ? std::optional(Area::Scratch) : std::nullopt};
  return own.node;
}

// All probes take turns with the scratch area.
LiveNode& Probes::add_tensor(std::int32_t type, std::array<std::int64_t, kMaxDims> lengths, Area area) {
  if (own_count_ == own_.size()) own_.emplace_back();
  Own& own = own_[own_count_++];
  own = {
      {.type = type, .lengths = lengths, .viewed = &whole_}, area, area == Area::Scratch ? 0 : size_of(area)};
  std::int64_t bytes = kFloatBytes;
  for (std::size_t axis = 0; axis < lengths.size(); ++axis)
    own.node.steps[axis] = std::exchange(bytes, bytes * lengths[axis]);
  size_of(area) = std::max(size_of(area), own.offset + (divide_up(bytes, alignment_) * alignment_));
  return own.node;
}

bool Probes::add_node(LiveNode& node, std::int32_t op, LiveNode& first, LiveNode* second) {
  node.op = op;
  node.flags = nodes_.back()->flags & kComputeFlag;
  node.sources = {&first, second};
  std::ranges::copy(std::string_view("tensorloupe's probe"), node.name.begin());
  nodes_.push_back(&node);
  return calls_.supports_op(backend_, &node);
}

bool Probes::allocate() {
  const std::int64_t needed = std::reduce(sizes_.begin(), sizes_.end());
  if (whole_.buffer == nullptr || whole_.steps[1] < needed) {
    const std::int64_t bytes = std::bit_ceil<std::uint64_t>(std::max<std::int64_t>(needed, 1 << 20));
    void* const buffer = calls_.buft_alloc_buffer(buffer_type_, bytes);
    if (buffer == nullptr) return false;
    *std::ranges::find(buffers_, nullptr) = buffer;
    whole_ = {.lengths = {bytes / kFloatBytes, 1, 1, 1}, .steps = {kFloatBytes, bytes, bytes, bytes}};
    calls_.tensor_alloc(buffer, &whole_, calls_.buffer_get_base(buffer));
  }
  const std::array<std::int64_t, 3> starts{0, sizes_[0], sizes_[0] + sizes_[1]};
  for (std::size_t i = 0; i < own_count_; ++i) {
    auto& [node, area, offset] = own_[i];
    if (!area) continue;
    node.view_offset = starts[static_cast<std::size_t>(*area)] + offset;
    node.data = whole_.data + node.view_offset;
    node.buffer = whole_.buffer;
    node.extra = whole_.extra;
  }
  calls_.tensor_set(&whole_, indices_.data(), size_of(Area::Results), size_of(Area::Indices));
  return true;
}

void Probes::free() {
  for (void*& buffer : buffers_) calls_.buffer_free(std::exchange(buffer, nullptr));
  whole_ = {};
}

void Probes::spoil() {
  std::ranges::fill(results_, kInfinityBits);
  calls_.tensor_set(&whole_, results_.data(), 0, size_of(Area::Results));
}

bool Probes::read() {
  calls_.tensor_get(&whole_, results_.data(), 0, size_of(Area::Results));
  for (Step& step : steps_) {
    if (step.result == nullptr) continue;
    const bool is_bad = std::ranges::any_of(
        std::span(results_).subspan(step.result->view_offset / kFloatBytes, step.result->count()),
        [](std::uint32_t bits) { return (bits & ~kSignBit) >= kInfinityBits; });
    step.was_bad = std::exchange(step.is_bad, is_bad);
  }
  return std::ranges::none_of(steps_, &Step::is_bad);
}

std::optional<std::size_t> Probes::first_mended() const {
  const auto found =
      std::ranges::find_if(steps_, [](const Step& step) { return step.was_bad && !step.is_bad; });
  return found == steps_.end() ? std::nullopt : std::optional<std::size_t>(found - steps_.begin());
}

}  // namespace tensorloupe::ggml
