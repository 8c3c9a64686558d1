// std::deque, and the adaptors whose member `c` is a container. Checked on libstdc++ 12 and libc++ 19.
//
//   libstdc++  _M_impl.{_M_start,_M_finish}.{_M_cur,_M_first,_M_last,_M_node}
//   libc++     __map_.{__begin_,__end_}, __start_, __size_
#include "core/adapters/kit/arrays.h"
#include "core/adapters/registry.h"
#include "core/base/cancellation.h"
#include "core/libraries/standard/library.h"

namespace tensorloupe {
namespace {

std::vector<TypePtr> first_argument(const TypePtr& container) {
  const TypePtr element = container->info().byte_size ? container->first_template_argument() : nullptr;
  return element ? std::vector{element} : std::vector<TypePtr>();
}

// The elements lie in blocks of one length, to which consecutive pointers lead.
struct Blocks {
  Address pointers;
  std::int64_t block_length;
  std::int64_t start;
  std::int64_t length;
};

Blocks blocks_of(const Value& deque, std::int64_t item_size) {
  if (const auto header = deque.find_member("_M_impl")) {
    const Value first = header->member("_M_start");
    const Value last = header->member("_M_finish");
    const std::int64_t block_length = std::max<std::int64_t>(512 / item_size, 1);
    const auto place = [&](const Value& end) {
      const std::int64_t index = count_between(deque, end.member("_M_first"), end.member("_M_cur"));
      if (count_between(deque, end.member("_M_first"), end.member("_M_last")) != block_length ||
          index >= block_length ||
          end.member("_M_node").pointee().pointer() != end.member("_M_first").pointer())
        throw invalid_object(deque, "an end is outside its block");
      return index;
    };
    const std::int64_t between = count_between(deque, first.member("_M_node"), last.member("_M_node"));
    return {first.member("_M_node").pointer(), block_length, place(first),
            checked_multiply(between, block_length) + place(last) - place(first)};
  }
  const Value map = deque.member("__map_");
  const Value size = deque.member("__size_");
  const Blocks blocks{map.member("__begin_").pointer(), item_size < 256 ? 4096 / item_size : 16,
                      deque.member("__start_").integer(),
                      size.home()->read_signed(size.address(), size.home()->machine().pointer_size)};
  const std::int64_t capacity = checked_multiply(
      count_between(deque, map.member("__begin_"), map.member("__end_")), blocks.block_length);
  if (blocks.start < 0 || blocks.length > capacity - blocks.start)
    throw invalid_object(deque, "it is longer than its blocks");
  return blocks;
}

void each_of_deque(const Value& deque, const PartVisitor& visit) {
  Memory& memory = *deque.program();
  const TypePtr element = deque.type()->first_template_argument();
  const std::int64_t size = std::max<std::int64_t>(size_of(element, memory.machine()), 1);
  const Blocks blocks = blocks_of(deque, size);
  if (blocks.length < 0) throw invalid_object(deque, "it ends before it starts");
  for (std::int64_t i = 0; i < blocks.length; ++i) {
    poll_cancellation();
    const auto [block, index] = std::div(blocks.start + i, blocks.block_length);
    const Address first = memory.read_pointer(blocks.pointers + (block * memory.machine().pointer_size));
    if (!visit(i, {element, deque.scope(), first + (index * size)})) return;
  }
}

void each_of_adaptor(const Value& adaptor, const PartVisitor& visit) {
  const Value container = adaptor.member("c");
  if (const std::optional<KeyedParts> parts = parts_of(container)) return parts->for_each(visit);
  const std::optional<Row> row = row_of(container);
  if (!row || !row->length) throw unknown_layout(container, "elements");
  const Sequence items = read_elements(container, row->first, *row->length);
  for (std::int64_t i = 0; i < items.length && visit(i, items.item(i)); ++i) poll_cancellation();
}

}  // namespace

std::vector<CollectionClass> std_deque_collections() {
  return {{"std::deque", first_argument, each_of_deque},
          {"std::queue", first_argument, each_of_adaptor},
          {"std::stack", first_argument, each_of_adaptor},
          {"std::priority_queue", first_argument, each_of_adaptor}};
}

}  // namespace tensorloupe
