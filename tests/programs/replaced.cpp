// Code that is replaced, and calls that end oddly. The first argument picks a scene. Each writes a checksum,
// which must be the same under a probe as in a plain run.
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <complex>
#include <csetjmp>
#include <cstdint>
#include <cstring>
#include <thread>

#include "oracle.h"

// Nearly every byte of this is in the middle of an instruction, where a stray breakpoint changes the sum.
#define FOUR(x) x x x x
#define ADDITIONS FOUR(FOUR(FOUR(FOUR(FOUR(FOUR(sum += 0x0101010101010101;))))))

// NOLINTBEGIN(modernize-avoid-setjmp-longjmp): they are what is tested.
using Layer = void (*)(float*);

#ifdef CALLER
extern "C" std::uint64_t work(Layer layer, float* x) {
  layer(x);
  return 1;
}
#elif defined(ADDER)
extern "C" std::uint64_t work(Layer /*layer*/, float* /*x*/) {
  std::uint64_t sum = 0;
  ADDITIONS
  return sum;
}

int main() {
  std::fprintf(oracle_file(), "%lx\n", work(nullptr, nullptr));
  return 0;
}
#else
std::string scene;
char** arguments;
std::jmp_buf landing;
std::array<float, 2> data{1, 2};

void exec_adder() { execl(arguments[2], arguments[2], nullptr); }

// GDB fails if it learns of two exits at once.
void outlive_child() {
  wait(nullptr);
  usleep(200000);
}

extern "C" [[gnu::noinline]] void layer(float* x) {
  x[0] += 1;
  if (scene.ends_with("exec-inside")) exec_adder();
  if (scene == "fork-inside" && fork() == 0) exec_adder();
  if (scene == "fork-inside") outlive_child();
  if (scene.ends_with("throw")) throw 1;
  if (scene.ends_with("jump")) std::longjmp(landing, 1);
}

template <class Function>
std::uint64_t guarded(Function function) {
  try {
    return setjmp(landing) == 0 ? function(layer, data.data()) : 2;
  } catch (int) {
    return 3;
  }
}

std::uint64_t in_library(const char* path) {
  void* const library = dlopen(path, RTLD_NOW);
  const auto sum = guarded(reinterpret_cast<std::uint64_t (*)(Layer, float*)>(dlsym(library, "work")));
  dlclose(library);
  return sum;
}

// First code that calls the layer, and then in its place code that returns a constant.
std::uint64_t generated() {
  constexpr std::array<std::uint8_t, 11> kCall{0x50, 0x48, 0x87, 0xFE, 0xFF, 0xD6, 0x58, 0x31, 0xC0, 0xC3};
  constexpr std::array<std::uint8_t, 11> kConstant{0x48, 0xB8, 1, 2, 3, 4, 5, 6, 7, 8, 0xC3};
  void* const code =
      mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::uint64_t sum = 0;
  for (const auto& bytes : {kCall, kConstant, kCall, kConstant}) {
    std::memcpy(code, bytes.data(), bytes.size());
    sum += guarded(reinterpret_cast<std::uint64_t (*)(Layer, float*)>(code));
    in_library(arguments[3]);  // The debugger sets its breakpoints again whenever a library comes.
  }
  return sum;
}

// clang-format off
[[gnu::noinline]] void other(float* p) { p[1] = 0; }
[[gnu::noinline]] void one_line(float* p) { p[1] *= 2; }
[[gnu::noinline]] void next_line(float* p) { p[1] *= 3; }
// clang-format on

// An odd call leaves a NaN and does not return. Its handler goes on at the return address.
[[gnu::noinline]] void fill(float* out, int i) {
  out[0] = NAN;
  if (i % 2 != 0 && scene == "throws") throw 1;
  if (i % 2 != 0) std::longjmp(landing, 1);
  try {
    throw 2;
  } catch (int) {
    out[0] = static_cast<float>(i);
  }
}

void leave_oddly() {
  for (volatile int i = 0; i < 6; i = i + 1) {
    try {
      if (setjmp(landing) == 0) fill(data.data(), i);
    } catch (int) {  // NOLINT(bugprone-empty-catch): nothing may lie between it and the return address.
    }
  }
}

struct Mixed {
  const float* data;
  double weight;
};
struct Owned {
  std::array<float, 2> values;
  ~Owned() { values[0] = 0; }
};
[[gnu::noinline]] std::array<float, 2> two(float by, const float* in) { return {in[0] * by, in[1] * by}; }
[[gnu::noinline]] std::array<float, 3> three(float by, const float* in) {
  return {in[0] * by, in[1] * by, by};
}
[[gnu::noinline]] std::array<double, 2> doubles(float by, const float* in) {
  return {in[0] * by, in[1] * by};
}
[[gnu::noinline]] std::array<int, 4> integers(float by, const float* in) {
  return {static_cast<int>(in[0] * by), 4, -1, 7};
}
[[gnu::noinline]] std::array<float, 5> five(float by, const float* in) { return {in[0] * by, 4, 0, 0, by}; }
[[gnu::noinline]] Mixed mixed(float by, const float* in) { return {in, by}; }
[[gnu::noinline]] Owned owned(float by, const float* in) { return {{in[0] * by, in[1] * by}}; }
[[gnu::noinline]] std::array<std::complex<float>, 1> turned(float by, const float* in) {
  return {{{in[0], by}}};
}

void count_up(int first, int count) {
  for (int i = first; i < first + count; ++i) {
    std::array<float, 2> values{static_cast<float>(i), 0};
    one_line(values.data());
  }
}

int main(int /*count*/, char** words) {
  arguments = words;
  scene = words[1];
  stop_here("main");
  std::uint64_t sum = 0;
  if (scene == "exec" || scene == "exec-inside" || scene == "fork-inside") layer(data.data());
  if (scene == "exec") exec_adder();
  if (scene.starts_with("library")) {
    for (const int library : {3, 4, 3, 4}) sum += in_library(words[library]);
  }
  if (scene.starts_with("generated")) sum = generated();
  if (scene == "throws" || scene == "jumps") leave_oddly();
  if (scene == "lines") {
    std::array<float, 6> rows{1, 1, 2, 2, 3, 3};
    other(&rows[4]);
    for (const int row : {0, 2, 4}) one_line(&rows.at(row));
  }
  if (scene == "results") {
    sum += two(2, data.data()).size();
    sum += three(2, data.data()).size() + doubles(2, data.data()).size() + integers(2, data.data()).size();
    sum += five(2, data.data()).size() + owned(2, data.data()).values.size() + turned(2, data.data()).size();
    sum += static_cast<std::uint64_t>(mixed(2, data.data()).weight);
  }
  if (scene == "forks") {
    count_up(0, 2);
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) return 1;
    const bool is_child = fork() == 0;
    count_up(is_child ? 10 : 2, 3);
    // GDB may repeat a hit during which another process ends, so the child waits for its parent's calls.
    close(ends[1]);
    if (char byte = 0; is_child) _exit(static_cast<int>(read(ends[0], &byte, 1)));
    outlive_child();
  }
  if (scene == "threads") {
    std::vector<std::jthread> threads;
    threads.reserve(3);
    for (const int first : {0, 40, 80}) threads.emplace_back(count_up, first, 40);
  }
  for (int first = 0; scene == "busy" && first < 1 << 24; first += 50) {
    count_up(first, 50);
    std::fputs("50 more calls\n", stderr);
  }
  if (scene != "fork-inside") std::fprintf(oracle_file(), "%lx %g %g\n", sum, data[0], data[1]);
}
#endif
// NOLINTEND(modernize-avoid-setjmp-longjmp)
