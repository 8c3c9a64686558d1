#pragma once

#include "core/target/value.h"

namespace tensorloupe::opencv {

// Where the bytes of a cv::UMatData are up to date: on the host, or else in a copy from its device. For that
// it throws, unless the user has asked for one.
struct UMatBytes {
  std::shared_ptr<Memory> memory;
  Range range;
};
bool is_on_host(const Value& umat, Address data);
UMatBytes bytes_of(const Value& umat, Address data);

}  // namespace tensorloupe::opencv
