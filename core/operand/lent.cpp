#include "core/operand/lent.h"

#include <cstring>
#include <map>
#include <mutex>

#include "core/adapters/kit/declared.h"
#include "core/adapters/registry.h"
#include "core/io/json_input.h"
#include "core/target/reordered_memory.h"

namespace tensorloupe {
namespace {

class ScriptMemory final : public Memory {
 public:
  ScriptMemory() : Memory({}) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    std::memcpy(destination.data(), reinterpret_cast<const void*>(address.value), destination.size());
    return std::nullopt;
  }
  bool concurrent() const override { return true; }
  bool has_program_addresses() const override { return false; }
};

std::mutex lent_mutex;
std::map<std::string, std::string, std::less<>> lent_descriptions;

Tensor tensor_described_by(const nlohmann::json& description) {
  std::shared_ptr<Memory> memory = std::make_shared<ScriptMemory>();
  const Address address{description.at("address")};
  if (description.contains("type")) {
    const std::optional<Reading> reading =
        recognize(Value(declared_type(description.at("type")), {memory}, address));
    if (!reading)
      throw Error(ErrorKind::Unsupported, "this build does not read its type", "give a NumPy array");
    if (const auto* const untyped = std::get_if<Untyped>(&*reading))
      throw Error(untyped->reason.kind(), untyped->reason.cause(), "convert it first");
    return std::get<Tensor>(*reading);
  }
  const std::string name = description.at("dtype");
  const Dtype* const dtype = find_dtype(name);
  if (dtype == nullptr || dtype->name != name || dtype->byte_size != description.at("item_size"))
    throw Error(ErrorKind::Unsupported, "its dtype is " + name + ", which we do not read",
                "convert it with astype");
  if (description.at("is_swapped"))
    memory = in_byte_order(memory,
                           std::endian::native == std::endian::big ? std::endian::little : std::endian::big);
  return {TensorView(memory, address, *dtype,
                     strided_axes(description.at("shape"), description.at("strides"), 1))};
}

}  // namespace

void lend_tensor(const std::string& name, const std::string& description) {
  const std::scoped_lock lock(lent_mutex);
  lent_descriptions.erase(name);
  if (!description.empty()) lent_descriptions[name] = description;
}

std::optional<Tensor> lent_tensor(std::string_view name) {
  const std::scoped_lock lock(lent_mutex);
  const auto found = lent_descriptions.find(name);
  if (found == lent_descriptions.end()) return std::nullopt;
  return tensor_described_by(parse_bounded_json(found->second));
}

}  // namespace tensorloupe
