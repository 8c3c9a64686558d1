// std::array, vector, span and valarray. Checked on libstdc++ 12 and libc++ 19.
//
//                libstdc++                                       libc++
//   vector       _M_impl.{_M_start,_M_finish,_M_end_of_storage}  __begin_, __end_, __end_cap_
//   vector<bool> _M_impl.{_M_start,_M_finish}.{_M_p,_M_offset}   __begin_, __size_
//   span         _M_ptr, _M_extent._M_extent_value               __data_, __size_
//   valarray     _M_data, _M_size                                __begin_, __end_
#include <utility>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/registry.h"
#include "core/libraries/standard/library.h"
#include "core/tensor/derived.h"

namespace tensorloupe {
namespace {

// libc++ keeps its capacity in a pair with the allocator, up to version 19.
std::optional<Value> capacity_end(const Value& holder) {
  if (auto end = holder.find_member("_M_end_of_storage")) return end;
  if (auto end = holder.find_member("__cap_")) return end;
  const std::optional<Value> pair = holder.find_member("__end_cap_");
  if (!pair || pair->type()->members().empty()) return std::nullopt;
  return pair->part(pair->type()->members().front()).find_member("__value_");
}

Reading read_bit_vector(const Value& vector, const Value& holder) {
  const std::optional<Value> start = holder.find_member("_M_start");
  const Value words = start ? start->member("_M_p") : holder.member("__begin_");
  const std::int64_t word_size = size_of(words.type()->target(), vector.program()->machine());
  std::int64_t length = 0;
  if (start) {
    const Value finish = holder.member("_M_finish");
    const std::int64_t spare_bits = finish.member("_M_offset").integer();
    if (spare_bits >= 8 * word_size) throw invalid_object(vector, "it ends outside its last word");
    length = (count_between(vector, words, finish.member("_M_p")) * word_size * 8) + spare_bits;
  } else {
    length = holder.member("__size_").integer();
  }
  const Address first = words.pointer();
  if (first.is_null() && length != 0) throw invalid_object(vector, "it has a length but no data");
  return checked_tensor(vector, bit_memory(vector.program(), first, word_size), DecodedMemory::kStart,
                        {&dtype_named("bool"), std::nullopt}, {length}, {1});
}

Reading from_bounds(const Value& vector, const Value& begin, const Value& end,
                    const std::optional<Value>& capacity) {
  const std::int64_t length = count_between(vector, begin, end);
  // The optimiser may have dropped the capacity alone.
  if (capacity && !capacity->home()->probe_ends({capacity->address(), 1}) &&
      count_between(vector, begin, *capacity) < length) {
    throw invalid_object(vector, "it is longer than its capacity");
  }
  return read_from_pointer(vector, begin, length);
}

Reading read_vector(const Value& vector) {
  const Value holder = vector.find_member("_M_impl").value_or(vector);
  const std::vector<std::string> arguments = template_arguments(vector.info().name);
  if (!arguments.empty() && arguments.front() == "bool") return read_bit_vector(vector, holder);
  // Both libraries start with these three pointers, unless an allocator has state.
  if (is_only_declared(vector) && (arguments.size() < 2 || template_name(arguments[1]) == "std::allocator")) {
    return from_bounds(vector, pointer_in(vector, 0), pointer_in(vector, 1), pointer_in(vector, 2));
  }
  return from_bounds(vector, holder.member({"_M_start", "__begin_"}), holder.member({"_M_finish", "__end_"}),
                     capacity_end(holder));
}

Reading read_array(const Value& array) {
  const std::optional<std::int64_t> length = integer_argument(array.info().name, 1);
  if (!length) return array.member({"_M_elems", "__elems_"});
  return read_elements(array, first_argument_at(array, 0), *length);
}

Reading read_span(const Value& span) {
  // The dynamic extent is the largest size_t.
  std::int64_t length = integer_argument(span.info().name, 1).value_or(-1);
  if (length < 0 || (std::cmp_equal(length, UINT32_MAX) && span.program()->machine().pointer_size == 4)) {
    length = span.find_member("_M_extent")
                 .value_or(span)
                 .member({"_M_extent_value", "__size_", "__size"})
                 .integer();
  }
  return read_from_pointer(span, span.member({"_M_ptr", "__data_", "__data"}), length);
}

Reading read_valarray(const Value& array) {
  if (const auto size = array.find_member("_M_size"))
    return read_from_pointer(array, array.member("_M_data"), size->integer());
  const Value begin = array.member("__begin_");
  return read_from_pointer(array, begin, count_between(array, begin, array.member("__end_")));
}

constexpr auto kContainersAdapters = std::to_array<Adapter>({
    {"std::array", read_array, Adapter::Role::Container},
    {"std::vector", read_vector, Adapter::Role::Container},
    {"std::span", read_span, Adapter::Role::Container},
    {"std::valarray", read_valarray, Adapter::Role::Container},
});

}  // namespace

std::span<const Adapter> std_container_adapters() { return kContainersAdapters; }

}  // namespace tensorloupe
