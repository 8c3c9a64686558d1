#include "core/cli/hunt_record.h"

namespace tensorloupe::cli {

int supervise(const HuntPlan& /*plan*/, HuntRecord& /*record*/) {
  throw Error(ErrorKind::Unsupported, "a hunt from the shell needs Linux", "use tensor-hunt in the debugger");
}

}  // namespace tensorloupe::cli
