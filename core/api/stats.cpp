#include "core/api/stats.h"

#include "core/operand/resolve.h"

namespace tensorloupe {

StatsResult stats(const StatsRequest& request, const Context& context) {
  const ResolvedTensor tensor = resolve(request.operand, context);
  Job job = context.job();
  return {tensor, statistics_of(tensor.view, request.wanted, job)};
}

}  // namespace tensorloupe
