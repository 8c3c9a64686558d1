// The benchmark's scans. It stops with 1 GiB of each dtype in turn.
#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <span>

#include "oracle.h"

namespace {

constexpr long kBytes = 1L << 30;

// Values that repeat with a long, odd period. Drawing each one would take longer than the benchmark.
template <class Draw>
void fill(std::vector<char>& bytes, const Draw& draw, long period = 1000003) {
  std::vector<decltype(draw())> values(period);
  std::ranges::generate(values, draw);
  const long size = period * static_cast<long>(sizeof values.front());
  for (long done = 0; done < std::ssize(bytes); done += size)
    std::memcpy(&bytes[done], values.data(), std::min(size, std::ssize(bytes) - done));
}

// Random bytes, of which the first are `kScales` float16 scales.
template <int kSize, int kScales>
auto block(std::mt19937& bits) {
  std::array<std::uint16_t, kSize / 2> words{};
  for (std::uint16_t& word : words) word = bits();
  for (int i = 0; i < kScales; ++i) words[i] = 0x2000 + (words[i] % 0x400);
  return words;
}

struct Packed {
  float x, y, z;
};
struct alignas(16) Padded {
  float x, y, z;
};
struct Lit : Padded {
  alignas(16) float intensity;
};

template <class Point>
std::span<const Point> cloud_in(const char* data) {
  return {reinterpret_cast<const Point*>(data), 10000000};
}

void stop_with(const char* name, const std::vector<char>& bytes) {
  const char* const data = bytes.data();
  const auto packed = cloud_in<Packed>(data);
  const auto padded = cloud_in<Padded>(data);
  const auto lit = cloud_in<Lit>(data);
  keep(name, data, packed, padded, lit);
  stop_here("filled");
  keep(name, data, packed, padded, lit);
}

}  // namespace

int main() {
  std::mt19937 bits(1);
  std::normal_distribution<float> distribution;
  const auto normal = [&] { return distribution(bits); };
  std::vector<char> bytes(kBytes);
  const auto show = [&](const char* name, const auto& draw, long period = 1000003) {
    fill(bytes, draw, period);
    stop_with(name, bytes);
  };
  show("float32", normal, 1L << 26);
  show("half-nan", [&] { return bits() % 2 == 0 ? NAN : normal(); });
  show("float16", [&] { return Eigen::half(normal()); });
  show("bfloat16", [&] { return Eigen::bfloat16(normal()); });
  show("int8", [&] { return static_cast<std::int8_t>(std::clamp(normal() * 32, -127.0F, 127.0F)); });
  show("float8_e4m3fn", [&] { return static_cast<std::uint8_t>((bits() % 0x7f) | (bits() & 0x80)); });
  show("float8_e5m2", [&] { return static_cast<std::uint8_t>((bits() % 0x7c) | (bits() & 0x80)); });
  show("float4_e2m1fn", [&] { return static_cast<std::uint8_t>(bits()); });
  show("float64", [&] { return static_cast<double>(normal()); });
  show("int64", [&] { return static_cast<std::int64_t>(normal() * 1e6); });
  show("complex64", normal);
  show("q8_0", [&] { return block<34, 1>(bits); }, 100003);
  show("q4_0", [&] { return block<18, 1>(bits); }, 100003);
  show("q4_K", [&] { return block<144, 2>(bits); }, 100003);
}
