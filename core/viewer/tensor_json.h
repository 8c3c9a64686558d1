#pragma once

#include "core/viewer/rows.h"

// A tensor's facts, as the texts that the page shows. page/types.js describes each object.
namespace tensorloupe::viewer {

// "reference" or "error", in the tensor's shape. Throws if the shapes differ.
ResolvedTensor comparison_part(std::string_view part, const ResolvedTensor& tensor, ResolvedTensor reference);
checkpoint::EntryDiff compared(const ResolvedTensor& tensor, const ResolvedTensor& reference,
                               const Closeness& closeness, Job& job);

Json description_json(const ResolvedTensor& tensor);
Json statistics_json(const TensorView& view, int precision, Job& job);
Json comparison_json(const checkpoint::EntryDiff& diff, int precision);  // It has values.
Json element_json(const TensorView& view, const Shape& index, Job& job);

// A value with all of its digits, and its stored bits in hexadecimal. Those are empty if it has none of its
// own.
std::string exact_text(const Dtype& dtype, const Scalar& value);
std::string bits_text(const TensorView& view, std::span<const std::byte> element);

}  // namespace tensorloupe::viewer
