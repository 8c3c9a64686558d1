// A QTensorImpl is a TensorImpl and a pointer to its quantizer. After its reference counts and a word for its
// type, that has a double scale and an int64 zero point; or a tensor of each, and the axis along which they
// run.
#include "core/libraries/torch/values.h"

#include <fmt/core.h>

#include <cstring>

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/rtti.h"
#include "core/dtype/encode.h"
#include "core/scan/engine/edge_items.h"
#include "core/tensor/derived.h"

namespace tensorloupe::torch {
namespace {

std::vector<double> parameters_at(const Value& object, Address address, std::int64_t count) {
  const Reading reading = read_held(Value(declared_type("at::Tensor"), object.scope(), address));
  const auto* tensor = std::get_if<Tensor>(&reading);
  if (tensor == nullptr || tensor->view.element_count() != count)
    throw invalid_object(object, "it lacks a scale for each channel");
  return mapped(read_all_items(tensor->view.opened()).values,
                [](const Scalar& value) { return to_double(value); });
}

}  // namespace

TensorView with_signs(const TensorView& stored, bool is_conjugate, bool is_negative) {
  const Dtype& dtype = stored.dtype();
  const bool is_complex = dtype.kind == NumberKind::Complex;
  if (!is_negative && !(is_conjugate && is_complex)) return stored;
  if (dtype.is_integer())
    throw Error(ErrorKind::Unsupported, "it is a negative view of integers",
                "look at the result of resolve_neg() in the program");
  return transformed(stored, dtype, is_conjugate ? Encoding::Conjugate : Encoding::Negative,
                     [=, &dtype](std::span<const std::byte> elements, std::int64_t, std::byte* values) {
                       for (std::size_t at = 0; at < elements.size(); at += dtype.byte_size) {
                         Complex value = to_complex(dtype.decode(&elements[at]));
                         if (is_conjugate) value = std::conj(value);
                         encode(dtype, is_negative ? -value : value, values + at);
                       }
                     });
}

TensorView dequantized(const TensorView& stored, const std::vector<double>& scales,
                       const std::vector<double>& zero_points, std::optional<std::int64_t> axis) {
  const std::int64_t channel_stride =
      axis ? std::max<std::int64_t>(stored.axes()[*axis].byte_stride / stored.dtype().byte_size, 1) : 1;
  const auto scale = [=, &dtype = stored.dtype()](std::span<const std::byte> elements, std::int64_t first,
                                                  std::byte* values) {
    for (std::int64_t i = 0; i < std::ssize(elements) / dtype.byte_size; ++i) {
      const std::size_t channel = (first + i) / channel_stride % scales.size();
      // PyTorch rounds a single scale to float32.
      const double factor = axis ? scales[channel] : static_cast<float>(scales[channel]);
      const auto value = static_cast<float>(
          (to_double(dtype.decode(&elements[i * dtype.byte_size])) - zero_points[channel]) * factor);
      std::memcpy(values + (i * sizeof value), &value, sizeof value);
    }
  };
  return transformed(stored, dtype_named("float32"), Encoding::Quantized, scale);
}

Tensor dequantized(const Value& object, Address impl, const Header& header, const TensorView& stored) {
  Memory& memory = *object.program();
  const Address quantizer = memory.read_pointer(impl + header.impl_size);
  const Address fields = quantizer + header.counts_end + 8;
  const std::string kind = mangled_class_name(memory, quantizer).value_or("");
  std::vector<double> scales;
  std::vector<double> zero_points;
  std::optional<std::int64_t> channel_axis;
  std::string note = fmt::format("dequantized from {}, with ", stored.dtype().name);
  if (kind == "N2at24PerTensorAffineQuantizerE") {
    scales = {std::bit_cast<double>(memory.read_unsigned(fields, 8))};
    zero_points = {static_cast<double>(memory.read_signed(fields + 8, 8))};
    note += fmt::format("scale {} and zero point {}", scales.front(), zero_points.front());
  } else if (kind.find("PerChannelAffine") != std::string::npos && stored.is_dense()) {
    const std::int64_t axis = memory.read_signed(fields + 16, 8);
    if (axis < 0 || axis >= stored.rank()) throw invalid_object(object, "its channels are on no axis");
    scales = parameters_at(object, fields, stored.axes()[axis].length);
    zero_points = parameters_at(object, fields + 8, stored.axes()[axis].length);
    channel_axis = axis;
    note += fmt::format("a scale and a zero point for each index of axis {}", axis);
  } else {
    throw Error(ErrorKind::Unsupported, "it is quantized in a way that we do not know",
                "look at the result of dequantize() in the program");
  }
  return {.view = dequantized(stored, scales, zero_points, channel_axis), .note = note};
}

}  // namespace tensorloupe::torch
