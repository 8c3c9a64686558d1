#include "core/adapters/operations.h"

#include "core/adapters/kit/declared.h"
#include "core/adapters/kit/fields.h"

namespace tensorloupe {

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

Tensor tensor_at(const Scope& scope, const std::string& type_name, Address address) {
  const Reading reading = read_held(Value(declared_type(type_name), scope, address));
  if (const auto* untyped = std::get_if<Untyped>(&reading)) throw Error(untyped->reason);
  return std::get<Tensor>(reading);
}

}  // namespace tensorloupe
