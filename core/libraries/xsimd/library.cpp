// xsimd, from version 8 on. docs/libraries.md lists the versions checked.
//
//   batch<T, Arch>            data, in a base: a register that T fills, whose own type may not tell T
//   batch<complex<T>, Arch>   m_real and m_imag, each a batch<T, Arch>
//   batch_bool<T, Arch>       data: such a register; for AVX-512, an integer; if emulated, an array of bool
#include "core/libraries/xsimd/library.h"

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/lanes.h"

namespace tensorloupe {
namespace {

Tensor read_complex_batch(const Value& batch, const Value& real, const Value& imaginary) {
  const Sequence lanes = read_lanes(real, real.member("data"));
  const ElementType element = required_element_type(first_argument_at(batch, 0).type());
  const std::int64_t size = lanes.byte_stride;
  if (element.dtype->byte_size != 2 * size || imaginary.info().name != real.info().name)
    throw unknown_layout(batch, "two equal halves");
  std::vector<std::byte> pairs(2 * lanes.length * size);
  for (std::int64_t i = 0; i < 2 * lanes.length; ++i) {
    const Address half = (i % 2 == 0 ? real : imaginary).member("data").address();
    batch.home()->read_exactly(half + (i / 2 * size), std::span(pairs).subspan(i * size, size));
  }
  return checked_tensor(batch, std::make_shared<BufferMemory>(batch.program()->machine(), std::move(pairs)),
                        BufferMemory::kStart, element, {lanes.length}, {1});
}

Reading read_batch(const Value& batch) {
  if (const auto real = batch.find_member("m_real"))
    return read_complex_batch(batch, *real, batch.member("m_imag"));
  return read_lanes(batch, batch.member("data"));
}

// A predicate of SVE or RVV has bits, in a type that looks like a register. AVX-512 VL has narrower vectors.
Reading read_batch_bool(const Value& mask) {
  constexpr std::int64_t kZmmBytes = 64;
  const auto is_for = [&](std::string_view name) { return mask.info().name.find(name) != std::string::npos; };
  if (is_for("sve<") || is_for("rvv<") || is_for("avx512vl"))
    throw unknown_layout(mask, "lanes that we know");
  const Value data = mask.member("data");
  const std::int64_t size = data.info().byte_size.value_or(0);
  if (innermost_type(data.type())->info().kind == TypeKind::Bool) return read_mask(mask, data, size);
  return read_mask(mask, data, lanes_in(mask, data.info().kind == TypeKind::Unsigned ? kZmmBytes : size));
}

constexpr auto kXsimdAdapters = std::to_array<Adapter>({
    {"xsimd::batch", read_batch},
    {"xsimd::batch_bool", read_batch_bool},
});

}  // namespace

std::span<const Adapter> xsimd_adapters() { return kXsimdAdapters; }

Library xsimd_library() { return {.adapters = {xsimd_adapters()}}; }

}  // namespace tensorloupe
