#include "core/agent/traps.h"

namespace tensorloupe::agent {

// They are optional in ARM's CPUs, and those of servers have none.
Traps* Traps::make(Agent& /*agent*/) { return nullptr; }

}  // namespace tensorloupe::agent
