#pragma once

#include "core/hunt/timeline.h"
#include "core/viewer/row_source.h"

namespace tensorloupe::viewer {

// The operations that the debugger's hunt has checked so far.
class HuntRows final : public RowSource {
 public:
  // With `has_names`, @out and the like still name the outputs of the last finding.
  HuntRows(hunt::Timeline timeline, bool has_names) : timeline_(std::move(timeline)), has_names_(has_names) {}

  Json group(int precision) const override;
  std::optional<ResolvedTensor> open(const std::string& key, Job& job) const override;

 private:
  hunt::Timeline timeline_;
  bool has_names_;
};

}  // namespace tensorloupe::viewer
