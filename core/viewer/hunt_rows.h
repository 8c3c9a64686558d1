#pragma once

#include "core/hunt/hunt.h"
#include "core/hunt/report/ranks.h"
#include "core/viewer/rows.h"

namespace tensorloupe::viewer {

// The operations that the debugger's hunt has checked so far.
class HuntRows {
 public:
  // With `has_names`, @out and the like still name the outputs of the last finding.
  HuntRows(const hunt::Hunt& hunt, bool has_names, int precision)
      : timeline_(hunt.timeline()),
        closeness_(hunt.request().closeness),
        report_(hunt.report_json(precision)),
        unchecked_(hunt::unchecked_in(report_.at("unchecked"))),
        findings_(report_.at("findings")),
        has_names_(has_names) {}

  bool is_empty() const { return timeline_.steps.empty() && unchecked_.empty() && findings_ == 0; }

  // The hunt's own, if the key is of one of its references. Else null.
  const Closeness* closeness_for(const std::string& key) const;

  Json group(int precision) const;
  std::optional<ResolvedTensor> open(const std::string& key, Job& job) const;  // Absent for another's key.

 private:
  hunt::Timeline timeline_;
  Closeness closeness_;
  Json report_;
  Unchecked unchecked_;
  std::int64_t findings_;
  bool has_names_;
};

}  // namespace tensorloupe::viewer
