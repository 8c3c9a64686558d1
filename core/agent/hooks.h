#pragma once

#include <deque>

#include "core/agent/code_block.h"
#include "core/hunt/judge/judge.h"
#include "core/operations/operations.h"

namespace tensorloupe::agent {

struct Hook {
  Site site;
  bool outlasts_hunt = false;
  Address original;  // Calling this runs the function as it was.
  std::string patch;
};

// One module's sites. Each function starts with a jump to a stub, which names its Hook and goes on to
// `entry`. No thread may be at a function's very start meanwhile.
class ModuleHooks {
 public:
  // The judge hears of each that cannot be placed.
  ModuleHooks(Range module, std::vector<Hook> hooks, void (*entry)(), hunt::Judge& judge,
              const std::string& path);

  bool are_all_placed() const { return are_all_placed_; }

  // False once the module has been loaded anew in the same place.
  bool are_in_place() const;

 private:
  std::deque<Hook> hooks_;
  CodeBlock stubs_;
  bool are_all_placed_ = true;
};

}  // namespace tensorloupe::agent
