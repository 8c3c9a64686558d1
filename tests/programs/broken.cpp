// Objects and memory that must be refused.
#include <sys/mman.h>

#include <Eigen/Core>
#include <cstring>

#include "oracle.h"

// Fills an object's bytes with `words`, and never runs its constructor or destructor.
template <class T>
union Forged {
  explicit Forged(std::initializer_list<long> words) {
    std::memcpy(bytes, words.begin(), sizeof(long) * words.size());
  }
  ~Forged() {}  // NOLINT(modernize-use-equals-default): that would be deleted.
  unsigned char bytes[sizeof(T)];
  T object;
};

void second_pass() {
  for (int pass = 0; pass < 2; ++pass) {
    stop_here("loop");
    const Eigen::MatrixXf inside = Eigen::MatrixXf::Ones(2, 2);
    const Eigen::Matrix2f fixed = inside;
    stop_here("constructed");
  }
}

int main() {
  constexpr long kPage = 4096;
  auto* pages = static_cast<float*>(
      mmap(nullptr, 5 * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::fill_n(pages, 5 * kPage / 4, 1.0F);
  float* guarded = pages + (3 * kPage / 4);
  munmap(pages + (kPage / 4), kPage);
  mprotect(guarded, kPage, PROT_NONE);

  const auto real = reinterpret_cast<long>(pages);
  const Forged<Eigen::MatrixXf> negative{real, -3, 2};
  const Forged<Eigen::MatrixXf> overflowing{real, 1L << 40, 1L << 40};
  const Forged<Eigen::MatrixXf> no_data{0, 2, 2};
  const Forged<Eigen::MatrixXf> wild{0xdead0000beef0, 2, 2};
  const Forged<Eigen::MatrixXf> too_long{real, 1000, 1000};
  const Forged<Eigen::MatrixXf> empty_but_vast{real, real, 0};
  const Forged<std::vector<float>> backwards{real + 8, real, real + 8};
  const Forged<std::vector<float>> misaligned{real, real + 6, real + 8};
  const Forged<std::vector<float>> over_capacity{real, real + 16, real + 8};
  const Eigen::Map<Eigen::MatrixXf> null_map(nullptr, 2, 2);
  stop_here("main");
  second_pass();
}
