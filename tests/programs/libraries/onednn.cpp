// oneDNN's memory objects. Its own reorder puts values into each format, and takes them out again.
#include <dnnl.hpp>

#include "../oracle.h"

using dnnl::memory;
using Tag = memory::format_tag;
using Type = memory::data_type;

const dnnl::engine& cpu() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

memory plain_memory(const Index& shape, Type type) {
  Index strides(shape.size(), 1);
  for (std::size_t axis = shape.size() - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * shape[axis];
  return {{shape, type, strides}, cpu()};
}

void copy(memory from, memory to) {
  dnnl::stream stream(cpu());
  dnnl::reorder(from, to).execute(stream, from, to);
  stream.wait();
}

memory reported(const char* name, const char* dtype, const Index& shape, Type type, const memory& object) {
  const memory plain = plain_memory(shape, type);
  copy(object, plain);
  expect_bytes(name, dtype, shape, plain.get_data_handle(), plain.get_desc().get_size());
  return object;
}

memory filled(const char* name, const char* dtype, const Index& shape, Type type, Tag tag) {
  const memory source = plain_memory(shape, Type::f32);
  std::ranges::copy(samples(count_of(shape)), static_cast<float*>(source.get_data_handle()));
  const memory object({shape, type, tag}, cpu());
  copy(source, object);
  return reported(name, dtype, shape, type, object);
}

int main() {
  const memory last = filled("last", "float32", {2, 3, 4, 5}, Type::f32, Tag::nhwc);
  const memory blocked = filled("blocked", "float32", {2, 19, 3, 5}, Type::f32, Tag::nChw8c);
  const memory large = filled("large", "int32", {2, 17, 9, 31}, Type::s32, Tag::nChw16c);
  const memory weights = filled("weights", "int8", {18, 21, 2, 3}, Type::s8, Tag::OIhw4i16o4i);
  const memory grouped = filled("grouped", "uint8", {2, 9, 10, 1, 2}, Type::u8, Tag::gOIhw8i8o);
  const memory brain = filled("brain", "bfloat16", {3, 5}, Type::bf16, Tag::ba);
  const auto part_of = [](const char* name, const memory& whole, const Index& shape, const Index& start) {
    return reported(name, "float32", shape, Type::f32,
                    {whole.get_desc().submemory_desc(shape, start), cpu(), whole.get_data_handle()});
  };
  const memory part = part_of("part", blocked, {1, 11, 2, 3}, {1, 8, 1, 2});
  const memory window = part_of("window", last, {1, 2, 2, 3}, {1, 1, 2, 1});
  dnnl_memory_t handle = reported("handle", "float32", {2, 19, 3, 5}, Type::f32, blocked).get();
  const memory empty({{2, 0, 3, 3}, Type::f32, Tag::nChw8c}, cpu());
  expect_bytes("empty", "float32", {2, 0, 3, 3}, nullptr, 0);
  const memory unset;
  const long garbage[128] = {};
  const memory unbound(last.get_desc(), cpu(), DNNL_MEMORY_NONE);
#if DNNL_VERSION_MAJOR >= 3
  const memory half = filled("half", "float16", {2, 9, 3}, Type::f16, Tag::aBc8b);
  const memory e5m2 = filled("e5m2", "float8_e5m2", {3, 5}, Type::f8_e5m2, Tag::ba);
  const memory e4m3 = filled("e4m3", "float8_e4m3fn", {3, 5}, Type::f8_e4m3, Tag::ba);
  const memory nibbles({{2, 16, 4}, Type::s4, Tag::aBc8b}, cpu());
  const memory wide = filled("wide", "float32", {2, 16, 4}, Type::f32, Tag::abc);
  const memory widened = plain_memory({2, 16, 4}, Type::f32);
  copy(wide, nibbles);
  copy(nibbles, widened);
  const memory sparse(memory::desc::csr({4, 4}, Type::f32, 2, Type::s32, Type::s32), cpu());
  keep(half, e5m2, e4m3, nibbles, wide, widened, sparse);
#else
  memory::desc description({4, 4}, Type::s8, Tag::ab);
  description.data.extra.flags = dnnl_memory_extra_flag_scale_adjust;
  const memory scaled(description, cpu());
  keep(scaled);
#endif
  keep(last, blocked, large, weights, grouped, brain, part, window, handle, empty, unset, unbound, garbage);
  stop_here("main");
  keep(last, blocked, large, weights, grouped, brain, part, window, handle, empty, unset, unbound, garbage);
}
