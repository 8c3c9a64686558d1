#pragma once

#include <catch2/catch.hpp>
#include <cstring>

#include "core/hunt/judge/judge.h"
#include "core/trace/writer.h"
#include "tests/core/fakes.h"

namespace tensorloupe::test {

// Tensors side by side, which can be written again as a program's are.
class Heap final : public Memory {
 public:
  Heap() : Memory({}) {}

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    std::memcpy(destination.data(), &bytes_.at(address.value), destination.size());
    return std::nullopt;
  }

  template <class T>
  TensorView add(const std::vector<T>& values, std::string_view dtype) {
    const Address address{bytes_.size()};
    bytes_.resize(bytes_.size() + (values.size() * sizeof(T)));
    return put({shared_from_this(), address, dtype_named(dtype), {{std::ssize(values), sizeof(T)}}}, values);
  }

  template <class T>
  TensorView put(const TensorView& view, const std::vector<T>& values) {
    std::memcpy(&bytes_.at(view.address().value), values.data(), values.size() * sizeof(T));
    return view;
  }

 private:
  std::vector<std::byte> bytes_ = std::vector<std::byte>(0x1000);
};

inline OperationTensor operand(const TensorView& view) {
  return {"", [view](const Scope&) { return Tensor{view}; }};
}

// Its meaning is its name.
inline Operation operation(const std::string& op, const std::vector<TensorView>& inputs,
                           const TensorView& output) {
  Operation made{.op = op, .meaning = op, .outputs = {operand(output)}};
  for (const TensorView& input : inputs) made.inputs.push_back(operand(input));
  return made;
}

// A judge, with an engine that tells it what a test says, and a listener that keeps the events.
class MadeUpRun final : public hunt::CallSite, public hunt::Listener {
 public:
  explicit MadeUpRun(hunt::Request options = {})
      : CallSite({std::make_shared<Heap>()}, 1), request(std::move(options)) {
    if (request.to) writer_.emplace(*request.to, true).start();
  }

  Heap& heap() const { return static_cast<Heap&>(*scope.memory); }
  TensorView tensor(const std::vector<float>& values) const { return heap().add(values, "f32"); }

  void check(const Operation& made) { judge.check(made, *this, job); }

  // An operation that has given these values. Returns its output.
  TensorView call(const std::string& op, const std::vector<TensorView>& inputs,
                  const std::vector<float>& values) {
    TensorView output = tensor(values);
    check(operation(op, inputs, output));
    return output;
  }

  // There must be exactly one.
  const hunt::Finding& finding() const {
    REQUIRE(findings.size() == 1);
    return findings.front();
  }
  template <class Cause>
  const Cause& cause() const {
    return std::get<Cause>(finding().verdict.cause);
  }

  std::vector<StackFrame> backtrace() const override {
    ++questions;
    return {};
  }
  std::vector<SourceFrame> python_frames() const override {
    ++questions;
    if (line == 0) return {};
    return {{"step", "train.py", line, "", true}};
  }
  std::string node_name(const std::vector<StackFrame>& /*callers*/) const override { return ""; }
  std::optional<std::int64_t> rank() const override { return std::nullopt; }
  std::string test_case() const override { return ""; }
  ModelLocation location() const override { return where; }
  History history() const override { return {}; }
  std::optional<hunt::Sample> sample_at(const TensorView& /*batch*/,
                                        std::int64_t /*element*/) const override {
    return std::nullopt;
  }
  Progress progress() const override { return when; }
  void note_output(Address /*object*/, double /*largest*/) const override {}
  std::vector<std::string> variable_names(
      const std::vector<const hunt::OpenedTensor*>& tensors) const override {
    return std::vector<std::string>(tensors.size());
  }

  bool wants_steps() const override { return true; }
  void on_suspect(std::int64_t /*number*/, const hunt::Finding& /*finding*/) override {}
  void on_step(hunt::Step step) override { steps.push_back(std::move(step)); }
  void on_record(const EventPlace& /*place*/, const std::string& record, const TensorView& values,
                 Job& in) override {
    if (writer_) writer_->write(record, request.with_values ? &values : nullptr, in);
  }
  void on_pair(const hunt::ErrorRow& /*row*/) override {}
  void on_finding(hunt::Finding found) override { findings.push_back(std::move(found)); }
  void on_unchecked(const std::string& op, const std::string& /*reason*/) override { skipped.push_back(op); }
  void on_note(const std::string& /*note*/) override {}

  hunt::Request request;
  Job job{nullptr, 1};
  std::unique_ptr<Trace> reference =
      request.against ? std::make_unique<Trace>(*request.against, std::nullopt, job) : nullptr;
  hunt::Judge judge{request, reference.get(), 1, *this, job};

  std::int64_t line = 0;  // Of the script, or 0 for a program without Python.
  ModelLocation where;
  Progress when;
  mutable std::int64_t questions = 0;
  std::vector<hunt::Step> steps;
  std::vector<hunt::Finding> findings;
  std::vector<std::string> skipped;

 private:
  std::optional<TraceWriter> writer_;
};

}  // namespace tensorloupe::test
