// Arrays, standard containers, pointers and wrappers.
#include <array>
#include <complex>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <valarray>

#include "oracle.h"

namespace config {
int height = 2;
float table[3] = {1.5F, 2.5F, 3.5F};
}  // namespace config

thread_local float per_thread[2] = {6, 7};
double global_matrix[2][2] = {{1, 2}, {3, 4}};

struct Padding {
  long unused[3] = {};
};
struct Named : Padding, std::vector<float> {
  using std::vector<float>::vector;
};
// Its vector is at another offset in Diamond than in Shared alone.
struct Shared : virtual std::vector<float> {
  int tag = 1;
};
struct Diamond : Shared, Padding {};
struct Layer {
  int id = 0;
  std::vector<float> weights;
  std::shared_ptr<std::vector<int>> bias;
};
struct Flags {
  unsigned low : 3;
  unsigned pick : 3;
};
struct OwnHalf {
  std::uint16_t bits;
};
enum class Token : std::int16_t { Pad = -1, Word = 700 };
using Activations = std::vector<float>;

struct Table {
  Activations right{7, 8};
  Activations wrong{0};
  const Activations& operator[](const char* key) const { return key[1] == ' ' ? right : wrong; }
};

template <class Container>
void expect_each(const char* expression, const char* dtype, const Container& container) {
  expect(expression, dtype, {static_cast<long>(std::size(container))},
         [&](const Index& i) { return container[i[0]]; });
}

#define EXPECT_EACH(container, dtype) expect_each(#container, dtype, container)

template <class T>
std::vector<T> extremes() {
  return {std::numeric_limits<T>::max(), 0, std::numeric_limits<T>::lowest(), 65,
          std::numeric_limits<T>::max() - 1};
}

void take_rows(float rows[][4], const std::vector<float>& reference) {
  asm volatile("" : : "r"(rows), "r"(&reference));
  stop_here("callee");
}

void use_variable_length(int n) {
  float row[n];
  float square[n][n];
  for (int i = 0; i < n * n; ++i) row[i % n] = square[i / n][i % n] = static_cast<float>(i);
  stop_here("variable length");
}

// Its member hides the global of the same name.
struct Model {
  float global_matrix[2] = {-1, -2};
  void forward() const {
    // On one line, LLDB would stop before `this` is stored.
    stop_here("method");
  }
};

int main() {
  float cube[2][3][4];
  for (int i = 0; i < 24; ++i) cube[i / 12][i / 4 % 3][i % 4] = sample(i);
  expect("cube", "float32", {2, 3, 4}, [&](const Index& i) { return cube[i[0]][i[1]][i[2]]; });
  static float wide[300][100];  // Over the 64 KiB that GDB will fetch.
  for (int i = 0; i < 30000; ++i) wide[i / 100][i % 100] = sample(i);
  expect("wide", "float32", {300, 100}, [&](const Index& i) { return wide[i[0]][i[1]]; });
  expect("global_matrix", "float64", {2, 2}, [&](const Index& i) { return global_matrix[i[0]][i[1]]; });
  EXPECT_EACH(config::table, "float32");
  EXPECT_EACH(per_thread, "float32");

  const bool truths[3] = {true, false, true};
  const char text[4] = {'a', '\n', '\x1b', 0};
  const std::byte raw[2] = {std::byte{200}, std::byte{65}};
  const Token tokens[2] = {Token::Word, Token::Pad};
  const auto i8 = extremes<std::int8_t>();
  const auto u8 = extremes<std::uint8_t>();
  const auto i16 = extremes<std::int16_t>();
  const auto u16 = extremes<std::uint16_t>();
  const auto i32 = extremes<std::int32_t>();
  const auto u32 = extremes<std::uint32_t>();
  const auto i64 = extremes<std::int64_t>();
  const auto u64 = extremes<std::uint64_t>();
  const std::vector<std::complex<float>> c64{{1, -2}, {0.5F, 3}, {0, 0}};
  const std::complex<double> c128[2] = {{1e-3, 2}, {-4, 5.25}};
  const _Complex float c_complex[2] = {{1, 2}, {3, -4}};
  const _Float16 halves[4] = {static_cast<_Float16>(0.2798), static_cast<_Float16>(-65504), 0, 1};
  const std::vector<_Float16> half_vector(halves, halves + 4);
  const OwnHalf own_halves[2] = {{0x3c00}, {0xc100}};
  EXPECT_EACH(truths, "bool");
  EXPECT_EACH(text, std::is_signed_v<char> ? "int8" : "uint8");
  EXPECT_EACH(raw, "uint8");
  EXPECT_EACH(tokens, "int16");
  EXPECT_EACH(i8, "int8");
  EXPECT_EACH(u8, "uint8");
  EXPECT_EACH(i16, "int16");
  EXPECT_EACH(u16, "uint16");
  EXPECT_EACH(i32, "int32");
  EXPECT_EACH(u32, "uint32");
  EXPECT_EACH(i64, "int64");
  EXPECT_EACH(u64, "uint64");
  EXPECT_EACH(c64, "complex64");
  EXPECT_EACH(c128, "complex128");
  EXPECT_EACH(c_complex, "complex64");
  EXPECT_EACH(halves, "float16");
  EXPECT_EACH(half_vector, "float16");
  expect_each("u16 --dtype f16", "float16", u16);
  expect_each("u16 --dtype BF16", "bfloat16", u16);
  expect_each("own_halves --dtype half", "float16", own_halves);

  Activations vector(&cube[0][0][0], &cube[0][0][0] + 24);
  vector.reserve(100);
  const std::vector<double> empty;
  const std::array<float, 0> empty_array{};
  const std::array<std::array<int, 3>, 2> nested{{{1, 2, 3}, {4, 5, 6}}};
  const std::vector<std::array<short, 2>> pairs{{1, 2}, {3, 4}, {5, 6}};
  const std::span<const float> span(vector.data() + 3, 5);
  const std::span<float, 4> fixed_span(vector.data() + 1, 4);
  const std::valarray<double> valarray{1.25, -2, 1e-9};
  const Named derived{4, 5, 6};
  Diamond diamond;
  diamond.assign({7, 8, 9});
  const Shared& virtual_base = diamond;
  std::vector<bool> mask(70);
  for (int i = 0; i < 70; ++i) mask[i] = i % 3 == 1;
  EXPECT_EACH(vector, "float32");
  EXPECT_EACH(empty, "float64");
  EXPECT_EACH(empty_array, "float32");
  EXPECT_EACH(span, "float32");
  EXPECT_EACH(fixed_span, "float32");
  EXPECT_EACH(valarray, "float64");
  EXPECT_EACH(derived, "float32");
  EXPECT_EACH(diamond, "float32");
  EXPECT_EACH(virtual_base, "float32");
  expect("mask", "bool", {70}, [&](const Index& i) { return static_cast<bool>(mask[i[0]]); });
  expect("nested", "int32", {2, 3}, [&](const Index& i) { return nested[i[0]][i[1]]; });
  expect("pairs", "int16", {3, 2}, [&](const Index& i) { return pairs[i[0]][i[1]]; });

  const auto& reference = vector;
  const auto* to_vector = &vector;
  const auto unique = std::make_unique<Activations>(vector);
  const auto shared = std::make_shared<const Activations>(vector);
  const std::optional<Activations> optional = vector;
  const auto wrapper = std::cref(vector);
  const std::unique_ptr<float[], void (*)(void*)> owned(vector.data(), [](void*) {});
  for (const char* name : {"reference", "to_vector", "*to_vector", "&vector", "unique", "*unique", "shared",
                           "optional", "wrapper", "owned[:24]"}) {
    expect_each(name, "float32", vector);
  }

  std::vector<Layer> layers{{1, {1, 2}, nullptr}, {2, {3, 4, 5}, std::make_shared<std::vector<int>>(2, 9)}};
  const auto top = std::make_unique<Layer>(layers[1]);
  const std::vector<Activations> ragged{{1}, {2, 3}};
  const Activations* pointers[2] = {ragged.data(), &ragged[1]};
  const int one = 1;
  EXPECT_EACH(layers[one].weights, "float32");
  EXPECT_EACH(*layers[1].bias, "int32");
  EXPECT_EACH(top->weights, "float32");
  EXPECT_EACH(ragged[one], "float32");
  EXPECT_EACH(*pointers[1], "float32");
  expect_each("ragged[-1]", "float32", ragged.back());

  float* p = vector.data();
  float* row_pointers[2] = {p, p + 4};
  const void* opaque = p;
  const auto address = reinterpret_cast<std::uintptr_t>(p);
  const int M = 3;
  const std::size_t K = 4;
  const std::vector<long> dims{6, 4};
  const Flags flags{5, 2};
  const long double extended[2] = {1, 2};
  const std::optional<Activations> nothing;
  const std::unique_ptr<Activations> no_owner;
  float* null = nullptr;
  auto* wild = reinterpret_cast<float*>(0xdead0000beef0);  // NOLINT(performance-no-int-to-ptr)
  const Table table;
  keep(table["a b"]);
  stop_here("main");
  take_rows(cube[1], vector);
  Model().forward();
  use_variable_length(2);
}
