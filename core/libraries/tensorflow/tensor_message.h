#pragma once

#include <map>

#include "core/adapters/kit/checked_tensor.h"

namespace tensorloupe {

// Finds the fields of a TensorProto, TensorFlow's or TensorBoard's.
//
// A compiler describes a generated class only where it compiles its .pb.cc, so a program that links a shipped
// TensorFlow has no members for it. The offsets then come from protobuf's own reflection table.
class TensorMessage {
 public:
  explicit TensorMessage(const Value& message);

  // By its name in the schema. Its type may be only declared.
  Value field(std::string_view name) { return field_of(message_, name); }

  std::int64_t dtype_code();

  // Throws if the shape is not fully known.
  Shape shape();

 private:
  Value field_of(const Value& message, std::string_view name);
  bool load_offsets();

  Value message_;
  std::string package_;
  std::map<std::string_view, std::int64_t> offsets_;
};

}  // namespace tensorloupe
