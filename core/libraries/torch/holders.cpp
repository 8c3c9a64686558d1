// What holds or views an at::Tensor in libtorch. docs/types.md lists the versions checked.
//
//   IValue          8 bytes of payload, then a 32-bit tag
//   TensorAccessor  data_, sizes_, strides_; its rank is the first number among its template arguments
#include <fmt/core.h>

#include "core/adapters/kit/arrays.h"
#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/kit/type_name.h"
#include "core/libraries/torch/library.h"

namespace tensorloupe {
namespace {

// The tags after these have moved between releases.
enum class Tag : std::uint8_t { None = 0, Tensor = 1, Double = 3, Int = 5 };

Reading read_ivalue(const Value& value) {
  const std::int64_t tag = value.home()->read_signed(value.address() + 8, 4);
  if (tag < 0 || tag > UINT8_MAX) throw invalid_object(value, fmt::format("its tag would be {}", tag));
  switch (static_cast<Tag>(tag)) {
    case Tag::None:
      throw Error(ErrorKind::Empty, "the IValue is None", "stop after it has been set").knowing("None");
    case Tag::Tensor:
      return value.part(declared_type("at::Tensor"), 0);
    case Tag::Double:
    case Tag::Int:
      return Tensor{{value.home(),
                     value.address(),
                     dtype_named(static_cast<Tag>(tag) == Tag::Int ? "int64" : "float64"),
                     {}}};
  }
  throw Error(ErrorKind::NotATensor, fmt::format("the IValue has tag {}, which is no tensor or number", tag),
              "name a tensor inside it");
}

Reading read_accessor(const Value& object) {
  std::optional<std::int64_t> rank;
  for (std::size_t i = 0; !rank && i < template_arguments(object.info().name).size(); ++i)
    rank = integer_argument(object.info().name, i);
  if (!rank) throw unknown_layout(object, "rank in its name");
  const auto numbers = [&](std::string_view name) {
    const Value list = object.member(name);
    return read_shape(
        object, list.info().kind == TypeKind::Array ? list.part(list.type()->target(), 0) : list, *rank);
  };
  return pointed_tensor(object, object.member("data_"), numbers("sizes_"), numbers("strides_"));
}

constexpr auto kHoldersAdapters = std::to_array<Adapter>({
    {"c10::IValue", read_ivalue, Adapter::Role::Library, 2},
    {"c10::ArrayRef", read_array_ref, Adapter::Role::Quiet, 2},
    {"c10::optional", read_flagged_optional, Adapter::Role::Wrapper},  // A class of its own up to 2.1.
    {"at::TensorAccessor", read_accessor},
    {"at::GenericPackedTensorAccessor", read_accessor},
    {"torch::headeronly::detail::TensorAccessor", read_accessor},
    {"torch::headeronly::detail::GenericPackedTensorAccessor", read_accessor},
});

}  // namespace

std::span<const Adapter> torch_holder_adapters() { return kHoldersAdapters; }

}  // namespace tensorloupe
