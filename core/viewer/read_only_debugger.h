#pragma once

#include "core/viewer/debugger_queue.h"

namespace tensorloupe::viewer {

// The debugger as an operand from the page may use it: nothing is called or written.
class ReadOnlyDebugger final : public Debugger {
 public:
  explicit ReadOnlyDebugger(Debugger& debugger) : debugger_(debugger) {}

  // With a queue, the program's memory outlives the task. Any one thread at a time may then read it, and gets
  // Cancelled once the generation has changed.
  ReadOnlyDebugger(const TaskContext& task, DebuggerQueue& queue)
      : debugger_(task.debugger), queue_(&queue), generation_(task.generation) {}

  Program program() override;
  Variable evaluate(const std::string& expression) override;
  TypePtr type_of(const std::string& expression) override;
  Breakpoints& breakpoints() override;

  bool may_have_function(const std::string& name) override { return debugger_.may_have_function(name); }
  std::optional<Frame> frame(std::optional<std::int64_t> level) override { return debugger_.frame(level); }
  Call current_call() override { return debugger_.current_call(); }
  std::optional<std::uint64_t> read_register(const std::string& name) override {
    return debugger_.read_register(name);
  }
  std::optional<Address> find_function(const std::string& name) override {
    return debugger_.find_function(name);
  }
  Process* process() override { return debugger_.process(); }
  TypePtr find_type(const std::string& name) override { return debugger_.find_type(name); }
  std::optional<Address> find_symbol(const std::string& name) override { return debugger_.find_symbol(name); }
  std::optional<std::string> symbol_at(Address address) override { return debugger_.symbol_at(address); }

 private:
  Debugger& debugger_;
  DebuggerQueue* queue_ = nullptr;
  Generation generation_;
};

}  // namespace tensorloupe::viewer
