// libc++'s std::string inside a TensorProto. The packaged releases of protobuf are all built with libstdc++,
// so this message is a stand-in with the same members.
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
  stop_here("main");
}
