#pragma once

#include <array>
#include <vector>

// The points among which an index of an iq format chooses. Each is 8 or 4 neighbouring values.
namespace tensorloupe::blocks {

template <std::size_t kWidth>
using Codebook = std::vector<std::array<float, kWidth>>;

const Codebook<8>& iq2_xxs_codebook();
const Codebook<8>& iq2_xs_codebook();
const Codebook<8>& iq2_s_codebook();
const Codebook<4>& iq3_xxs_codebook();
const Codebook<4>& iq3_s_codebook();
const Codebook<8>& iq1_codebook();

}  // namespace tensorloupe::blocks
