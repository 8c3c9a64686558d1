// torch::nn::Module, from libtorch as it is shipped. Its tables are found by their own descriptions.
//
//   Module        a vtable pointer, a weak_ptr, and the OrderedDicts parameters_, buffers_ and children_
//   OrderedDict   an unordered_map from each name to its position, a vector of items, and what its keys name
//   an item       a std::string, and then an at::Tensor or a shared_ptr<Module>
//   ModuleHolder  a shared_ptr
#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/adapters/registry.h"
#include "core/base/cancellation.h"
#include "core/libraries/torch/library.h"

namespace tensorloupe {
namespace {

// With a 64-bit libstdc++.
constexpr std::int64_t kFirstTable = 24;
constexpr std::int64_t kIndexCount = 24;
constexpr std::int64_t kItems = 56;
constexpr std::int64_t kDescription = 80;
constexpr std::int64_t kStringSize = 32;
constexpr std::int64_t kLongestName = 4096;

struct Table {
  std::string_view description;
  std::int64_t item_size;
};
constexpr auto kTables = std::to_array<Table>(
    {{"Parameter", kStringSize + 8}, {"Buffer", kStringSize + 8}, {"Submodule", kStringSize + 16}});

std::string text_at(const Value& module, Address string) {
  const Range text = std_string_at(*module.program(), string);
  if (text.size > kLongestName) throw invalid_object(module, "a name in it is too long");
  return text.size == 0 ? "" : module.program()->read_text(text.begin, text.size);
}

Range items_of(const Value& module, std::size_t position) {
  Memory& memory = *module.program();
  const Address table =
      module.address() + (kFirstTable + (static_cast<std::int64_t>(position) * (kDescription + kStringSize)));
  std::string description;
  attempt([&] { description = text_at(module, table + kDescription); });
  if (description != kTables.at(position).description) {
    throw Error(ErrorKind::Unsupported,
                "the torch::nn::Module fits no known layout: it is damaged, or not built with libstdc++'s "
                "C++11 ABI",
                "name a tensor that is a member of your own class");
  }
  const Address begin = memory.read_pointer(table + kItems);
  const auto size = static_cast<std::int64_t>(memory.read_pointer(table + (kItems + 8)).value - begin.value);
  const auto [count, rest] = std::div(size, kTables.at(position).item_size);
  if (size < 0 || rest != 0 || count != memory.read_signed(table + kIndexCount, 8))
    throw invalid_object(module, "its names and its parts differ in number");
  return {begin, size};
}

// In the order of named_parameters(). A part that is named after its position, as in a Sequential, has that
// for its key.
void each_registered(const Value& module, const PartVisitor& visit) {
  const std::array tables{items_of(module, 0), items_of(module, 1), items_of(module, 2)};
  for (std::size_t table = 0; table < tables.size(); ++table) {
    const std::int64_t item_size = kTables.at(table).item_size;
    for (std::int64_t i = 0; i < tables.at(table).size / item_size; ++i) {
      poll_cancellation();
      const Address item = tables.at(table).begin + (i * item_size);
      const std::string name = text_at(module, item);
      const Value part =
          table + 1 < tables.size()
              ? Value(declared_type("at::Tensor"), module.scope(), item + kStringSize)
              : Value(module.type(), module.scope(), module.program()->read_pointer(item + kStringSize));
      if (!visit(name == std::to_string(i) ? MapKey(i) : MapKey(name), part)) return;
    }
  }
}

Reading read_holder(const Value& holder) { return behind_pointer(pointer_in(holder, 0).pointee()); }

constexpr auto kModuleAdapters =
    std::to_array<Adapter>({{"torch::nn::ModuleHolder", read_holder, Adapter::Role::Wrapper, 2}});

}  // namespace

std::span<const Adapter> torch_module_adapters() { return kModuleAdapters; }

ModelClass torch_module_class() { return {"torch::nn::Module", each_registered}; }

}  // namespace tensorloupe
