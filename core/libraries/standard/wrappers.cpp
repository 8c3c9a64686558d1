// Smart pointers and optionals. Checked on libstdc++ 12 and libc++ 19.
//
//                      libstdc++                                 libc++
//   unique_ptr         _M_t._M_t, a tuple whose head 0 is it     __ptr_, up to version 19 the first of a pair
//   shared_ptr         _M_ptr                                    __ptr_
//   reference_wrapper  _M_data                                   __f_
//   optional           _M_payload.{_M_engaged,_M_payload._M_value}  __engaged_, __val_
#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/type_name.h"
#include "core/adapters/registry.h"
#include "core/libraries/standard/library.h"

namespace tensorloupe {
namespace {

Value owned_pointer(const Value& owner) {
  Value holder = owner.member({"_M_t", "__ptr_"});
  if (holder.info().kind == TypeKind::Pointer) return holder;
  if (const auto tuple = holder.find_member("_M_t")) return tuple_element(*tuple, 0);
  if (holder.type()->members().empty()) throw unknown_layout(holder, "pointer");
  return holder.part(holder.type()->members().front()).member("__value_");
}

// A pointer to T[] stands for many objects, not for its first.
Reading through(const Value& owner, const Value& pointer) {
  const Value pointee = pointer.pointee();
  const std::vector<std::string> arguments = template_arguments(owner.info().name);
  if (!arguments.empty() && arguments.front().ends_with(']')) return Pointer{pointee};
  return behind_pointer(pointee);
}

Reading read_unique(const Value& owner) { return through(owner, owned_pointer(owner)); }
Reading read_shared(const Value& owner) {
  return through(owner, is_only_declared(owner) ? pointer_in(owner, 0) : owner.member({"_M_ptr", "__ptr_"}));
}
Reading read_reference(const Value& wrapper) { return wrapper.member({"_M_data", "__f_"}).pointee(); }

Reading read_optional(const Value& optional) {
  if (is_only_declared(optional)) {
    // Both libraries put the flag right after the value.
    Value value = first_argument_at(optional, 0);
    const Address flag = value.address() + size_of(value.type(), value.program()->machine());
    require_engaged(optional, optional.home()->read_signed(flag, 1));
    return value;
  }
  const Value payload = optional.find_member("_M_payload").value_or(optional);
  require_engaged(optional, payload.member({"_M_engaged", "__engaged_"}).integer());
  return payload.find_member("_M_payload").value_or(payload).member({"_M_value", "__val_"});
}

constexpr auto kWrappersAdapters = std::to_array<Adapter>({
    {"std::unique_ptr", read_unique, Adapter::Role::SmartPointer},
    {"std::shared_ptr", read_shared, Adapter::Role::SmartPointer},
    {"std::reference_wrapper", read_reference, Adapter::Role::Wrapper},
    {"std::optional", read_optional, Adapter::Role::Wrapper},
    {"std::variant", read_variant, Adapter::Role::Wrapper},
});

}  // namespace

std::span<const Adapter> std_wrapper_adapters() { return kWrappersAdapters; }

}  // namespace tensorloupe
