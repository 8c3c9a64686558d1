#pragma once

#include "core/api/checkpoints.h"
#include "core/session/context.h"

namespace tensorloupe {

struct SaveRequest {
  Operand operand;
  Destination destination;
  bool may_overwrite = false;
  bool compress = false;
};

struct SaveResult {
  ResolvedTensor tensor;
  std::string entry;   // Its name, in an archive.
  const Dtype* dtype;  // A wider one than the tensor's, if the format lacks that.
  std::int64_t file_bytes;
};

// The file appears whole or not at all.
SaveResult save(const SaveRequest& request, const Context& context);

// All the tensors at and under some operands; or with none, those of the selected frame.
struct SaveAllRequest {
  std::vector<Operand> operands;
  std::optional<std::string> glob;
  Destination destination;
  bool may_overwrite = false;
  bool compress = false;
};

// What cannot be read is left out, with a remark.
CheckpointSaveResult save_all(const SaveAllRequest& request, const Context& context);

struct SnapshotRequest {
  Operand operand;
  std::string name;
  bool may_overwrite = false;
};

struct SnapshotResult {
  ResolvedTensor tensor;
  std::int64_t bytes;
};

SnapshotResult take_snapshot(const SnapshotRequest& request, const Context& context);

// Copies the elements into an array that `allocate` makes, of a dtype that NumPy has.
struct ArrayOutline {
  const Dtype* dtype;
  Shape shape;
  Order order;
};
void copy_to_array(const Operand& operand, const std::function<std::byte*(const ArrayOutline&)>& allocate,
                   const Context& context);

}  // namespace tensorloupe
