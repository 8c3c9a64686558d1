#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace tensorloupe {

enum class ErrorKind : std::uint8_t {
  Usage,          // The command line is wrong.
  Evaluation,     // The debugger rejected an expression.
  NotATensor,     // The value may be fine, but its type is none that we can read.
  NoProcess,      // Nothing is stopped to be read.
  OptimizedOut,   // The compiler kept no copy of the bytes.
  Null,           // A null pointer.
  Empty,          // An optional or the like with no value. `known` is its library's word for that.
  Unreadable,     // The memory is not mapped, or may not be read.
  NotInCore,      // The program had those bytes, and its core file does not.
  Undefined,      // The library's own "no tensor" state.
  Freed,          // The header is alive and the storage is gone.
  Uninitialized,  // The object contradicts itself, or its constructor has not run.
  Unsupported,    // A real tensor, whose values we cannot be sure of.
  BadFile,        // A file is missing, damaged or of another format, or cannot be written.
  Limit,          // Past one of the limits in docs/limits.md.
};

// The one failure that the core throws on purpose. `what()` is "cause; way out".
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& cause, const std::string& way_out)
      : std::runtime_error(way_out.empty() ? cause : cause + "; " + way_out),
        kind_(kind),
        cause_(cause),
        way_out_(way_out) {}

  ErrorKind kind() const { return kind_; }
  const std::string& cause() const { return cause_; }
  const std::string& way_out() const { return way_out_; }
  bool is_fault() const { return kind_ == ErrorKind::Unreadable || kind_ == ErrorKind::NotInCore; }

  // What is known of the tensor despite the failure, such as "float32[2, 3] cuda:0". May be empty.
  const std::string& known() const { return known_; }

  // With `context` and a colon in front.
  Error within(const std::string& context) const {
    return Error(kind_, context + ": " + cause_, way_out_).knowing(known_);
  }

  Error knowing(std::string description) const {
    Error copy = *this;
    copy.known_ = std::move(description);
    return copy;
  }

 private:
  ErrorKind kind_;
  std::string cause_;
  std::string way_out_;
  std::string known_;
};

// Any other exception is a lack of memory, or a fault of ours.
inline Error as_error(const std::exception& exception) {
  if (const auto* own = dynamic_cast<const Error*>(&exception)) return *own;
  if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr)
    return {ErrorKind::Limit, "out of memory", "slice the tensor"};
  return {ErrorKind::Unsupported, std::string("internal error in tensorloupe (") + exception.what() + ")",
          "please report it"};
}

// Runs work whose failure is no reason to give up. Returns whether it succeeded.
template <class Work>
bool attempt(const Work& work) {
  try {
    work();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace tensorloupe
