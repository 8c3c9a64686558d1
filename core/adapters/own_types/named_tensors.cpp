#include "core/adapters/own_types/named_tensors.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/adapters/own_types/described_tensor.h"
#include "core/adapters/own_types/terms.h"

namespace tensorloupe {
namespace {

class NamedTensorType final : public Type {
 public:
  NamedTensorType(TypePtr owner, std::shared_ptr<const Description> description, std::size_t number,
                  std::optional<std::int64_t> item = std::nullopt)
      : owner_(std::move(owner)), description_(std::move(description)), number_(number), item_(item) {
    const std::string name = fmt::format("{}::{}", owner_->info().name, description_->named[number].first);
    info_ = {TypeKind::Record, name, name, owner_->info().byte_size};
  }

  Reading read(const Value& value) const {
    const Value object = value.part(owner_, 0);
    const TensorDescription& tensor = description_->named[number_].second;
    if (tensor.count.empty() || item_) return read_described(object, tensor, description_->lets, item_);
    const std::int64_t count = Terms(object, description_->lets, tensor.source).number(tensor.count);
    if (count < 0)
      throw invalid_object(object,
                           fmt::format("it would have {} of {}", count, description_->named[number_].first));
    return List{fmt::format("a list of {} tensors", count), count,
                [object, description = description_, number = number_](std::int64_t item) {
                  return object.part(
                      std::make_shared<NamedTensorType>(object.type(), description, number, item), 0);
                },
                true};
  }

  const TypeInfo& info() override { return info_; }
  TypePtr target() override { return nullptr; }
  const std::vector<Member>& members() override { return no_members_; }
  Address locate_virtual_base(Type& /*base*/, Address object) override { return object; }
  TypePtr first_template_argument() override { return nullptr; }

 private:
  TypePtr owner_;
  std::shared_ptr<const Description> description_;
  std::size_t number_;
  std::optional<std::int64_t> item_;
  TypeInfo info_;
  std::vector<Member> no_members_;
};

std::shared_ptr<const Description> holder_description(const TypePtr& type) {
  if (type->info().kind != TypeKind::Record || is_named_tensor(type)) return nullptr;
  const auto description = description_of(type->info());
  return description && !description->named.empty() ? description : nullptr;
}

}  // namespace

bool has_named_tensors(const TypePtr& type) { return holder_description(type) != nullptr; }

std::vector<NamedTensor> named_tensors(const Value& object) {
  std::vector<NamedTensor> tensors;
  const auto description = holder_description(object.type());
  for (std::size_t i = 0; description && i < description->named.size(); ++i)
    tensors.push_back({description->named[i].first,
                       object.part(std::make_shared<NamedTensorType>(object.type(), description, i), 0)});
  return tensors;
}

std::optional<Value> named_tensor(const Value& object, std::string_view name) {
  if (object.info().kind != TypeKind::Record || all_descriptions()->empty()) return std::nullopt;
  for (const NamedTensor& tensor : named_tensors(object)) {
    if (tensor.name == name) return tensor.value;
  }
  const std::vector<Member>& members = object.type()->members();
  if (std::ranges::count(members, name, &Member::name) != 0) return std::nullopt;
  for (const Member& member : members) {
    if (auto found = member.is_base ? named_tensor(object.part(member).within(object), name) : std::nullopt)
      return found;
  }
  return std::nullopt;
}

bool is_described_member(const TypePtr& type, const std::string& member) {
  const auto description = holder_description(type);
  return description && std::ranges::any_of(description->named, [&](const auto& entry) {
           const auto& [name, tensor] = entry;
           return name == member || tensor.data == member || tensor.scale.source == member ||
                  tensor.zero_point.source == member;
         });
}

bool is_named_tensor(const TypePtr& type) {
  return dynamic_cast<const NamedTensorType*>(type.get()) != nullptr;
}

Reading read_named_tensor(const Value& value) {
  return dynamic_cast<const NamedTensorType&>(*value.type()).read(value);
}

}  // namespace tensorloupe
