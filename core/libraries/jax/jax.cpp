// JAX's arrays on the CPU. docs/libraries.md lists the versions checked. In 64-bit words:
//
//   ArrayImpl      after the object's header, 0 whether it is constructed; 4 the lengths; 11 a PjRtArray
//   PjRtArray      an inlined vector of buffers, one for each shard
//   buffer         12 its tracker, with the raw buffer and the events that define it; 15 its xla::Shape
//   xla::Shape     0 the element type; inlined vectors of 1 the lengths, 13 the axes from the innermost, 20
//   tiles AsyncValue     1 its state; 8 what it holds device memory  1 the data and 2 the size, or 1 a
//   pointer to an allocation that has those
//
// An inlined vector starts with twice its length, plus 1 if a pointer follows in place of the items.
#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/words.h"
#include "core/cpython/object.h"
#include "core/libraries/jax/library.h"
#include "core/tensor/packed.h"

namespace tensorloupe {
namespace {

constexpr auto kTypes = std::to_array<DtypeCode>({
    {1, "bool"},
    {2, "int8"},
    {3, "int16"},
    {4, "int32"},
    {5, "int64"},
    {6, "uint8"},
    {7, "uint16"},
    {8, "uint32"},
    {9, "uint64"},
    {10, "float16"},
    {11, "float32"},
    {12, "float64"},
    {15, "complex64"},
    {16, "bfloat16"},
    {18, "complex128"},
    {19, "float8_e5m2"},
    {20, "float8_e4m3fn"},
    {21, "int4"},
    {22, "uint4"},
    {23, "float8_e4m3b11fnuz"},
    {24, "float8_e5m2fnuz"},
    {25, "float8_e4m3fnuz"},
    {32, "float4_e2m1fn"},
    {33, "float8_e8m0fnu"},
});

// The words that move between releases.
struct Release {
  std::int64_t shards;  // In the PjRtArray.
  bool has_shared_shape;
  std::int64_t raw_buffer;  // In the tracker, as is the next.
  std::int64_t event;
  bool has_event_list;  // Then the word after the raw buffer starts an inlined vector.
  std::int64_t memory;  // In the raw buffer. The size follows it.
};
constexpr auto kReleases = std::to_array<Release>({
    {.shards = 18,
     .has_shared_shape = false,
     .raw_buffer = 1,
     .event = 2,
     .has_event_list = false,
     .memory = 3},
    {.shards = 13,
     .has_shared_shape = true,
     .raw_buffer = 0,
     .event = 3,
     .has_event_list = true,
     .memory = 4},
});

constexpr std::int64_t kOneInlinedItem = 2;

Error unknown_array() {
  return {ErrorKind::Unsupported, "it is not on the CPU, or is of a release of JAX that we do not know",
          "look at the result of numpy.asarray() in the program"};
}

Error deleted() {
  return {ErrorKind::Freed, "it was deleted, or donated to a computation", "stop before that call"};
}

Words items_of(const Words& object, std::int64_t word) {
  return object.integer(word) % 2 == 0 ? object.from(word + 1) : object.behind(word + 1);
}

Shape integers_of(const Words& object, std::int64_t word) {
  return read_shape(*object.owner().program(), items_of(object, word).address(),
                    checked_rank(object.owner(), object.integer(word) / 2), Words::kBytes);
}

const Release& release_of(const Words& array) {
  if (array.class_name() != "N3xla4ifrt9PjRtArrayE") throw unknown_array();
  bool is_deleted = false;
  for (const Release& release : kReleases) {
    bool fits = false;
    attempt([&] {
      const Words buffer = items_of(array, release.shards).behind(0);
      if (buffer.class_name() != "N3xla20CommonPjRtBufferImplE") return;
      is_deleted = is_deleted || buffer.pointer(12).is_null();
      fits = buffer.behind(12).behind(release.raw_buffer).class_name() == "N3xla12CpuRawBufferE";
    });
    if (fits) return release;
  }
  throw is_deleted ? deleted() : unknown_array();
}

void require_ready(const Words& value) {
  constexpr std::int64_t kReady = 2;
  constexpr std::int64_t kFailed = 3;
  const std::int64_t state = value.integer(1);
  if (state == kFailed)
    throw Error(ErrorKind::Unsupported, "its computation failed",
                "call block_until_ready() in the program for the reason");
  if (state != kReady)
    throw Error(ErrorKind::Unsupported, "its computation has not finished",
                "stop after its block_until_ready()");
}

Range storage_of(const Words& tracker, const Release& release) {
  const std::int64_t events =
      release.has_event_list ? tracker.integer(release.raw_buffer + 1) : kOneInlinedItem;
  if (events != 0 && events != kOneInlinedItem) throw unknown_array();
  if (events != 0) require_ready(tracker.behind(release.event));
  const Words raw = tracker.behind(release.raw_buffer);
  require_ready(raw.behind(release.memory));
  Words memory = raw.behind(release.memory).from(8);
  if (memory.class_name() == "N3xla20CpuDeviceMemoryOwnedE") memory = memory.behind(1);
  const std::string kind = memory.class_name();
  const std::int64_t size = raw.integer(release.memory + 1);
  if ((kind != "N3xla12_GLOBAL__N_113AlignedMemoryE" && kind != "N3xla22CpuDeviceMemoryForeignE") ||
      memory.integer(2) != size)
    throw unknown_array();
  return {memory.pointer(1), size};
}

Axes axes_of(const Words& layout, const Shape& shape, std::int64_t stride) {
  const Shape order = integers_of(layout, 13);
  if (order.size() != shape.size() || layout.integer(20) != 0) throw unknown_array();
  Axes axes(shape.size());
  for (const std::int64_t axis : order) {
    if (axis < 0 || axis >= std::ssize(shape) || std::ranges::count(order, axis) != 1) throw unknown_array();
    axes[axis] = {shape[axis], stride};
    stride = checked_multiply(stride, shape[axis]);
  }
  return axes;
}

Reading read_array(const python::Object& object, std::string_view /*name*/, Part /*part*/) {
  const Value owner(declared_type("jax.Array"), object.scope(), object.field(0));
  const Words fields(owner);
  if (fields.integer(0, 1) == 0) throw holds_nothing();
  if (fields.pointer(11).is_null()) throw deleted();
  const Words array = fields.behind(11);
  const Release& release = release_of(array);
  const Words buffer = items_of(array, release.shards).behind(0);
  const Words layout = release.has_shared_shape ? buffer.behind(15) : buffer.from(15);
  const Shape shape = fields.vector_shape(4);
  const std::int64_t count = element_count(owner, shape);
  const std::int64_t code = layout.integer(0, 4);
  return typed(
      dtype_for(kTypes, code), unknown_dtype(fmt::format("element type {}", code)), shape, "cpu",
      [=](const Dtype& dtype) -> Tensor {
        if (array.integer(release.shards) / 2 != 1 || integers_of(layout, 1) != shape)
          throw Error(ErrorKind::Unsupported, "it is spread over several devices",
                      "look at its addressable_data(i) in the program");
        const Range storage = storage_of(buffer.behind(12), release);
        if (storage.size !=
            (dtype.bits != 0 ? divide_up(count, 2) : checked_multiply(count, dtype.byte_size)))
          throw unknown_array();
        return {stored_view(owner.program(), storage.begin, dtype, axes_of(layout, shape, dtype.byte_size))};
      });
}

Reading refuse_tracer(const python::Object& /*object*/, std::string_view /*name*/, Part /*part*/) {
  throw Error(ErrorKind::Unsupported, "it is a tracer, which has no values while its function is traced",
              "run under jax.disable_jit(), or stop in a jax.debug.callback()");
}

}  // namespace

std::vector<PythonClass> jax_python_classes() {
  return {
      {[](std::string_view name) { return name.starts_with("jaxlib.") && name.ends_with(".ArrayImpl"); },
       read_array},
      {[](std::string_view name) { return name == "DynamicJaxprTracer"; }, refuse_tracer},
  };
}

}  // namespace tensorloupe
