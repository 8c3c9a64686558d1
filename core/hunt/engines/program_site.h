#pragma once

#include "core/hunt/engines/finders.h"

namespace tensorloupe::hunt {

// What both engines learn of a thread from the program's memory.
class ProgramSite : public CallSite {
 public:
  // `environment` is the variable `environ`.
  ProgramSite(Scope program, std::int64_t thread_id, const Finders& finders,
              std::optional<Address> environment)
      : CallSite(std::move(program), thread_id), finders_(finders), environment_(environment) {}

  std::vector<SourceFrame> python_frames() const override;
  std::string node_name(const std::vector<StackFrame>& callers) const override {
    return finders_.node_name(callers);
  }
  std::optional<std::int64_t> rank() const override;
  std::string test_case() const override;
  Progress progress() const override;
  ModelLocation location() const override;
  History history() const override;
  void note_output(Address object, double largest) const override;
  std::optional<Sample> sample_at(const TensorView& batch, std::int64_t element) const override;
  std::vector<std::string> variable_names(const std::vector<const OpenedTensor*>& tensors) const override;

  // Tracer::carefully. Returns whether the work has come to its end.
  virtual bool carefully(FunctionRef<void()> work) const { return attempt(work); }

 private:
  std::string variable(const std::string& name) const;

  const Finders& finders_;
  std::optional<Address> environment_;
  mutable std::optional<std::map<std::string, std::string>> variables_;
};

inline constexpr std::int64_t kLongestBacktrace = 128;

// By the start of the module's file name.
bool is_in(const StackFrame& frame, std::initializer_list<std::string_view> libraries);

}  // namespace tensorloupe::hunt
