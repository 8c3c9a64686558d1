#include "core/operations/operations.h"

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"
#include "core/base/text.h"

namespace tensorloupe {
namespace {

class UnseenLibrary final : public OperationFinder {
 public:
  UnseenLibrary(std::string name, std::vector<std::string> entries)
      : name_(std::move(name)), entries_(std::move(entries)) {}

  Coverage search(const LoadedCode& code) override {
    Coverage coverage;
    for (const std::string& entry : entries_) {
      for (const LoadedCode::Symbol& symbol : code.symbols_starting(entry)) {
        if (!entry.starts_with("_Z") && symbol.name != entry) continue;
        coverage.sites.push_back(
            unseen_site(code.place_of(symbol), without_parameters(demangled(symbol.name)),
                        name_ + "'s operations are not followed; --fast works on any code"));
        coverage.sites.back().use = Site::Use::UnlessFast;
      }
    }
    return coverage;
  }

 private:
  std::string name_;
  std::vector<std::string> entries_;
};

}  // namespace

void OperationTensor::lose(Range range) {
  overwritten = range;
  open = [](const Scope&) -> Tensor {
    throw Error(ErrorKind::Freed, "the operation has overwritten or freed this input",
                "stop before the operation to see it");
  };
}

Site unseen_site(Range code, std::string op, std::string reason) {
  return {code, Site::Use::Always, [op = std::move(op), reason = std::move(reason)](Tracer& tracer) {
            if (!tracer.is_nested()) tracer.skip(op, reason);
          }};
}

std::unique_ptr<OperationFinder> unseen_library(std::string name, std::vector<std::string> entries) {
  return std::make_unique<UnseenLibrary>(std::move(name), std::move(entries));
}

Tensor tensor_at(const Scope& scope, const std::string& type_name, Address address) {
  const Reading reading = read_held(Value(declared_type(type_name), scope, address));
  if (const auto* untyped = std::get_if<Untyped>(&reading)) throw Error(untyped->reason);
  return std::get<Tensor>(reading);
}

}  // namespace tensorloupe
