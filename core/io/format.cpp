#include "core/io/format.h"

#include "core/dtype/codes.h"

namespace tensorloupe {

void write_all(ByteStream elements, Sink& sink) {
  elements.drain([&](std::span<const std::byte> bytes) { sink.write(bytes); });
}

Entry entry_in(std::string name, const Bytes& data, const Dtype* dtype, const std::string& code,
               const Shape& shape, bool is_whole) {
  const auto open = [=](const Dtype* given) {
    if (dtype == nullptr && given == nullptr) throw unknown_dtype(code).knowing(list_text(shape));
    const Dtype& chosen = dtype != nullptr ? *dtype : *given;
    return is_whole ? data.whole_tensor(chosen, shape) : data.tensor(chosen, shape);
  };
  if (dtype != nullptr) open(nullptr);
  return {std::move(name), open};
}

Entry refused_entry(std::string name, const Error& reason) {
  return {std::move(name), [reason](const Dtype*) -> TensorView { throw Error(reason); }};
}

}  // namespace tensorloupe
