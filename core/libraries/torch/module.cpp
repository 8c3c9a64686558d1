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

// In a 64-bit program.
constexpr std::int64_t kFirstTable = 24;
constexpr std::int64_t kIndexCount = 24;
constexpr std::int64_t kVectorSize = 24;
constexpr std::int64_t kLongestName = 4096;

struct StandardSizes {
  std::int64_t map;
  std::int64_t string;

  std::int64_t table() const { return map + kVectorSize + string; }
};
constexpr std::array<StandardSizes, 2> kLibstdcxxAndLibcxx{{{56, 32}, {40, 24}}};

struct Table {
  std::string_view description;
  std::int64_t value_size;
};
constexpr auto kTables = std::to_array<Table>({{"Parameter", 8}, {"Buffer", 8}, {"Submodule", 16}});

std::string text_at(const Value& module, Address string, StandardSizes sizes) {
  const Range text = std_string_at(*module.program(), string, sizes.string);
  if (text.size > kLongestName) throw invalid_object(module, "a name in it is too long");
  return text.size == 0 ? "" : module.program()->read_text(text.begin, text.size);
}

Address table_of(const Value& module, std::size_t position, StandardSizes sizes) {
  return module.address() + (kFirstTable + (static_cast<std::int64_t>(position) * sizes.table()));
}

StandardSizes sizes_in(const Value& module) {
  for (const StandardSizes sizes : kLibstdcxxAndLibcxx) {
    std::size_t fitting = 0;
    attempt([&] {
      while (fitting < kTables.size() &&
             text_at(module, table_of(module, fitting, sizes) + (sizes.map + kVectorSize), sizes) ==
                 kTables.at(fitting).description)
        ++fitting;
    });
    if (fitting == kTables.size()) return sizes;
  }
  throw Error(ErrorKind::Unsupported,
              "the torch::nn::Module fits no known layout: it is damaged, or built with libstdc++'s old ABI",
              "name a tensor that is a member of your own class");
}

Range items_of(const Value& module, std::size_t position, StandardSizes sizes) {
  Memory& memory = *module.program();
  const Address table = table_of(module, position, sizes);
  const Address begin = memory.read_pointer(table + sizes.map);
  const auto size =
      static_cast<std::int64_t>(memory.read_pointer(table + (sizes.map + 8)).value - begin.value);
  const auto [count, rest] = std::div(size, sizes.string + kTables.at(position).value_size);
  if (size < 0 || rest != 0 || count != memory.read_signed(table + kIndexCount, 8))
    throw invalid_object(module, "its names and its parts differ in number");
  return {begin, size};
}

// In the order of named_parameters(). A part that is named after its position, as in a Sequential, has that
// for its key.
void each_registered(const Value& module, const PartVisitor& visit) {
  const StandardSizes sizes = sizes_in(module);
  const std::array tables{items_of(module, 0, sizes), items_of(module, 1, sizes), items_of(module, 2, sizes)};
  for (std::size_t table = 0; table < tables.size(); ++table) {
    const std::int64_t item_size = sizes.string + kTables.at(table).value_size;
    for (std::int64_t i = 0; i < tables.at(table).size / item_size; ++i) {
      poll_cancellation();
      const Address item = tables.at(table).begin + (i * item_size);
      const std::string name = text_at(module, item, sizes);
      const Value part =
          table + 1 < tables.size()
              ? Value(declared_type("at::Tensor"), module.scope(), item + sizes.string)
              : Value(module.type(), module.scope(), module.program()->read_pointer(item + sizes.string));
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
