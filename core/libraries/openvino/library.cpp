// OpenVINO, whose tensors' classes are private. docs/libraries.md lists the versions checked. In 64-bit
// words:
//
//   ov::Tensor  0 a pointer to an ITensor
//   ov_tensor   0 a pointer to an ov::Tensor
//   ITensor     1 a pointer to itself
//   ViewTensor  3 the element type; 4 the lengths; 10 the byte strides, empty until they are asked for;
//               13 a once_flag; 14 the data
//   RoiTensor   3 a pointer to the ITensor that it is a region of; 5 the lengths; 11 the byte offset
#include "core/libraries/openvino/library.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/rtti.h"
#include "core/adapters/kit/words.h"
#include "core/operations/operations.h"
#include "core/tensor/packed.h"

namespace tensorloupe {
namespace {

constexpr auto kTypes = std::to_array<DtypeCode>({
    {1, "bool"},           {2, "bfloat16"},     {3, "float16"},        {4, "float32"},         {5, "float64"},
    {6, "int4"},           {7, "int8"},         {8, "int16"},          {9, "int32"},           {10, "int64"},
    {14, "uint4"},         {16, "uint8"},       {17, "uint16"},        {18, "uint32"},         {19, "uint64"},
    {21, "float8_e4m3fn"}, {22, "float8_e5m2"}, {24, "float4_e2m1fn"}, {25, "float8_e8m0fnu"},
});

constexpr auto kViewClasses = std::to_array<std::string_view>(
    {"N2ov10ViewTensorE", "N2ov18ReadOnlyViewTensorE", "N2ov17StridedViewTensorE",
     "N2ov25ReadOnlyStridedViewTensorE", "N2ov15AllocatedTensorE"});
constexpr std::string_view kRegionClass = "N2ov9RoiTensorE";

// Earlier releases number the types in other ways, which no tensor tells apart. They lack this class.
bool has_known_codes(const Value& object) {
  return object.scope().symbols->find_symbol("_ZTIN2ov2op3v1619SparseFillEmptyRowsE").has_value();
}

void require_view(const Words& tensor) {
  if (std::ranges::count(kViewClasses, tensor.class_name()) != 0) {
    constexpr std::int64_t kOnceDone = 2;
    const std::int64_t once = tensor.integer(13, 4);
    if (tensor.pointer(1) != tensor.address() || once < 0 || once > kOnceDone) throw tensor.misfit();
    return;
  }
  const Hierarchy classes(tensor.owner().scope(), tensor.address());
  const std::string way_out = "copy_to() a tensor of your own in the program";
  if (classes.find("ov::IRemoteTensor")) throw in_device_memory(way_out);
  if (!classes.find("ov::ITensor")) throw tensor.misfit();
  throw Error(ErrorKind::Unsupported, "its class is a plugin's own, whose layout we do not know", way_out);
}

Reading read_tensor(const Value& object) {
  const Words outer = Words(object).held(0);
  Words whole = outer;
  std::int64_t offset = 0;
  constexpr int kMaxRegions = 64;
  for (int depth = 0; whole.class_name() == kRegionClass; ++depth) {
    if (depth == kMaxRegions || whole.pointer(1) != whole.address()) throw whole.misfit();
    offset = checked_add(offset, whole.integer(11));
    whole = whole.behind(3);
  }
  require_view(whole);
  const bool is_region = whole.address() != outer.address();
  const Shape shape = outer.vector_shape(is_region ? 5 : 4);
  const Shape strides = whole.vector_shape(10);
  if ((is_region || !strides.empty()) && strides.size() != shape.size()) throw whole.misfit();

  const std::int64_t code = whole.integer(3, 4);
  const bool is_known = has_known_codes(object);
  return typed(
      is_known ? dtype_for(kTypes, code) : nullptr,
      unknown_dtype(fmt::format("element type {}{}", code, is_known ? "" : " of a release before 2025.2")),
      shape, "cpu", [=](const Dtype& dtype) -> Tensor {
        const Address data = whole.pointer(14);
        if (element_count(object, shape) == 0) return dense_tensor(object, {data, 0}, dtype, shape);
        if (data.is_null()) throw whole.misfit();
        if (strides.empty())
          return {stored_view(object.program(), data, dtype, packed_axes(shape, dtype.byte_size, Order::C))};
        if (dtype.bits != 0 || strides.back() < dtype.byte_size) throw whole.misfit();
        const TensorView view(object.program(), data + offset, dtype, strided_axes(shape, strides, 1));
        if (is_region) {
          const Shape all = whole.vector_shape(4);
          if (all.size() != strides.size()) throw whole.misfit();
          require_within(view.with(data, strided_axes(all, strides, 1)).extent(), view);
        }
        return {view};
      });
}

Reading read_c_handle(const Value& object) {
  return object.part(pointer_type(declared_type("ov::Tensor"), object.program()->machine()), 0);
}

constexpr auto kAdapters = std::to_array<Adapter>({
    {"ov::Tensor", read_tensor, Adapter::Role::Library, 4},
    {"ov_tensor", read_c_handle},
});

std::unique_ptr<OperationFinder> openvino_finder() {
  return unseen_library("OpenVINO", {"_ZN2ov12InferRequest5inferEv", "_ZN2ov12InferRequest11start_asyncEv"});
}

}  // namespace

std::span<const Adapter> openvino_adapters() { return kAdapters; }

Library openvino_library() {
  return {.adapters = {openvino_adapters()}, .operation_finders = {openvino_finder}};
}

}  // namespace tensorloupe
