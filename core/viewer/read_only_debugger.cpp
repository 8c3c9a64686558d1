#include "core/viewer/read_only_debugger.h"

#include <fmt/core.h>

#include "core/base/text.h"

namespace tensorloupe::viewer {
namespace {

// Makes a function that any thread may call of one that only the debugger's may.
template <class Result, class... Arguments>
void forward_to_debugger(std::function<Result(Arguments...)>& function, DebuggerQueue& queue,
                         Generation generation) {
  if (!function) return;
  function = [&queue, generation, direct = function](Arguments... arguments) {
    Result result{};
    queue.run_in(generation, [&](const TaskContext& /*context*/) { result = direct(arguments...); });
    return result;
  };
}

class ProxyMemory final : public Memory {
 public:
  ProxyMemory(const std::shared_ptr<Memory>& memory, DebuggerQueue& queue, Generation generation)
      : Memory(memory->machine()), read_(std::bind_front(&Memory::read, memory)) {
    forward_to_debugger(read_, queue, generation);
  }

  std::optional<Fault> read(Address address, std::span<std::byte> destination) override {
    for (std::size_t done = 0; done < destination.size(); done += kMostAtOnce) {
      const auto part = destination.subspan(done, std::min(kMostAtOnce, destination.size() - done));
      if (auto fault = read_(address + static_cast<std::int64_t>(done), part)) return fault;
    }
    return std::nullopt;
  }

 private:
  // The prompt waits for no more than this to come over a remote queue.
  static constexpr std::size_t kMostAtOnce = 32 << 10;

  std::function<std::optional<Fault>(Address, std::span<std::byte>)> read_;
};

// Statements, strings, and the debugger's own functions, of which some run commands.
bool is_more_than_a_value(std::string_view text) {
  const bool has_control = std::ranges::any_of(text, [](unsigned char c) { return c < ' ' && c != '\t'; });
  return has_control || text.find_first_of(";{}\"`#\\") != std::string_view::npos ||
         (text.find('$') != std::string_view::npos && text.find('(') != std::string_view::npos);
}

// Calls that the text does not show, such as of an operator, are for the debugger to refuse.
// The name is empty for a member.
std::optional<std::string> called_name(std::string_view text) {
  for (std::size_t at = 0; (at = text.find('(', at + 1)) != std::string_view::npos;) {
    const std::string_view before = trim(text.substr(0, at));
    std::size_t start = before.size();
    while (start > 0 && is_word_character(before[start - 1])) --start;
    if (start == before.size() || before.substr(start) == "sizeof") continue;
    const bool is_member =
        start > 0 && std::string_view(".>:").find(before[start - 1]) != std::string_view::npos;
    return is_member ? "" : std::string(before.substr(start));
  }
  return std::nullopt;
}

}  // namespace

Program ReadOnlyDebugger::program() {
  Program program = debugger_.program();
  if (queue_ == nullptr || program.state != Program::State::Stopped) return program;
  for (std::shared_ptr<Memory>* memory : {&program.memory, &program.gpu_memory}) {
    if (*memory) *memory = std::make_shared<ProxyMemory>(*memory, *queue_, generation_);
  }
  forward_to_debugger(program.region_at, *queue_, generation_);
  forward_to_debugger(program.section_at, *queue_, generation_);
  return program;
}

Variable ReadOnlyDebugger::evaluate(const std::string& expression) {
  const std::optional<std::string> called = called_name(expression);
  // It is more likely a typo in one of our own functions, which the caller then lists.
  if (called && !called->empty() && !debugger_.type_of(*called) && !debugger_.find_function(*called)) {
    throw Error(ErrorKind::Evaluation, fmt::format("there is no function '{}' for tensors", *called), "");
  }
  if (called || is_more_than_a_value(expression)) {
    throw Error(ErrorKind::Usage, fmt::format("the viewer only reads, and '{}' may run code", expression),
                "name a variable; or in the debugger, keep the result with tensor-save --to @NAME");
  }
  refuse_side_effects(expression);
  return debugger_.evaluate_without_calls(expression);
}

TypePtr ReadOnlyDebugger::type_of(const std::string& expression) {
  return is_more_than_a_value(expression) ? nullptr : debugger_.type_of(expression);
}

Breakpoints& ReadOnlyDebugger::breakpoints() { throw std::logic_error("the viewer sets no breakpoints"); }

}  // namespace tensorloupe::viewer
