#pragma once

#include "core/tensor/tensor_view.h"

// 4-bit elements, two to a byte. A view of them goes through a memory that gives each a byte of its own.
namespace tensorloupe {

enum class Nibbles : std::uint8_t { LowFirst, HighFirst };

// A view of `dtype` in the bytes from `address` on. The strides of `axes` count elements, as does `first`,
// the place of element [0, ...].
TensorView packed_view(const std::shared_ptr<Memory>& memory, Address address, const Dtype& dtype, Axes axes,
                       Nibbles order = Nibbles::LowFirst, std::int64_t first = 0);

// `bytes` is a view of single bytes. Its last axis doubles, and must be contiguous.
TensorView unpacked(const TensorView& bytes, const Dtype& dtype);

// A view of elements as they are usually stored, whatever their dtype: packed, quantized or plain.
TensorView stored_view(const std::shared_ptr<Memory>& memory, Address address, const Dtype& dtype, Axes axes);

bool is_packed(const TensorView& view);

// The uint8 view of the bytes under a packed view. Throws unless it covers them whole.
TensorView packed_bytes(const TensorView& view);

// That view, or the one of a quantized view's blocks. Absent for any other, and unless it covers them whole.
std::optional<TensorView> shared_bytes(const TensorView& view);

Nibbles nibble_order(const TensorView& packed);

// `copy` has a byte for each element of the packed `original`, and no gaps. This packs them as that does.
TensorView packed_like(const TensorView& original, const TensorView& copy);

// The program's bytes that hold the view's elements. Any view will do but one of strings or of a padded list.
Range stored_extent(const TensorView& view);

}  // namespace tensorloupe
