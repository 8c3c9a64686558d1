#pragma once

#include <hwy/targets.h>

#include <catch2/catch.hpp>

namespace tensorloupe::test {

template <class Check>
void on_every_target(const Check& check) {
#ifdef HWY_COMPILE_ONLY_STATIC
  REQUIRE(HWY_STATIC_TARGET == HWY_NEON);
  check();
#else
  struct Restore {
    ~Restore() { hwy::SetSupportedTargetsForTest(0); }
  } const restore;
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  REQUIRE_FALSE(targets.empty());
  for (const std::int64_t target : targets) {
    hwy::SetSupportedTargetsForTest(target);
    CAPTURE(hwy::TargetName(target));
    check();
  }
#endif
}

}  // namespace tensorloupe::test
