// libc++'s std::string inside a TensorProto. The packaged releases of protobuf are all built with libstdc++,
// so this message is a stand-in with the same members.
#include <cstring>
#include <map>

#include "oracle.h"

namespace tensorflow {
struct TensorProto {
  int dtype_ = 7;
  void* tensor_shape_ = nullptr;
  const std::string* tensor_content_ = new std::string;
  struct {
    const std::string* tagged_rep_or_elem_;
    int current_size_;
  } string_val_;
};
}  // namespace tensorflow

int main() {
  std::vector<tensorflow::TensorProto> protos;
  protos.reserve(40);
  for (int length = 0; length < 40; ++length)
    protos.push_back({.string_val_ = {new std::string(length, 'b'), 1}});
  // An empty string uses only its first two bytes. With the rest, it passes for libstdc++'s "wrong".
  std::map<std::string, std::vector<int>> named{{"", {7}}};
  void* const decoy = std::memcpy(std::aligned_alloc(1 << 16, 1 << 16), "wrong", 6);
  const std::uintptr_t words[] = {reinterpret_cast<std::uintptr_t>(decoy), 5, 100};
  std::memcpy(static_cast<void*>(const_cast<std::string*>(&named.begin()->first)), words, sizeof words);
  stop_here("main");
}
