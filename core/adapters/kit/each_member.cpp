#include "core/adapters/kit/each_member.h"

#include <fmt/core.h>

#include <ranges>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/registry.h"

namespace tensorloupe {
namespace {

class EachMemberType final : public Type {
 public:
  EachMemberType(TypePtr item, Axis axis, const std::string& name)
      : item_(std::move(item)), axis_(axis), info_{TypeKind::Record, "each member", name} {}

  Sequence read(const Value& value) const { return {value.part(item_, 0), axis_.length, axis_.byte_stride}; }

  const TypeInfo& info() override { return info_; }
  TypePtr target() override { return nullptr; }
  const std::vector<Member>& members() override { return no_members_; }
  Address locate_virtual_base(Type& /*base*/, Address object) override { return object; }
  TypePtr first_template_argument() override { return nullptr; }

 private:
  TypePtr item_;
  Axis axis_;
  TypeInfo info_;
  std::vector<Member> no_members_;
};

std::optional<Items> items_in(const Value& container) {
  const std::optional<Reading> reading = has_adapter(container.type()) ? recognize(container) : std::nullopt;
  if (const auto* sequence = reading ? std::get_if<Sequence>(&*reading) : nullptr) return sequence->items();
  const auto* const tensor = reading ? std::get_if<Tensor>(&*reading) : nullptr;
  return tensor != nullptr ? tensor->items : std::nullopt;
}

}  // namespace

std::optional<Value> each_member(const Value& container, std::string_view name) {
  std::optional<Items> items = items_in(container);
  if (!items) return std::nullopt;
  // In a container that is not part of its owner, each element would have its own length.
  while (fixed_array(items->first.type()) || is_each_member(items->first.type())) {
    const std::optional<Items> inner = items_in(items->first);
    if (!inner) return std::nullopt;
    items->first = inner->first;
    items->axes.insert(items->axes.end(), inner->axes.begin(), inner->axes.end());
  }
  const std::optional<Value> member = items->first.find_member(name);
  if (!member) return std::nullopt;
  const std::string spelled =
      fmt::format("{} of each {}", member->info().declared_name, items->first.info().declared_name);
  TypePtr type = member->type();
  for (const Axis& axis : std::views::reverse(items->axes))
    type = std::make_shared<EachMemberType>(type, axis, spelled);
  return member->part(type, 0);
}

bool is_each_member(const TypePtr& type) { return dynamic_cast<EachMemberType*>(type.get()) != nullptr; }

Reading read_each_member(const Value& value) {
  return dynamic_cast<EachMemberType&>(*value.type()).read(value);
}

}  // namespace tensorloupe
