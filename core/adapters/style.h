#pragma once

#include "core/format/resolved_tensor.h"
#include "core/scan/engine/job.h"
#include "core/target/value.h"

namespace tensorloupe {

// One that is absent takes the default of the library's routine, and not that of tensor-config: a style's
// output is for comparing with logs.
struct StyleOptions {
  std::optional<std::int64_t> edge;
  std::optional<std::int64_t> precision;
  std::optional<std::int64_t> threshold;
  std::optional<std::int64_t> linewidth;
  bool full = false;
  bool hash = false;
};

struct StyleRequest {
  const ResolvedTensor& tensor;
  const StyleOptions& options;
  Job& job;
  std::function<Scope()> scope;  // Throws if there is no program.
};

// The look of one library's own dump routine, which --style names. It works on any tensor.
struct Style {
  using Render = std::string (*)(const StyleRequest& request);

  std::string_view name;
  Render print = nullptr;  // One that is null does not serve that command.
  Render stats = nullptr;
  std::vector<std::string_view> options;  // Those that it heeds, beside the view options.

  // Set if it also takes a list of tensors. `print` then does not end its last line.
  std::string (*join)(const std::vector<std::string>& items) = nullptr;
};

}  // namespace tensorloupe
