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
#include "core/adapters/kit/structs.h"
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
constexpr std::int64_t kSizeOfMatIn4 = 96;
constexpr std::int64_t kSizeOfMatIn5 = 208;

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

// Of a type's code. For an object that does not tell its version, the program's Mat does.
int depth_bits_in(const Scope& scope) {
  if (scope.debugger != nullptr && scope.debugger->find_function("_ZN2cv8MatShape5clearEv")) return 5;
  if (scope.debugger != nullptr && scope.debugger->find_function("_ZN2cv3Mat10deallocateEv")) return 3;
  throw Error(ErrorKind::Unsupported,
              "its type depends on the version of OpenCV, whose symbols are not loaded",
              "name a cv::Mat instead");
}

// The ints flags, rows and cols, the step of a row, and the data.
Reading read_gpu_mat(const Value& mat) {
  Memory& home = *mat.home();
  const Address at = mat.address();
  const Address data = home.read_pointer(at + 16 + home.machine().pointer_size);
  if (data.is_null()) throw empty_matrix();
  const int depth_bits = depth_bits_in(mat.scope());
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
  return as_matrix(tensor_of_items(object, values.part(values.type()->target(), 0), shape,
                                   packed_strides(shape, Order::C)));
}

Range elements_of_vector(const Value& proxy, Address vector, std::int64_t item_size) {
  Memory& program = *proxy.program();
  const Address begin = program.read_pointer(vector);
  const auto size = static_cast<std::int64_t>(
      program.read_pointer(vector + program.machine().pointer_size).value - begin.value);
  if (size < 0 || size % item_size != 0) throw invalid_object(proxy, "its vector ends inside an element");
  return {begin, size};
}

// Of a std::vector of numbers or of points, whose channels are a last axis.
Tensor vector_of_type(const Value& proxy, Address vector, std::int64_t type) {
  // Up to there, the two versions agree.
  const int depth_bits = type < 8 ? 3 : depth_bits_in(proxy.scope());
  const Dtype* const dtype = dtype_for(kDepths, type % (1 << depth_bits));
  if (dtype == nullptr) throw invalid_object(proxy, "its type has no depth that we know");
  const std::int64_t channels = (type >> depth_bits) + 1;
  const Range elements = elements_of_vector(proxy, vector, channels * dtype->byte_size);
  Shape shape{elements.size / (channels * dtype->byte_size)};
  if (channels > 1) shape.push_back(channels);
  return dense_tensor(proxy, elements, *dtype, shape);
}

List list_of(const Range& items, std::int64_t item_size, const std::function<Value(Address)>& at) {
  const std::int64_t count = items.size / item_size;
  return {"a list of " + counted(count, "array"), count,
          [=](std::int64_t index) { return at(items.begin + (index * item_size)); }, true};
}

// What a function takes as InputArray or OutputArray: the int flags, whose bits 16 to 20 give the kind; a
// pointer to the object; and the ints width and height.
Reading read_proxy(const Value& proxy) {
  enum Kind : std::uint8_t { None, Mat, Matx, Vector, Vectors, Mats, GpuMat = 9, UMat };
  Memory& home = *proxy.home();
  const std::int64_t word = home.machine().pointer_size;
  const std::uint64_t flags = home.read_unsigned(proxy.address(), 4);
  const std::uint64_t kind = flags >> 16 & 31;
  const auto type = static_cast<std::int64_t>(flags & 0xfff);
  const Address object = home.read_pointer(proxy.address() + word);
  const auto at = [scope = proxy.scope()](const std::string& name, Address address) {
    return Value(declared_type(name), scope, address);
  };
  if (kind == None) throw Error(ErrorKind::Undefined, "it is cv::noArray()", "name another argument");
  if (object.is_null()) throw invalid_object(proxy, "it refers to nothing");
  if (kind == Mat) return at("cv::Mat", object);
  if (kind == GpuMat) return at("cv::cuda::GpuMat", object);
  if (kind == UMat) return at("cv::UMat", object);
  if (kind == Vector) return vector_of_type(proxy, object, type);
  if (kind == Vectors) {
    return list_of(elements_of_vector(proxy, object, 3 * word), 3 * word, [=](Address vector) {
      return at(fmt::format("cv::_InputArray::vector<{}>", type), vector);
    });
  }
  if (kind == Mats && word == kWord) {
    const std::int64_t size = depth_bits_in(proxy.scope()) == 5 ? kSizeOfMatIn5 : kSizeOfMatIn4;
    return list_of(elements_of_vector(proxy, object, size), size,
                   [=](Address mat) { return at("cv::Mat", mat); });
  }
  if (kind == Matx) {
    const Shape size = read_shape(home, proxy.address() + (2 * word), 2, 4);
    const Dtype* const dtype =
        type < 8 || depth_bits_in(proxy.scope()) == 5 ? dtype_for(kDepths, type) : nullptr;
    if (dtype != nullptr)
      return as_matrix(checked_tensor(proxy, proxy.program(), object, {dtype, std::nullopt},
                                      {size[1], size[0]}, {size[0], 1}));
  }
  throw Error(ErrorKind::Unsupported,
              fmt::format("it refers to a kind of container that we do not read, at {}", hex(object)),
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
    {"cv::_InputArray", read_proxy},
    {"cv::_OutputArray", read_proxy},
    {"cv::_InputOutputArray", read_proxy},
    // A name of our own, for one of the vectors in a proxy's vector. The argument is the code of its type.
    {"cv::_InputArray::vector",
     [](const Value& vector) -> Reading {
       return vector_of_type(vector, vector.address(), required_integer_argument(vector, 0));
     },
     Adapter::Role::Quiet},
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
