// OpenCV's Mat, which clang does not describe. docs/types.md lists the versions checked.
//
// In both major versions it starts with four ints: flags, dims, rows, cols. Then:
//   4  data, five more pointers, a pointer to the sizes, a pointer to the steps.
//      The depth has 3 bits of the flags.
//   5  the int 153; data, five more pointers; ints dims, layout, C and ten sizes; ten steps.
//      The depth has 5 bits.
#include "core/libraries/opencv/library.h"

#include <fmt/core.h>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/base/text.h"
#include "core/host/debugger.h"
#include "core/libraries/opencv/umat_copy.h"

namespace tensorloupe {
namespace {

constexpr auto kDepths = std::to_array<DtypeCode>({
    {0, "uint8"},
    {1, "int8"},
    {2, "uint16"},
    {3, "int16"},
    {4, "int32"},
    {5, "float32"},
    {6, "float64"},
    {7, "float16"},
    {8, "bfloat16"},
    {9, "bool"},
    {10, "uint64"},
    {11, "int64"},
    {12, "uint32"},
});

constexpr std::uint64_t kMagic = 0x42FF;
constexpr std::int64_t kMarkOf5 = 153;
constexpr std::int64_t kMaxDimsOf5 = 10;

struct Header {
  Address data;
  Shape shape;
  Shape steps;
  int depth_bits;
};

Header header_of(const Value& mat) {
  Memory& home = *mat.home();
  const Address at = mat.address();
  const std::int64_t word = home.machine().pointer_size;
  const std::int64_t dims = checked_rank(mat, home.read_signed(at + 4, 4));
  if (home.read_signed(at + 16, 4) == kMarkOf5) {
    const Address data = at + 16 + word;
    const Address size = data + (6 * word);
    if (dims > kMaxDimsOf5 || (dims != 0 && home.read_signed(size, 4) != dims))
      throw invalid_object(mat, "it has two ranks");
    const Address steps = size + (divide_up(4 * (3 + kMaxDimsOf5), word) * word);
    return {home.read_pointer(data), read_shape(home, size + 12, dims, 4),
            read_shape(home, steps, dims, word), 5};
  }
  const Address sizes = home.read_pointer(at + 16 + (6 * word));
  const Address steps = home.read_pointer(at + 16 + (7 * word));
  // Up to two axes, both pointers lead into the object itself, of which this may be a copy.
  if (dims <= 2) {
    if (steps != sizes + 8 + (8 * word))
      throw invalid_object(mat, "it fits the layout of neither OpenCV 4 nor 5");
    return {home.read_pointer(at + 16), read_shape(home, at + 8, dims, 4),
            read_shape(home, at + 16 + (8 * word), dims, word), 3};
  }
  Memory& program = *mat.program();
  if (program.read_signed(sizes + -4, 4) != dims) throw invalid_object(mat, "it has two ranks");
  return {home.read_pointer(at + 16), read_shape(program, sizes, dims, 4),
          read_shape(program, steps, dims, word), 3};
}

Tensor as_matrix(Tensor tensor) {
  tensor.annotations.is_matrix = true;
  return tensor;
}

std::uint64_t flags_of(const Value& mat) {
  const std::uint64_t flags = mat.home()->read_unsigned(mat.address(), 4);
  if (flags >> 16 != kMagic) throw invalid_object(mat, "it lacks the magic number");
  return flags;
}

Error empty_matrix() {
  return {ErrorKind::Undefined, "the matrix is empty", "it was default-constructed, released or moved from"};
}

// `place` makes the tensor of a shape and strides, and so says where the elements are.
using Place = std::function<Tensor(const ElementType&, const Shape& shape, const Shape& strides)>;
Reading read_matrix(const Value& mat, Header header, const std::string& device, const Place& place) {
  const auto type = static_cast<std::int64_t>(flags_of(mat) & 0xfff);
  const std::int64_t depth = type % (1 << header.depth_bits);
  const std::int64_t channels = (type >> header.depth_bits) + 1;
  if (channels > 1) header.shape.push_back(channels);

  return typed(dtype_for(kDepths, depth), unknown_dtype(fmt::format("depth {}", depth)), header.shape, device,
               [=](const Dtype& dtype) {
                 Shape strides;
                 for (const std::int64_t step : header.steps) {
                   if (step % dtype.byte_size != 0)
                     throw invalid_object(mat, "a step is no whole number of elements");
                   strides.push_back(step / dtype.byte_size);
                 }
                 if (channels > 1) strides.push_back(1);
                 return as_matrix(place({&dtype, std::nullopt}, header.shape, strides));
               });
}

Reading read_mat(const Value& mat) {
  flags_of(mat);
  const Header header = header_of(mat);
  if (header.shape.empty() && header.data.is_null()) throw empty_matrix();
  return read_matrix(mat, header, "cpu",
                     [=](const ElementType& element, const Shape& shape, const Shape& strides) {
                       return checked_tensor(mat, mat.program(), header.data, element, shape, strides);
                     });
}

// In 4: the four ints, its allocator, an int, its UMatData, its offset there, and the sizes and steps of a
// Mat.
Reading read_umat(const Value& umat) {
  flags_of(umat);
  Memory& home = *umat.home();
  const Address at = umat.address();
  const std::int64_t dims = checked_rank(umat, home.read_signed(at + 4, 4));
  const Address sizes = home.read_pointer(at + 48);
  const Address steps = home.read_pointer(at + 56);
  Memory& program = *umat.program();
  if (home.machine().pointer_size != kWord || program.probe_ends({sizes + -4, 4}) ||
      program.read_signed(sizes + -4, 4) != dims || (dims <= 2 && steps != sizes + 56))
    throw in_device_memory("call getMat() in the program, as its layout is not that of OpenCV 4");
  const Address data = home.read_pointer(at + 32);
  if (data.is_null()) throw empty_matrix();
  const std::int64_t offset = home.read_signed(at + 40, kWord);
  const Header header{{}, read_shape(program, sizes, dims, 4), read_shape(program, steps, dims, kWord), 3};
  return read_matrix(umat, header, opencv::is_on_host(umat, data) ? "cpu" : "opencl",
                     [=](const ElementType& element, const Shape& shape, const Shape& strides) {
                       const auto [memory, range] = opencv::bytes_of(umat, data);
                       Tensor tensor =
                           checked_tensor(umat, memory, range.begin + offset, element, shape, strides);
                       require_within(range, tensor.view);
                       return tensor;
                     });
}

// The ints flags, rows and cols, the step of a row, and the data. Only the program's Mat tells the version.
Reading read_gpu_mat(const Value& mat) {
  Memory& home = *mat.home();
  const Address at = mat.address();
  const Address data = home.read_pointer(at + 16 + home.machine().pointer_size);
  if (data.is_null()) throw empty_matrix();
  const bool is_5 =
      mat.scope().debugger != nullptr && mat.scope().debugger->find_function("_ZN2cv8MatShape5clearEv");
  const int depth_bits = is_5 ? 5 : 3;
  const auto type = static_cast<std::int64_t>(flags_of(mat) & 0xfff);
  const Dtype* const dtype = dtype_for(kDepths, type % (1 << depth_bits));
  const std::int64_t pixel = dtype != nullptr ? dtype->byte_size * ((type >> depth_bits) + 1) : 0;
  const Header header{
      data, read_shape(home, at + 4, 2, 4), {home.read_signed(at + 16, kWord), pixel}, depth_bits};
  if (dtype == nullptr || header.shape[1] * pixel > header.steps[0])
    throw invalid_object(mat, "its rows are longer than their step");
  return read_matrix(mat, header, "cuda",
                     [=](const ElementType& element, const Shape& shape, const Shape& strides) {
                       require_gpu_access(mat, "cuda", "");
                       return checked_tensor(mat, mat.program(), data, element, shape, strides);
                     });
}

Reading read_fixed(const Value& object, std::size_t rank) {
  const Value values = object.defined().member("val");
  Shape shape;
  for (std::size_t axis = 0; axis < rank; ++axis)
    shape.push_back(required_integer_argument(object, 1 + axis));
  return as_matrix(checked_tensor(object, values.home(), values.address(),
                                  required_element_type(values.type()->target()), shape,
                                  packed_strides(shape, Order::C)));
}

// What a function takes as InputArray or OutputArray: the int flags, whose bits 16 to 20 give the kind; a
// pointer to the object; and the ints width and height.
Reading read_proxy(const Value& proxy) {
  enum Kind : std::uint8_t { None, Mat, Matx, Vector, Mats = 5, GpuMat = 9, UMat };
  Memory& home = *proxy.home();
  const std::int64_t word = home.machine().pointer_size;
  const std::uint64_t flags = home.read_unsigned(proxy.address(), 4);
  const std::uint64_t kind = flags >> 16 & 31;
  const Address object = home.read_pointer(proxy.address() + word);
  if (kind == None) throw Error(ErrorKind::Undefined, "it is cv::noArray()", "name another argument");
  if (object.is_null()) throw invalid_object(proxy, "it refers to nothing");
  if (kind == Mat) return Value(declared_type("cv::Mat"), proxy.scope(), object);
  if (kind == GpuMat) return Value(declared_type("cv::cuda::GpuMat"), proxy.scope(), object);
  if (kind == UMat) return Value(declared_type("cv::UMat"), proxy.scope(), object);
  // Above these codes, the two versions differ.
  const Dtype* const dtype = (flags & 0xfff) < 8 ? dtype_for(kDepths, flags & 7) : nullptr;
  if (kind == Matx && dtype != nullptr) {
    const Shape size = read_shape(home, proxy.address() + (2 * word), 2, 4);
    return as_matrix(checked_tensor(proxy, proxy.program(), object, {dtype, std::nullopt}, {size[1], size[0]},
                                    {size[0], 1}));
  }
  if (kind == Vector && dtype != nullptr) {
    const Address begin = proxy.program()->read_pointer(object);
    const auto size =
        static_cast<std::int64_t>(proxy.program()->read_pointer(object + word).value - begin.value);
    if (size % dtype->byte_size != 0) throw invalid_object(proxy, "its vector ends inside an element");
    return dense_tensor(proxy, {begin, size}, *dtype, {size / dtype->byte_size});
  }
  throw Error(ErrorKind::Unsupported,
              fmt::format("it refers to {} at {}",
                          kind == Mats ? "a vector of matrices" : "a container whose type it does not keep",
                          hex(object)),
              "name that in the caller, or stop after getMat()");
}

constexpr auto kAdapters = std::to_array<Adapter>({
    {"cv::Mat", read_mat},
    {"cv::Mat_", read_mat},
    {"cv::Matx", [](const Value& object) { return read_fixed(object, 2); }},
    {"cv::Vec", [](const Value& object) { return read_fixed(object, 1); }, Adapter::Role::Quiet},
    {"cv::MatExpr",
     [](const Value& object) -> Reading {
       throw holds_no_data(object.info().name, "assign it to a cv::Mat");
     },
     Adapter::Role::Quiet},
    {"cv::_InputArray", read_proxy, Adapter::Role::Quiet},
    {"cv::_OutputArray", read_proxy, Adapter::Role::Quiet},
    {"cv::_InputOutputArray", read_proxy, Adapter::Role::Quiet},
    {"cv::UMat", read_umat},
    {"cv::cuda::GpuMat", read_gpu_mat},
});

}  // namespace

std::span<const Adapter> opencv_adapters() { return kAdapters; }

Library opencv_library() {
  return {.adapters = {opencv_adapters()},
          .runtime_modules = {"libOpenCL.", "libpocl", "libnvidia-opencl.", "libigdrcl.", "libamdocl"},
          .runtime_functions = {"cv::ocl::OpenCL", "cv::UMatData"}};
}

}  // namespace tensorloupe
