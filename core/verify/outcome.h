#pragma once

#include "core/scan/comparison/diagnosis.h"
#include "core/verify/precision.h"

namespace tensorloupe::verify {

// Why an operation is not verified, in words that complete "it is not verified, as".
inline Error no_reference(const std::string& reason) { return {ErrorKind::Unsupported, reason, ""}; }

// What has computed an operation.
struct Kernel {
  std::string op;
  std::string backend;
  std::string dtype;  // That of its result; or of its weights, if they are narrower.

  auto operator<=>(const Kernel&) const = default;
};

// An output that is wrong. It needs the program no more.
struct Mismatch {
  Kernel kernel;
  std::string method;  // Of the reference.
  Precision precision;
  std::size_t output;
  TensorView reference;
  TensorView bounds;  // How far each element may be off.

  // The elements that are beyond their bounds, and the worst of them. There may be none under --snr.
  std::int64_t count = 0;
  std::int64_t element = 0;
  double actual = 0;
  double expected = 0;
  double bound = 0;

  std::optional<double> snr;
  std::vector<Pattern> patterns;
};

// Over all of one operation's outputs.
struct Outcome {
  double share = 0;           // The greatest error, over its bound.
  std::optional<double> snr;  // The least, in dB. Absent if there is no error, or no signal.
  std::optional<Mismatch> mismatch;
};

}  // namespace tensorloupe::verify
