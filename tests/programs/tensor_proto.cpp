// TensorProto, as a real protoc generates it from the schema in proto/, in TensorFlow's package or
// TensorBoard's.
#include <algorithm>
#include <complex>
#include <cstdint>

#include "oracle.h"

#ifdef TENSORBOARD
#include "tensorboard/compat/proto/tensor.pb.h"
using Proto = tensorboard::TensorProto;
#else
#include "tensorflow/core/framework/tensor.pb.h"
using Proto = tensorflow::TensorProto;
#endif

// A message in an arena has its pointers tagged in other ways.
Proto* make(int dtype, const Index& shape, google::protobuf::Arena* arena = nullptr) {
  Proto* const proto = Proto::default_instance().New(arena);
  proto->set_dtype(dtype);
  for (const long length : shape) proto->mutable_tensor_shape()->add_dim()->set_size(length);
  return proto;
}

std::vector<Proto*> protos;

// Lists of each length that has a layout or a rule of its own. `add` appends one element.
template <class T, class Add>
void add_lists(int dtype, const char* name, const Add& add) {
  static google::protobuf::Arena arena;
  for (const long length : {0, 1, 2, 4, 6, 9}) {
    Proto* const proto = make(dtype, {2, 3}, protos.size() % 5 < 2 ? &arena : nullptr);
    const auto element = [](long i) { return static_cast<T>(static_cast<int>(sample(i + 1) * 4) % 100); };
    for (long i = 0; i < length; ++i) add(*proto, element(i));
    expect(("protos[" + std::to_string(protos.size()) + "]").c_str(), name, {2, 3}, [&](const Index& i) {
      return length == 0 ? T{} : element(std::min((i[0] * 3) + i[1], length - 1));
    });
    protos.push_back(proto);
  }
}

int main() {
  const auto add_int = [](Proto& proto, auto value) { proto.add_int_val(value); };
  const auto add_half = [](Proto& proto, std::uint16_t bits) { proto.add_half_val(bits); };
  add_lists<float>(1, "float32", [](Proto& proto, float value) { proto.add_float_val(value); });
  add_lists<double>(2, "float64", [](Proto& proto, double value) { proto.add_double_val(value); });
  add_lists<std::int8_t>(11, "int8", add_int);
  add_lists<std::uint16_t>(17, "uint16", add_int);
  add_lists<std::int64_t>(109, "int64", [](Proto& proto, std::int64_t value) { proto.add_int64_val(value); });
  add_lists<bool>(10, "bool", [](Proto& proto, bool value) { proto.add_bool_val(value); });
  add_lists<std::uint16_t>(19, "float16", add_half);
  add_lists<std::uint32_t>(22, "uint32",
                           [](Proto& proto, std::uint32_t value) { proto.add_uint32_val(value); });
  add_lists<std::uint64_t>(23, "uint64",
                           [](Proto& proto, std::uint64_t value) { proto.add_uint64_val(value); });
  add_lists<std::complex<float>>(8, "complex64", [](Proto& proto, std::complex<float> value) {
    proto.add_scomplex_val(value.real());
    proto.add_scomplex_val(value.imag());
  });

  const std::vector<float> values = samples(24);
  Proto& content = *make(1, {2, 3, 4});
  content.set_tensor_content(std::string(reinterpret_cast<const char*>(values.data()), 96));
  content.add_float_val(-1);
  expect_items("content", "float32", {2, 3, 4}, values.data());
  Proto& scalar = *make(1, {});
  scalar.set_tensor_content(std::string(reinterpret_cast<const char*>(values.data()), 4));
  expect_items("scalar", "float32", {}, values.data());
  Proto& cleared = *make(1, {5, 6, 7});
  for (const float value : values) cleared.add_float_val(value);
  cleared.mutable_tensor_shape()->mutable_dim()->RemoveLast();
  cleared.mutable_tensor_shape()->mutable_dim()->RemoveLast();
  expect_items("cleared", "float32", {5}, values.data());

  Proto& vast = *make(1, {1000000, 1000000});
  vast.add_float_val(2.5);
  Proto& long_tail = *make(5, {3, 1000000});
  for (const int value : {7, -3, 1}) long_tail.add_int_val(value);
  Proto& fp8 = *make(25, {3});
  fp8.set_float8_val("\x38\x7e");  // NOLINT(modernize-raw-string-literal): these are numbers.
  Proto& strings = *make(7, {2, 2});
  for (const std::string& text :
       {std::string("it's"), std::string("\xff\0\x1b[2J\n", 7), std::string(300, 'x')})
    strings.add_string_val(text);
  Proto& one_string = *make(7, {1});
  one_string.add_string_val("caf\xc3\xa9");
  Proto& encoded = *make(7, {3});
  encoded.set_tensor_content(std::string("\x02\x00\x82\x01", 4) + "ab" + std::string(130, 'y'));

  Proto& short_content = *make(1, {2, 3});
  short_content.set_tensor_content("12345");
  Proto& short_strings = *make(7, {2});
  short_strings.set_tensor_content("\x05\x05xyz");
  Proto& unknown_length = *make(1, {-1, 3});
  Proto& unknown_rank = *make(1, {});
  unknown_rank.mutable_tensor_shape()->set_unknown_rank(true);
  Proto& unknown_dtype = *make(77, {24});
  unknown_dtype.set_tensor_content(content.tensor_content());
  expect_items("unknown_dtype --dtype f32", "float32", {24}, values.data());
  Proto& variant = *make(21, {});
  stop_here("main");
}
