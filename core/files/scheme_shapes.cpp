// How a weight's parts must fit together.
#include <fmt/core.h>

#include "core/compute/operations.h"
#include "core/files/schemes.h"
#include "core/format/resolved_tensor.h"
#include "core/scan/engine/gather.h"
#include "core/tensor/layout.h"
#include "core/tensor/packed.h"
#include "core/tensor/view_options.h"

namespace tensorloupe::schemes {
namespace {

// The last group may be short, so the shapes alone tell a size only if it is a power of two that divides.
std::optional<std::int64_t> group_size(std::int64_t length, std::int64_t groups, const Shape& named) {
  if (groups == 1 || groups == length) return length / groups;
  std::set<std::int64_t> fitting;
  std::ranges::copy_if(named, std::inserter(fitting, fitting.end()),
                       [&](std::int64_t size) { return divide_up(length, size) == groups; });
  if (length % groups == 0 && fitting.empty() && std::has_single_bit<std::uint64_t>(length / groups))
    return length / groups;
  return fitting.size() == 1 ? std::optional(*fitting.begin()) : std::nullopt;
}

std::string sharing_text(const compute::Sharing& rows, const compute::Sharing& columns) {
  const auto is_whole = [](const compute::Sharing& sharing) { return sharing.size == sharing.period; };
  if (is_whole(rows) && is_whole(columns)) return "tensor";
  if (rows.size != 1 && columns.size != 1) return fmt::format("{}x{}", rows.size, columns.size);
  const compute::Sharing& shared = rows.size == 1 ? columns : rows;
  return is_whole(shared) ? "channel" : std::to_string(shared.size);
}

}  // namespace

Error misfit(const std::string& cause) {
  return {ErrorKind::Unsupported, cause, "--raw gives the entries as they are stored"};
}

std::optional<TensorView> Parts::find(std::string_view end) const {
  const auto found = std::ranges::find(entries, end, [](const auto& entry) { return entry.first; });
  if (found == entries.end()) return std::nullopt;
  TensorView view = found->second(nullptr);
  if (view.memory()->machine().byte_order != std::endian::little || view.element_count() == 0 ||
      view.dtype().kind == NumberKind::Complex || view.dtype().is_string())
    throw misfit(fmt::format("its part {} is {}, or is big-endian", end, signature(view)));
  return view;
}

TensorView Parts::get(std::string_view end) const {
  if (std::optional<TensorView> view = find(end)) return *std::move(view);
  throw Error(ErrorKind::BadFile, fmt::format("it is quantized, and its part {} is missing", end),
              "name the folder or the index if it has other shards, or give --raw for what is stored");
}

TensorView as_matrix(const TensorView& view) { return compute::reshape(view, {-1, last_length(view)}); }

Weight with_scales(const TensorView& codes, const TensorView& scales, const std::string& kind,
                   const Shape& group_sizes) {
  const auto mismatch = [&] {
    return misfit(fmt::format("scales of {} do not fit its {} codes of {}, in groups of a known size",
                              signature(scales), kind, list_text(codes.shape())));
  };
  Shape shape = codes.shape();
  Shape groups = scales.element_count() == 1 ? Shape() : scales.shape();
  if (groups.size() > shape.size()) throw mismatch();
  if (groups.empty() || (shape.size() > 2 && groups.front() == scales.element_count())) {
    // One for the whole, or for each index of the first axis.
    shape = groups.empty() ? as_matrix(codes).shape()
                           : Shape{shape.front(), codes.element_count() / shape.front()};
    if (!groups.empty() && groups.front() != shape.front()) throw mismatch();
    groups = {scales.element_count()};
  }
  groups.resize(shape.size(), 1);
  if (shape.size() < 2 || !std::equal(shape.begin(), shape.end() - 2, groups.begin())) throw mismatch();
  const auto sharing = [&](std::size_t axis) {
    const std::optional<std::int64_t> size = group_size(shape[axis], groups[axis], group_sizes);
    if (!size) throw mismatch();
    return compute::Sharing{*size, shape[axis]};
  };
  const compute::Sharing rows = sharing(shape.size() - 2);
  const compute::Sharing columns = sharing(shape.size() - 1);
  return {{compute::reshape(codes, {-1, shape.back()}), compute::reshape(scales, {-1, groups.back()}), rows,
           columns},
          codes.shape(),
          kind + "/" + sharing_text(rows, columns)};
}

TensorView codes_in(const TensorView& words, const compute::BitFields& fields) {
  Shape shape = words.shape();
  const std::int64_t axis = fields.axis == 0 ? 0 : words.rank() - 1;
  const std::int64_t word_bits = 8 * words.dtype().byte_size;
  const bool fits = !shape.empty() && fields.bits >= 1 && fields.bits <= 8 && fields.length > 0 &&
                    words.encoding() == Encoding::Plain &&
                    (fields.axis != 0 || (words.rank() == 2 && word_bits == 32)) &&
                    shape[axis] == divide_up(checked_multiply(fields.length, fields.bits), word_bits);
  if (!fits) {
    throw misfit(fmt::format("{} does not hold {} codes of {} bits in each {}", signature(words),
                             fields.length, fields.bits, fields.axis == 0 ? "column" : "row"));
  }
  shape[axis] = fields.length;
  return reshaped(compute::unpack(as_matrix(words), fields), shape);
}

TensorView like_scales(const Weight& weight, const TensorView& factors) {
  const TensorView& scales = weight.scaled.scales;
  const bool is_list = factors.rank() < 2 && std::ranges::count(scales.shape(), 1) != 0;
  if (factors.element_count() != scales.element_count() ||
      (!is_list && factors.axes().back().length != scales.axes().back().length)) {
    throw misfit(fmt::format("its zero points or offsets of {} do not fit its scales of {}",
                             list_text(factors.shape()), list_text(scales.shape())));
  }
  return compute::reshape(factors, scales.shape());
}

TensorView as_table(const TensorView& groups, const compute::Sharing& sharing) {
  if (groups.shape() != Shape{sharing.period} || !groups.dtype().is_integer())
    throw misfit(fmt::format("its g_idx is {}, and it has {} inputs", signature(groups), sharing.period));
  return with_rank(groups, 2);
}

std::vector<double> numbers_in(const TensorView& view, std::int64_t count) {
  if (view.element_count() != count)
    throw misfit(fmt::format("one of its parts is {}, where {} numbers are due", signature(view), count));
  const std::int64_t size = view.dtype().byte_size;
  std::vector<std::byte> bytes(count * size);
  Gatherer(view).gather(view.address(), view.axes(), bytes);
  std::vector<double> numbers(count);
  for (std::int64_t i = 0; i < count; ++i) numbers[i] = to_double(view.dtype().decode(&bytes[i * size]));
  return numbers;
}

bool has_dtype(const TensorView& view, std::string_view name) { return view.dtype().name == name; }

std::int64_t last_length(const TensorView& view) { return view.rank() == 0 ? 1 : view.axes().back().length; }

std::int64_t count_in(const nlohmann::json& value) {
  return value.is_number_unsigned() && value.get<std::uint64_t>() <= INT32_MAX ? value.get<std::int64_t>()
                                                                               : 0;
}

TensorView scales_as(const TensorView& scales, std::string_view dtype) {
  return has_dtype(scales, "uint8") ? reinterpret(scales, {.dtype = &dtype_named(dtype)}) : scales;
}

Error undescribed(const Parts& parts) {
  const std::string& method = parts.config->method;
  return misfit(fmt::format(
      "it has codes of {} with scales, and {}", parts.codes().dtype().name,
      method.empty() ? "no config.json beside it names their scheme" : "we know no such form of " + method));
}

Weight float4_weight(const TensorView& stored, const TensorView& scales, bool is_mx) {
  static const std::vector<float> levels{0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6};
  const TensorView words = is_packed(stored) ? packed_bytes(stored) : stored;
  const std::int64_t size = is_mx ? 32 : 16;
  Weight weight = with_scales(codes_in(words, {4, checked_multiply(last_length(scales), size)}),
                              scales_as(scales, is_mx ? "float8_e8m0fnu" : "float8_e4m3fn"),
                              is_mx ? "mxfp4" : "nvfp4", {size});
  if (weight.scaled.rows.size != 1) throw misfit("its scales do not have a row for each of its own");
  weight.scaled.levels = levels;
  return weight;
}

}  // namespace tensorloupe::schemes
